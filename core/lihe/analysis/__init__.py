"""Why answers are wrong, and whether a change helped. No model is loaded here."""

from lihe.analysis.evaluation import Evaluation
from lihe.analysis.intervals import Comparison, Estimate, compare, interval

__all__ = ["Comparison", "Estimate", "Evaluation", "compare", "interval"]
