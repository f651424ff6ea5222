"""Labelling many photos: a file of rows or the workspace's items, in this process or on a cluster."""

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
from lihe.tasks.labelling.rows import Labelled, check_output, label_file, label_rows, write_run

__all__ = [
    "KIND", "Batch", "Cluster", "Estimate", "Labelled", "Trial", "Tried", "check_output", "current_run", "estimate",
    "label_file", "label_rows", "resume_interrupted", "run", "run_in_background", "start", "summary", "trial",
    "write_run",
]  # fmt: skip
