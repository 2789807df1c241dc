"""Functions of single matrices, with their input checked: spectral, scaling and repair."""

from collections.abc import Callable
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from spdtool import linalg
from spdtool.errors import InputError, unknown
from spdtool.geometry.arguments import Points, as_number, finite, quiet
from spdtool.linalg import Matrices, Reals, as_hermitian, as_positive_definite
from spdtool.linalg.checks import as_square


def logm(x: ArrayLike) -> Matrices:
    """The logarithm of positive definite matrices (..., p, p)."""
    with Points(True, x=x) as [matrices]:
        return finite(linalg.logm(matrices), "the logarithm")


@quiet
def expm(x: ArrayLike) -> Matrices:
    """The exponential of Hermitian matrices (..., p, p)."""
    return finite(linalg.expm(as_hermitian(x)), "the exponential")


def sqrtm(x: ArrayLike) -> Matrices:
    """The Hermitian square root of positive definite matrices (..., p, p)."""
    return powm(x, 0.5)


def invsqrtm(x: ArrayLike) -> Matrices:
    """The inverse of the Hermitian square root of positive definite matrices (..., p, p)."""
    return powm(x, -0.5)


@quiet
def powm(x: ArrayLike, exponent: float) -> Matrices:
    """A real power of positive definite matrices (..., p, p)."""
    with Points(True, x=x) as [matrices]:
        return finite(linalg.powm(matrices, as_number(exponent, "exponent")), "the power")


@quiet
def spectral_function(x: ArrayLike, function: Callable[[Reals], Reals]) -> Matrices:
    """U diag(f(λ)) Uᴴ for Hermitian matrices (..., p, p) and an elementwise real function f."""
    return finite(linalg.spectral(function, as_hermitian(x)), "the function of the eigenvalues")


def normalize(x: ArrayLike, by: Literal["trace", "determinant"] = "trace") -> Matrices:
    """Scale positive definite matrices (..., p, p) to a trace, or a determinant, of one."""
    matrices = as_positive_definite(x)
    if by == "trace":
        return matrices / linalg.trace(matrices)[..., None, None]
    if by == "determinant":
        return matrices / np.exp(linalg.logdet(matrices) / matrices.shape[-1])[..., None, None]
    raise unknown("normalisation", str(by), ("trace", "determinant"))


def nearest_positive_definite(x: ArrayLike, floor: float = 1e-8) -> Matrices:
    """The nearest matrices (..., p, p), in the Frobenius norm, with no eigenvalue below a floor.

    The floor is a share of the eigenvalue of largest magnitude. The Hermitian part of each matrix
    has its eigenvalues raised to it (Higham, 1988); one that needs no raising is left as it is.
    """
    floor = as_number(floor, "floor", 1e-14, 1)
    matrices = as_hermitian(linalg.hermitian(as_square(x, "x")))
    values, vectors = linalg.eigh(matrices)
    least = floor * np.abs(values).max(axis=-1, keepdims=True)
    low = (values < least).any(axis=-1)
    matrices[low] = linalg.compose(vectors[low], np.maximum(values, least)[low])
    return as_positive_definite(matrices)


def why_not_positive_definite(x: ArrayLike) -> str | None:
    """None if `x` holds positive definite matrices (..., p, p), or else which fails and how."""
    try:
        as_positive_definite(x)
    except InputError as error:
        return error.message
    return None
