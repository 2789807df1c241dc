"""Array types, and the operations on stacks of matrices that need no decomposition."""

from typing import Any, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

Matrices: TypeAlias = NDArray[Any]
"""Real or complex matrices in double precision, of shape (..., p, p)."""

Reals: TypeAlias = NDArray[np.float64]

EPSILON = float(np.finfo(np.float64).eps)

FEW_ENTRIES = 4096
"""Below this, BLAS starts no threads for a dot product."""


def adjoint(x: Matrices) -> Matrices:
    """Conjugate transpose, Xᴴ. For real input it is a view."""
    return x.mT.conj() if x.dtype.kind == "c" else x.mT


def hermitian(x: Matrices) -> Matrices:
    """Hermitian part, (X + Xᴴ) / 2."""
    return (x + adjoint(x)) * 0.5


def sandwich(a: Matrices, x: Matrices) -> Matrices:
    """A X Aᴴ, Hermitian only to rounding."""
    return a @ x @ np.ascontiguousarray(adjoint(a))


def diagonal(x: Matrices) -> Reals:
    """Real part of the diagonal, of shape (..., p)."""
    return x.diagonal(0, -2, -1).real


def trace(x: Matrices) -> Reals:
    """Real part of the trace, of shape (...)."""
    return diagonal(x).sum(axis=-1)


def frobenius_inner(a: Matrices, b: Matrices) -> Reals:
    """Real part of tr(Aᴴ B), of shape (...)."""
    if a.ndim == b.ndim == 2 and a.size < FEW_ENTRIES:
        return cast(Reals, np.vdot(a, b).real)
    return np.einsum("...ij,...ij->...", a.conj(), b).real


def frobenius_norm(x: Matrices) -> Reals:
    """√tr(Xᴴ X), of shape (...)."""
    return np.sqrt(frobenius_inner(x, x))


def is_finite(x: NDArray[Any]) -> bool:
    """Whether no entry is NaN or infinite. For a few entries their squared norm tells sooner."""
    return (x.size < FEW_ENTRIES and np.vdot(x, x).real < np.inf) or bool(np.isfinite(x).all())


def weighted_sum(x: NDArray[Any], weights: Reals) -> NDArray[Any]:
    """Σ wᵢ xᵢ along the first axis."""
    return (weights @ x.reshape(len(x), -1)).reshape(x.shape[1:])
