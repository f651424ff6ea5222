"""Why answers are wrong, and whether a change helped. No model is loaded here."""

from lihe.analysis.diagnosis import Breakdown, Diagnosis, breakdown
from lihe.analysis.intervals import Comparison, Estimate, compare, interval

__all__ = ["Breakdown", "Comparison", "Diagnosis", "Estimate", "breakdown", "compare", "interval"]
