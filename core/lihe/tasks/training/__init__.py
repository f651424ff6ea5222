"""Training on a workspace's labels, as a job. Only `worker` imports torch."""

from lihe.tasks.training.jobs import KIND, Result, resume, run, run_apart, start, summary
from lihe.tasks.training.labels import Plan, disk_need, label_lines

__all__ = ["KIND", "Plan", "Result", "disk_need", "label_lines", "resume", "run", "run_apart", "start", "summary"]
