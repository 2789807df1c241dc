"""Functions of Hermitian matrices, f(X) = U diag(f(λ)) Uᴴ, and congruences."""

from collections.abc import Callable

import numpy as np

from spdtool.linalg.arrays import Matrices, Reals, adjoint, hermitian, sandwich
from spdtool.linalg.chunks import over_stack
from spdtool.linalg.decompositions import eigh
from spdtool.linalg.dispatch import LOGARITHM, kernels_for
from spdtool.linalg.products import congruent_eigh, positive_eigh


def compose(vectors: Matrices, values: Reals) -> Matrices:
    """U diag(λ) Uᴴ, from vectors (..., p, k) and values (..., k)."""
    return over_stack(_compose, vectors, values[..., None, :])


def congruence(a: Matrices, x: Matrices) -> Matrices:
    """A X Aᴴ, for Hermitian X."""
    return over_stack(lambda a, x: hermitian(sandwich(a, x)), a, x)


def spectral(function: Callable[[Reals], Reals], x: Matrices, positive: bool = False) -> Matrices:
    """Apply an elementwise `function` to the eigenvalues of each matrix.

    With `positive`, it fails unless they are positive definite, and keeps small eigenvalues so.
    """

    def apply(piece: Matrices) -> Matrices:
        values, vectors = positive_eigh(piece) if positive else eigh(piece)
        return _compose(vectors, function(values)[..., None, :])

    return over_stack(apply, x)


def logm(x: Matrices) -> Matrices:
    """Matrix logarithm."""
    if x.ndim == 2:
        return spectral(np.log, x, positive=True)

    def apply(piece: Matrices) -> Matrices:
        kernels = kernels_for(LOGARITHM, piece)
        logs = kernels.logm(piece) if kernels else None
        return spectral(np.log, piece, positive=True) if logs is None else logs

    return over_stack(apply, x, label="Logarithms")


def congruent_logm(a: Matrices, x: Matrices) -> Matrices:
    """log(A X Aᴴ), accurate also where the product is ill-conditioned."""

    def apply(a: Matrices, piece: Matrices) -> Matrices:
        kernels = a.dtype == piece.dtype and kernels_for(LOGARITHM, piece)
        if kernels and (logs := kernels.logm(sandwich(a, piece))) is not None:
            return logs
        values, vectors = congruent_eigh(a, piece)
        return compose(vectors, np.log(values))

    return over_stack(apply, a, x, label="Logarithms")


def expm(x: Matrices) -> Matrices:
    """Matrix exponential."""
    return spectral(np.exp, x)


def sqrtm(x: Matrices) -> Matrices:
    """Hermitian square root."""
    return powm(x, 0.5)


def invsqrtm(x: Matrices) -> Matrices:
    """Inverse of the Hermitian square root."""
    return powm(x, -0.5)


def powm(x: Matrices, exponent: float) -> Matrices:
    """Real matrix power."""
    return spectral(lambda values: values**exponent, x, positive=True)


def whiten(x: Matrices, base: Matrices) -> Matrices:
    """B^-½ X B^-½, the congruence that takes the base B to the identity."""
    return congruence(invsqrtm(base), x)


def unwhiten(x: Matrices, base: Matrices) -> Matrices:
    """B^½ X B^½, the inverse of `whiten`."""
    return congruence(sqrtm(base), x)


def _compose(vectors: Matrices, row: Reals) -> Matrices:
    half = (vectors * (0.5 * row)) @ adjoint(vectors)
    return half + adjoint(half)
