"""Decompositions of stacks of matrices. Eigenvalues are always in decreasing order.

Each runs on a compiled kernel where `dispatch` offers one. Otherwise, and whenever the kernel
fails, it runs on LAPACK, which raises `numpy.linalg.LinAlgError` if it fails too.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from spdtool.linalg.arrays import Matrices, Reals, adjoint, diagonal, hermitian, is_finite
from spdtool.linalg.chunks import over_stack
from spdtool.linalg.dispatch import (
    EIGENVALUES,
    EIGENVECTORS,
    FACTOR,
    INVERSE,
    Job,
    kernels_for,
)


def eigh(x: Matrices) -> tuple[Reals, Matrices]:
    """Eigenvalues (..., p) and eigenvectors in columns (..., p, p) of Hermitian matrices."""
    return over_stack(_eigh, x, label="Eigenvectors")


def eigvalsh(x: Matrices) -> Reals:
    """Eigenvalues (..., p) of Hermitian matrices."""
    return over_stack(_eigvalsh, x, label="Eigenvalues")


def cholesky(x: Matrices) -> Matrices:
    """Lower triangular L with positive diagonal such that X = L Lᴴ."""
    return over_stack(
        lambda piece: _factorized(FACTOR, "cholesky", np.linalg.cholesky, piece), x, scale=4
    )


def inverse_factor(x: Matrices) -> Matrices:
    """L⁻¹ for X = L Lᴴ: the lower triangular matrix that whitens X."""
    return over_stack(
        lambda piece: _factorized(INVERSE, "inverse_factor", _inverse_factor, piece), x
    )


def inverse(x: Matrices) -> Matrices:
    """Inverse of positive definite matrices. It fails on others."""
    return over_stack(lambda piece: _factorized(INVERSE, "inverse", _inverse, piece), x)


def logdet(x: Matrices) -> Reals:
    """Logarithm of the determinant (...). It is NaN for a matrix that is not positive definite."""
    return 2 * np.log(factor_diagonal(x)).sum(axis=-1)


def factor_diagonal(x: Matrices) -> Reals:
    """The diagonal (..., p) of the Cholesky factor, or NaN for a matrix that has none."""
    return over_stack(_factor_diagonal, x, scale=4)


def polar(x: Matrices) -> Matrices:
    """The nearest unitary matrix, U Vᴴ from the singular value decomposition X = U S Vᴴ."""
    return over_stack(_polar, x)


def _eigh(x: Matrices) -> tuple[Reals, Matrices]:
    if kernels := kernels_for(EIGENVECTORS, x):
        values, vectors = kernels.eigh(x)
        if is_finite(values):
            return values, vectors
    values, vectors = np.linalg.eigh(_finite(x))
    return values[..., ::-1].copy(), vectors[..., ::-1].copy()


def _eigvalsh(x: Matrices) -> Reals:
    if (kernels := kernels_for(EIGENVALUES, x)) and is_finite(values := kernels.eigvalsh(x)):
        return values
    return np.linalg.eigvalsh(_finite(x))[..., ::-1].copy()


def _finite(x: Matrices) -> Matrices:
    if not is_finite(x):  # LAPACK can return plausible eigenvalues for NaN
        raise np.linalg.LinAlgError("Matrix is not finite")
    return x


def _factorized(job: Job, kernel: str, plain: Callable[[Matrices], Any], x: Matrices) -> Matrices:
    if kernels := kernels_for(job, x):
        pivots, result = getattr(kernels, kernel)(x)
        if is_finite(pivots):
            return result
    return plain(x)


def _factor_diagonal(x: Matrices) -> Reals:
    if (kernels := kernels_for(FACTOR, x)) and is_finite(pivots := kernels.factor_diagonal(x)):
        return pivots
    try:
        return diagonal(np.linalg.cholesky(x))
    except np.linalg.LinAlgError:
        return np.full(len(x), np.nan) if x.ndim == 2 else np.array([*map(_factor_diagonal, x)])


def _inverse_factor(x: Matrices) -> Matrices:
    # An upper triangle needs no pivoting, so its inverse is exactly triangular.
    return adjoint(np.linalg.inv(adjoint(np.linalg.cholesky(x))))


def _inverse(x: Matrices) -> Matrices:
    np.linalg.cholesky(x)  # fails where the kernel does
    return hermitian(np.linalg.inv(x))


def _polar(x: Matrices) -> Matrices:
    left, _, right = np.linalg.svd(x, full_matrices=False)
    return left @ right
