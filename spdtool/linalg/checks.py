"""Validation at the public boundary. Each error names the matrix and what is wrong with it."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from spdtool.errors import InputError
from spdtool.linalg.arrays import (
    FEW_ENTRIES,
    Matrices,
    Reals,
    adjoint,
    frobenius_inner,
    hermitian,
    is_finite,
)
from spdtool.linalg.chunks import over_stack
from spdtool.linalg.decompositions import eigvalsh, factor_diagonal, logdet
from spdtool.linalg.dispatch import SYMMETRY, kernels_for

_ROUNDING = 1e-14
_ASYMMETRY = 1e-5
"""Relative asymmetry that single precision or a text export can explain."""


def as_numbers(x: ArrayLike, name: str) -> NDArray[Any]:
    """Convert to an array of real or complex numbers in double precision."""
    if type(x) is np.ndarray and x.dtype == float:
        return x
    try:
        array = np.asarray(x)
    except ValueError as error:
        raise InputError(f"the parts of {name} differ in shape.") from error
    if array.dtype.kind not in "biufc":
        raise InputError(f"{name} must hold numbers, but holds {array.dtype}.")
    return array.astype(complex if array.dtype.kind == "c" else float, copy=False)


def as_square(x: ArrayLike, name: str) -> Matrices:
    """Check that `x` has shape (..., p, p)."""
    array = as_numbers(x, name)
    if array.ndim < 2 or array.shape[-1] != array.shape[-2] or array.shape[-1] == 0:
        raise InputError(
            f"{name} must hold square matrices, of shape (..., p, p), but has shape {array.shape}.",
            "For time series, estimate covariances first.",
        )
    return array


def as_hermitian(x: ArrayLike, name: str = "x") -> Matrices:
    """Check that `x` holds finite Hermitian matrices, and remove a slight asymmetry."""
    array = as_square(x, name)
    if array.size == 0 or _holds(_is_plainly_hermitian, array):
        return array
    largest, asymmetry = over_stack(_largest_and_asymmetry, array, scale=4)
    if not np.isfinite(largest).all():
        raise InputError(
            f"{first_of(name, ~np.isfinite(largest))} contains NaN or infinity.",
            "Leave that matrix out, or estimate it again from finite data.",
        )
    if (skewed := asymmetry > _ASYMMETRY * largest).any():
        kind = "Hermitian" if array.dtype.kind == "c" else "symmetric"
        raise InputError(
            f"{first_of(name, skewed)} is not {kind}: mirrored entries differ by "
            f"{(asymmetry[skewed] / largest[skewed]).flat[0]:.2g} of its largest entry.",
            "If only one triangle is filled, mirror it.",
        )
    return over_stack(hermitian, array)


def as_positive_definite(x: ArrayLike, name: str = "x") -> Matrices:
    """Check that `x` holds Hermitian positive definite matrices."""
    array = as_square(x, name)
    if array.size == 0 or _holds(_is_plainly_positive, array):
        return array
    array = as_hermitian(array, name)
    if (failed := np.isnan(logdet(array))).any():
        values = eigvalsh(array[tuple(np.argwhere(failed)[0])])
        raise InputError(
            f"{first_of(name, failed)} is not positive definite: "
            f"its eigenvalues run from {values[-1]:.3g} to {values[0]:.3g}.",
            "Shrink it, drop dependent channels, or use nearest_positive_definite.",
        )
    return array


def as_weights(weights: ArrayLike | None, count: int) -> Reals:
    """Check `count` non-negative weights and scale them to sum to one. None means equal."""
    if weights is None:
        return np.full(count, 1 / count)
    array = as_numbers(weights, "weights")
    if array.shape != (count,) or array.dtype.kind == "c":
        raise InputError(
            f"weights must be {count} real numbers, one per matrix, "
            f"but has shape {array.shape} and type {array.dtype}."
        )
    if (bad := ~(np.isfinite(array) & (array >= 0))).any():
        raise InputError(
            f"{first_of('weights', bad)} is {array[bad][0]}.",
            "Weights must be finite and not negative.",
        )
    if not array.any():
        raise InputError("all weights are zero.", "Give at least one matrix a positive weight.")
    array = array / array.max()
    return array / array.sum()


def first_of(name: str, failed: NDArray[np.bool_]) -> str:
    """Name the first place in an array where a test failed, such as x[7]."""
    if failed.ndim == 0:
        return name
    places = np.argwhere(failed)
    others = f" (the first of {len(places)})" if len(places) > 1 else ""
    return f"{name}[{', '.join(map(str, places[0]))}]{others}"


def _holds(test: Callable[[Matrices], bool], x: Matrices) -> bool:
    if x.size < FEW_ENTRIES:
        return test(x)
    return bool(over_stack(lambda piece: np.full(piece.shape[:-2], test(piece)), x, scale=4).all())


def _is_plainly_hermitian(x: Matrices) -> bool:
    """A quick test that accepts the usual input: finite, and Hermitian but for rounding."""
    if kernels := kernels_for(SYMMETRY, x):
        return kernels.is_symmetric(x, _ROUNDING)
    if x.dtype == float and x.tobytes() == x.mT.tobytes():
        return is_finite(x)
    limit = _ROUNDING**2 * frobenius_inner(x, x)
    return is_finite(limit) and bool((frobenius_inner(gap := x - adjoint(x), gap) < limit).all())


def _is_plainly_positive(x: Matrices) -> bool:
    return _is_plainly_hermitian(x) and is_finite(factor_diagonal(x))


def _largest_and_asymmetry(x: Matrices) -> tuple[Reals, Reals]:
    with np.errstate(invalid="ignore"):
        return np.abs(x).max(axis=(-2, -1)), np.abs(x - adjoint(x)).max(axis=(-2, -1))
