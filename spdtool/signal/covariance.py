"""Covariance estimators on stacks of time series, (..., channels, samples)."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from spdtool.errors import InputError, unknown
from spdtool.linalg import Matrices, adjoint, diagonal, eigh, hermitian, trace
from spdtool.optim.solution import Solution, Stop
from spdtool.work import share_out

Series = NDArray[Any]

CACHE_VALUES = 2**17
"""How many values of a stack are worked on at once."""

_BLOCK_SAMPLES = 4096
_STUDENT_DEGREES = 3.0
_ROBUST_TOLERANCE = 1e-9
_ROBUST_ITERATIONS = 2000
_NULL_EIGENVALUE = 1e-12
_DEAD_SPREAD = 1e-12  # rounding error, which scaling would restore to full size


def estimate(x: ArrayLike, estimator: str = "sample", shrinkage: float = 0.1) -> Matrices:
    """Estimate (..., p, p) covariances from series (..., p, n), real or complex.

    With X the centred series:

    - `sample`: S = X Xᴴ / (n - 1).
    - `correlation`: S scaled to a unit diagonal.
    - `shrunk`: (1 - a) S + a (tr S / p) I, with a = `shrinkage`.
    - `ledoit-wolf`, `oas`: the same, on X Xᴴ / n, with the a of Ledoit and Wolf (2004) or of
      Chen et al. (2010), as in scikit-learn.
    - `robust`: the M-estimator of a Student t with 3 degrees of freedom (Kent and Tyler 1991),
      scaled to agree with S on Gaussian data. It needs n > p.
    """
    if estimator not in _ESTIMATORS:
        raise unknown("estimator", estimator, _ESTIMATORS)
    if not 0 <= shrinkage <= 1:
        raise InputError(f"the shrinkage is {shrinkage}.", "give a share between 0 and 1.")
    series = np.asarray(x)
    if series.ndim < 2 or series.shape[-1] < 2 or series.dtype.kind not in "iufc":
        raise InputError(
            f"the series are {series.dtype} of shape {series.shape}.",
            "give numbers as (..., channels, samples), with at least two samples.",
        )
    stack = series.reshape(-1, *series.shape[-2:])
    matrices = np.empty((len(stack), *[stack.shape[1]] * 2), np.result_type(stack, np.float64))
    step = max(1, CACHE_VALUES // max(stack.shape[1] * stack.shape[2], 1))

    def fill(start: int) -> None:
        found = hermitian(_ESTIMATORS[estimator](stack[start : start + step]))
        shrunk = _shrink(found, np.asarray(shrinkage)) if estimator == "shrunk" else found
        matrices[start : start + step] = shrunk

    share_out(fill, range(0, len(stack), step))
    return matrices.reshape(*series.shape[:-1], series.shape[-2])


def standardize(x: Series) -> Series:
    """Give each series of (..., p, n) mean 0 and variance 1. A constant one becomes zeros."""
    centred = x - x.mean(-1, keepdims=True)
    spread = centred.std(-1, ddof=1, keepdims=True)
    return centred / np.where(np.ptp(x, axis=-1, keepdims=True) > 0, spread, np.inf)


def _means(x: Series) -> Series:
    with np.errstate(invalid="ignore"):
        means = (x @ np.ones(x.shape[-1]))[..., None] / x.shape[-1]  # several times `mean`'s speed
    if not np.isfinite(means).all():
        raise InputError("the series hold NaN or infinity.", "drop those samples first.")
    return means


def _scatter(x: Series) -> Matrices:
    """X Xᴴ of the centred series, summed over blocks of time so that no long series is copied."""
    means = _means(x)
    blocks = (
        x[..., at : at + _BLOCK_SAMPLES] - means for at in range(0, x.shape[-1], _BLOCK_SAMPLES)
    )
    return reduce(np.add, (block @ adjoint(block) for block in blocks))


def _sample(x: Series) -> Matrices:
    return _scatter(x) / (x.shape[-1] - 1)


def _correlation(x: Series) -> Matrices:
    matrices = _scatter(x)
    spread = np.sqrt(diagonal(matrices))
    spread[spread <= _DEAD_SPREAD * spread.max(-1, keepdims=True)] = np.inf
    matrices /= spread[..., :, None] * spread[..., None, :]
    return matrices


def _level(matrices: Matrices) -> Series:
    return trace(matrices) / matrices.shape[-1]


def _shrink(matrices: Matrices, share: Series) -> Matrices:
    shrunk = matrices * (1 - share)[..., None, None]
    np.einsum("...ii->...i", shrunk)[...] += (share * _level(matrices))[..., None]
    return shrunk


def _moments(x: Series) -> tuple[Matrices, Series, Series]:
    """X Xᴴ / n, its mean eigenvalue, and its squared norm in units of that."""
    matrices = _scatter(x) / x.shape[-1]
    level = _level(matrices)
    level = np.where(level > 0, level, 1)
    return matrices, level, (np.abs(matrices / level[..., None, None]) ** 2).sum((-2, -1))


def _share(error: Series, spread: Series) -> Series:
    return np.clip(np.divide(error, spread, out=np.ones_like(error), where=spread > 0), 0, 1)


def _ledoit_wolf(x: Series) -> Matrices:
    p, n = x.shape[-2:]
    matrices, level, norm = _moments(x)
    x = x - _means(x)
    powers = np.einsum("...it,...it->...t", x, x.conj()).real / level[..., None]
    return _shrink(matrices, _share(np.asarray(((powers**2).mean(-1) - norm) / n), norm - p))


def _oas(x: Series) -> Matrices:
    p, n = x.shape[-2:]
    matrices, _, norm = _moments(x)
    return _shrink(matrices, _share(np.asarray(norm + p**2), (n + 1) * (norm - p)))


def _robust(x: Series) -> Matrices:
    p, n = x.shape[-2:]
    if n <= p:
        raise InputError(
            f"the robust estimator needs more samples ({n}) than channels ({p}).",
            "use longer windows, or the estimator ledoit-wolf.",
        )
    fits = [_student_scatter(one).require("the robust covariance") for one in x.reshape(-1, p, n)]
    return np.reshape(fits, (*x.shape[:-1], p))


def _student_scatter(x: Series) -> Solution[Matrices]:
    """Reweight and whiten until the weighted scatter is the identity, within the data's range."""
    from scipy.special import gammaincinv

    values, vectors = eigh(_sample(x))
    alive = values > _NULL_EIGENVALUE * values[0]
    rank = int(alive.sum())
    factor = vectors[:, alive] * np.sqrt(values[alive])
    white = adjoint(vectors[:, alive] / np.sqrt(values[alive])) @ (x - _means(x))
    n_iter, residual = 0, np.inf
    while residual > _ROBUST_TOLERANCE and n_iter < _ROBUST_ITERATIONS:
        distances = np.einsum("it,it->t", white, white.conj()).real
        weights = 1 / (_STUDENT_DEGREES + distances)
        weights /= weights.sum()  # the same fixed point, reached faster (Kent et al. 1994)
        white -= (white @ weights)[:, None]
        step = np.linalg.cholesky((white * weights) @ adjoint(white))
        white, factor = np.linalg.inv(step) @ white, factor @ step
        n_iter, residual = n_iter + 1, float(np.abs(step - np.eye(rank)).max(initial=0))
    gaussian_median = (
        gammaincinv(rank, 0.5) if np.iscomplexobj(x) else 2 * gammaincinv(rank / 2, 0.5)
    )
    scale = np.median(distances) / gaussian_median if rank else 0
    stop = Stop.CONVERGED if residual <= _ROBUST_TOLERANCE else Stop.MAX_ITER
    point = scale * factor @ adjoint(factor)
    return Solution(point=point, stop=stop, n_iter=n_iter, residual=residual)


_ESTIMATORS: dict[str, Callable[[Series], Matrices]] = {
    "sample": _sample,
    "correlation": _correlation,
    "shrunk": _sample,
    "ledoit-wolf": _ledoit_wolf,
    "oas": _oas,
    "robust": _robust,
}
