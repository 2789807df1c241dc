"""Distances, paths and centres of positive definite matrices, with their input checked."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from spdtool.errors import InputError
from spdtool.geometry import means
from spdtool.geometry.arguments import (
    Points,
    as_number,
    as_sample,
    as_times,
    finite,
    matching,
    quiet,
    representable,
    with_weights,
)
from spdtool.geometry.metrics import get_metric
from spdtool.linalg import Matrices, Reals, calm_blas
from spdtool.linalg.checks import as_square
from spdtool.optim.solution import Solution


def distance(
    a: ArrayLike, b: ArrayLike | None = None, metric: str = "fisher", *, squared: bool = False
) -> Reals:
    """Distances (...) between stacks (..., p, p) that broadcast. Without `b`, from the identity.

    The Fisher distance is ‖log(A^-½ B A^-½)‖, in the Frobenius norm.
    """
    geometry = get_metric(metric)
    other = np.eye(as_square(a, "a").shape[-1]) if b is None else b
    with Points(geometry.factorizes, a=a, b=other) as (first, second):
        return finite(geometry.distance(first, second, squared=squared), "the distance")


def pairwise_distances(
    x: ArrayLike, y: ArrayLike | None = None, metric: str = "fisher", *, squared: bool = False
) -> Reals:
    """Distances (n, m) from each matrix of x (n, p, p) to each of y (m, p, p), or of x itself."""
    geometry = get_metric(metric)
    with Points(geometry.factorizes_sets, x=x) as [first]:
        if y is None:
            return finite(geometry.pairwise(_as_set(first, "x"), squared=squared), "a distance")
        with Points(geometry.factorizes_sets, y=y) as [second]:
            matching(**{"x[0]": _as_set(first, "x")[0], "y[0]": _as_set(second, "y")[0]})
            return finite(geometry.pairwise(first, second, squared=squared), "a distance")


@quiet
def geodesic(a: ArrayLike, b: ArrayLike, t: ArrayLike = 0.5, metric: str = "fisher") -> Matrices:
    """The points at `t` (...) on the paths from A (t = 0) to B (t = 1), for stacks (..., p, p).

    For the Fisher metric it is A^½ (A^-½ B A^-½)ᵗ A^½. Only the Fisher and log-Euclidean paths
    go on beyond their end points.
    """
    geometry = get_metric(metric)
    with Points(geometry.factorizes, a=a, b=b) as (first, second):
        times = as_times(t, first, second)
        if all(0 <= time <= 1 for time in times.flat):
            return finite(geometry.geodesic(first, second, times), "the point on the path")
        if not geometry.extrapolates:
            raise InputError(
                f"t must be from 0 to 1 for the {geometry.name} metric, but is {times}.",
                "Only fisher and log-euclidean paths go on beyond their end points.",
            )
        return representable(geometry.geodesic(first, second, times), "the point on the path")


def mean(x: ArrayLike, metric: str = "fisher", weights: ArrayLike | None = None) -> Matrices:
    """The G (..., p, p) that minimises Σ wᵢ d(G, Xᵢ)² over x (..., n, p, p), with weights (n)."""
    geometry = get_metric(metric)
    with Points(geometry.factorizes_sets and weights is None, x=x) as [points]:
        sample, shares = with_weights(points, weights)
        return _centres(geometry.weighted_mean, sample, shares, f"the {geometry.name} mean")


def power_mean(x: ArrayLike, exponent: float, weights: ArrayLike | None = None) -> Matrices:
    """The G (..., p, p) with Σ wᵢ (G^-½ Xᵢ G^-½)ʰ = I, over x (..., n, p, p).

    It is the harmonic mean at h = -1, Karcher's at 0 and the arithmetic mean at 1.
    """
    solve = partial(means.power_mean, exponent=as_number(exponent, "exponent", -1, 1))
    return _centres(solve, *as_sample(x, weights), "the power mean")


def generalized_mean(x: ArrayLike, exponent: float, weights: ArrayLike | None = None) -> Matrices:
    """(Σ wᵢ Xᵢʰ)^(1/h) over x (..., n, p, p), for h in [-1, 1]; log-Euclidean at h = 0."""
    solve = partial(means.generalized_mean, exponent=as_number(exponent, "exponent", -1, 1))
    return _centres(solve, *as_sample(x, weights), "the generalized mean")


def median(x: ArrayLike, weights: ArrayLike | None = None) -> Matrices:
    """The G (..., p, p) that minimises Σ wᵢ d(G, Xᵢ) over x (..., n, p, p), with Fisher's d."""
    return _centres(means.median, *as_sample(x, weights), "the median")


def dispersion(x: ArrayLike, metric: str = "fisher", weights: ArrayLike | None = None) -> Reals:
    """Σ d(G, Xᵢ)² / (n - 1) about the mean G of x (..., n, p, p), of shape (...).

    With weights that sum to one it is Σ wᵢ d(G, Xᵢ)² / (1 - Σ wᵢ²).
    """
    geometry, (sample, shares) = get_metric(metric), as_sample(x, weights)
    if len(shares) < 2:
        raise InputError("dispersion needs at least two matrices of positive weight.")
    centres = _centres(geometry.weighted_mean, sample, shares, f"the {geometry.name} mean")
    squares = geometry.distance(sample, centres[..., None, :, :], squared=True)
    return finite(squares @ shares / (1 - shares @ shares), "the dispersion")


def _as_set(stack: Matrices, name: str) -> Matrices:
    if stack.ndim != 3 or len(stack) == 0:
        raise InputError(
            f"{name} must be a stack of matrices, (n, p, p), but has shape {stack.shape}."
        )
    return stack


def _centres(
    solve: Callable[[Matrices, Reals], Solution[Matrices]], x: Matrices, weights: Reals, what: str
) -> Matrices:
    def centre(sample: Matrices, name: str) -> Matrices:
        return solve(sample, weights).require(f"{what} of {name}")

    with calm_blas(x.shape[-1]):
        if x.ndim == 3:
            return centre(x, "x")
        centres = [centre(x[place], f"x{list(place)}") for place in np.ndindex(x.shape[:-3])]
    return np.reshape(centres, x.shape[:-3] + x.shape[-2:])
