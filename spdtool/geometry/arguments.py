"""Checks on the arguments of the public geometry functions, and on what they return."""

import math
from numbers import Real
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from spdtool.errors import ConvergenceError, InputError
from spdtool.linalg import (
    Matrices,
    Reals,
    as_hermitian,
    as_positive_definite,
    as_weights,
    diagonal,
    is_finite,
)
from spdtool.linalg.checks import as_numbers, first_of

quiet = np.errstate(all="ignore")
"""For functions that check their result: an overflow is reported once, as an error."""

Numbers = TypeVar("Numbers", bound=np.ndarray)


def matching(**stacks: Matrices) -> list[Matrices]:
    """Check that stacks hold matrices of one size and broadcast; make all complex if one is."""
    first, *others = given = list(stacks.values())
    for other in others:
        if other.shape != first.shape or other.dtype != first.dtype:
            break
    else:
        return given
    if not _broadcast({stack.shape for stack in given}):
        found = " and ".join(f"{name} has shape {stack.shape}" for name, stack in stacks.items())
        raise InputError(
            f"{found}, which do not match.",
            "Give matrices of one size, in stacks that broadcast against each other.",
        )
    return [stack.astype(np.result_type(*given), copy=False) for stack in given]


def as_points(**stacks: ArrayLike) -> list[Matrices]:
    """Check positive definite stacks that are to be used together."""
    return matching(**{name: as_positive_definite(x, name) for name, x in stacks.items()})


class Points:
    """`as_points` as a context, which spares a block that `factorizes` them from doing it twice.

    Such a block fails on a matrix that is not positive definite, and the check then says which.
    """

    def __init__(self, factorizes: bool, **stacks: ArrayLike) -> None:
        self._stacks, self._check = stacks, as_hermitian if factorizes else as_positive_definite

    def __enter__(self) -> list[Matrices]:
        return matching(**{name: self._check(x, name) for name, x in self._stacks.items()})

    def __exit__(self, kind: type | None, *failure: object) -> None:
        if kind is np.linalg.LinAlgError:
            as_points(**self._stacks)


def as_sample(x: ArrayLike, weights: ArrayLike | None) -> tuple[Matrices, Reals]:
    """Check samples (..., n, p, p) and their weights (n), and leave out matrices of no weight."""
    return with_weights(as_positive_definite(x, "x"), weights)


def with_weights(x: Matrices, weights: ArrayLike | None) -> tuple[Matrices, Reals]:
    """`as_sample` for matrices that are checked elsewhere."""
    if x.ndim < 3 or x.size == 0:
        raise InputError(
            f"x must be a stack of at least one matrix, (n, p, p), but has shape {x.shape}."
        )
    shares = as_weights(weights, x.shape[-3])
    if weights is None or shares.all():
        return x, shares
    return x[..., shares > 0, :, :], shares[shares > 0]


def as_number(value: float, name: str, low: float = -math.inf, high: float = math.inf) -> float:
    """Check one finite real number within closed limits."""
    if not (isinstance(value, (float, Real)) and math.isfinite(value) and low <= value <= high):
        limits = f" from {low:g} to {high:g}" if math.isfinite(low) else ""
        raise InputError(f"{name} must be a finite number{limits}, but is {value!r}.")
    return float(value)


def as_times(t: ArrayLike, *stacks: Matrices) -> Reals:
    """Check finite times that broadcast against the leading axes of the stacks."""
    times = as_numbers(t, "t")
    if times.dtype.kind == "c" or not is_finite(times):
        raise InputError(f"t must hold finite real numbers, but is {times}.")
    if times.ndim and not _broadcast(
        {times.shape + stacks[0].shape[-2:], *(x.shape for x in stacks)}
    ):
        raise InputError(
            f"t has shape {times.shape}, which does not match the stacks of matrices.",
            "For every t on every path, give t a last axis of length 1.",
        )
    return times


def finite(result: Numbers, what: str) -> Numbers:
    """Refuse a result that overflowed or lost all meaning to rounding."""
    if not (math.isfinite(result) if result.ndim == 0 else is_finite(result)):
        raise ConvergenceError(
            f"{what} is not finite in double precision.",
            "Shrink near-singular matrices, and rescale very large or small ones.",
        )
    return result


def representable(points: Matrices, what: str) -> Matrices:
    """Refuse points so far away that they overflowed or underflowed.

    One that is singular only to rounding is still as accurate as doubles allow.
    """
    variances = diagonal(finite(points, what))
    if variances.min(initial=1) <= 0:
        failed = np.asarray(variances.min(axis=-1) <= 0)
        raise ConvergenceError(
            f"{what} is singular in double precision, at {first_of('result', failed)}.",
            "Take a shorter step.",
        )
    return points


def _broadcast(shapes: set[tuple[int, ...]]) -> bool:
    try:
        np.broadcast_shapes(*shapes)
    except ValueError:
        return False
    return len({shape[-1] for shape in shapes}) == 1
