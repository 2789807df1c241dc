"""How good held-out predictions are, with intervals that count units rather than rows."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from spdtool.learn.linear import Codes
from spdtool.learn.models import decide
from spdtool.linalg import Reals
from spdtool.stats.design import Array

Measure = Callable[[Array, Reals], Reals]
"""From true labels (..., n) and scores (..., n, k) to a number (...)."""

_MOST_GROUPS = 200


def accuracy(truth: Array, scores: Reals) -> Reals:
    """The share of rows whose class is predicted."""
    return (decide(scores) == truth).mean(axis=-1)


def balanced_accuracy(truth: Array, scores: Reals) -> Reals:
    """The mean, over the classes that occur, of the share of a class that is recognised."""
    members = truth[..., None] == np.arange(scores.shape[-1])
    hits = (members & (decide(scores) == truth)[..., None]).sum(axis=-2)
    counts = members.sum(axis=-2)
    return (hits / np.maximum(counts, 1)).sum(axis=-1) / (counts > 0).sum(axis=-1)


def auc(truth: Array, scores: Reals) -> Reals:
    """The area under the ROC curve of one labelling, averaged over each class against the rest.

    Rows are ranked by their margin: the class's score minus the best other. One class gives NaN.
    """
    present = np.unique(truth)
    if len(present) < 2:
        return np.array(np.nan)
    areas = []
    for k in present:
        margins = scores[:, k] - np.delete(scores, k, axis=1).max(axis=1)
        own, rest = margins[truth == k], np.sort(margins[truth != k])
        beaten = np.searchsorted(rest, own, "left") + np.searchsorted(rest, own, "right")
        areas.append(beaten.mean() / (2 * len(rest)))
    return np.array(np.mean(areas))


def r2(truth: Array, scores: Reals) -> Reals:
    """1 - Σ (y - ŷ)² / Σ (y - ȳ)²: below zero if the mean would have predicted better."""
    variance = truth.var(axis=-1)
    return 1 - np.square(truth - decide(scores)).mean(axis=-1) / np.where(
        variance, variance, np.nan
    )


def mean_absolute_error(truth: Array, scores: Reals) -> Reals:
    return np.abs(truth - decide(scores)).mean(axis=-1)


CLASSIFICATION: dict[str, Measure] = {
    "accuracy": accuracy,
    "balanced_accuracy": balanced_accuracy,
    "auc": auc,
}
REGRESSION: dict[str, Measure] = {"r2": r2, "mean_absolute_error": mean_absolute_error}


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


def estimate(measure: Measure, truth: Array, scores: Reals, units: Codes) -> Estimate:
    """A measure with its 95% interval, from a jackknife over the `units` (n,) of the rows.

    For a share it is Wilson's interval at the number of rows that the jackknife variance implies
    (Korn and Graubard, 1998), which has a width even when every prediction is right.
    """
    value = float(measure(truth, scores))
    groups = np.unique(units, return_inverse=True)[1] % _MOST_GROUPS
    count = groups.max() + 1
    if count < 2:
        return Estimate(value, np.nan, np.nan)
    others = np.array([measure(truth[groups != g], scores[groups != g]) for g in range(count)])
    variance = (count - 1) * others.var()
    quantile = student_quantile(int(count) - 1)
    if measure in REGRESSION.values():
        half = quantile * np.sqrt(variance)
        floor, ceiling = (-np.inf, 1.0) if measure is r2 else (0.0, np.inf)
        return Estimate(value, max(value - half, floor), min(value + half, ceiling))
    spread = value * (1 - value)
    size = min(spread / variance, len(truth)) if variance > 1e-15 else len(np.unique(units))
    pull = quantile**2 / size
    middle, half = value + pull / 2, np.sqrt(pull * spread + pull**2 / 4)
    return Estimate(value, (middle - half) / (1 + pull), (middle + half) / (1 + pull))


def confusion(truth: Codes, predicted: Codes, n_classes: int) -> Codes:
    """Counts (k, k), with a row for each true class."""
    return np.bincount(truth * n_classes + predicted, minlength=n_classes**2).reshape(n_classes, -1)


@cache
def student_quantile(freedom: int) -> float:
    """The 97.5% point of Student's t, to 1e-6. Importing SciPy for it would outlast a small fit."""
    angles = np.linspace(0, np.pi / 2, 30_000)  # t = √ν tan θ has the density cos^(ν - 1) θ
    density = np.cos(angles) ** (freedom - 1)
    area = np.cumsum(density) - (density + density[0]) / 2
    return float(np.sqrt(freedom) * np.tan(np.interp(0.95 * area[-1], area, angles)))
