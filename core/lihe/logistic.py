"""A logistic regression over named features, for the small decisions around the grounder."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

Features = Mapping[str, float]
Weights = dict[str, float]


def logit(weights: Weights, features: Features) -> float:
    return sum(weights.get(name, 0.0) * value for name, value in features.items())


def probability(weights: Weights, features: Features) -> float:
    return float(expit(logit(weights, features)))


def refit(
    weights: Weights, cases: Sequence[tuple[Features, bool]], *, stiffness: float, counts: np.ndarray | float = 1
) -> Weights:
    """Fit the cases, held to `weights` by a penalty, so that a few cases cannot undo what many have taught.

    scikit-learn's LogisticRegression can only pull weights towards zero.
    """
    from sklearn.feature_extraction import DictVectorizer

    if not cases:
        return weights
    columns = DictVectorizer()
    inputs = columns.fit_transform(features for features, _ in cases)
    signs = np.array([1.0 if label else -1.0 for _, label in cases])
    start = np.array([weights.get(name, 0.0) for name in columns.feature_names_])

    def cost(current: np.ndarray) -> tuple[float, np.ndarray]:
        margins, moved = signs * (inputs @ current), current - start
        value = (counts * np.logaddexp(0, -margins)).sum() + stiffness / 2 * moved @ moved
        return value, stiffness * moved - inputs.T @ (counts * signs * expit(-margins))

    fitted = minimize(cost, start, jac=True, method="L-BFGS-B").x
    rounded = weights | {
        name: round(float(value), 3) for name, value in zip(columns.feature_names_, fitted, strict=True)
    }
    return {name: value for name, value in rounded.items() if value}
