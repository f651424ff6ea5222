"""Labelling many photos: a file of rows or the workspace's items, in this process, in several or on a cluster."""

from lihe.tasks.labelling.batches import Batch, Estimate, Trial, Tried, estimate, trial
from lihe.tasks.labelling.cluster import Cluster
from lihe.tasks.labelling.jobs import (
    KIND,
    current_run,
    resume_interrupted,
    run,
    run_in_background,
    start,
    summary,
)
from lihe.tasks.labelling.processes import Processes
from lihe.tasks.labelling.rows import Labelled, check_output, label_file, label_rows, write_run
from lihe.tasks.labelling.workers import Workers

__all__ = [
    "KIND", "Batch", "Cluster", "Estimate", "Labelled", "Processes", "Trial", "Tried", "Workers", "check_output",
    "current_run", "estimate", "label_file", "label_rows", "resume_interrupted", "run", "run_in_background", "start",
    "summary", "trial", "write_run",
]  # fmt: skip
