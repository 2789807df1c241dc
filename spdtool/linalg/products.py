"""Spectra of positive definite products, with small eigenvalues kept accurate.

Forming C Cᴴ squares the condition number of C. That is quick and usually harmless; where it is
not, the singular values of C itself are taken.
"""

import numpy as np
from numpy.typing import NDArray

from spdtool.linalg.arrays import Matrices, Reals, adjoint, sandwich
from spdtool.linalg.chunks import over_stack
from spdtool.linalg.decompositions import cholesky, eigh, eigvalsh
from spdtool.linalg.dispatch import EIGENVALUES, kernels_for

_TRUSTED_RATIO = 1e-8
_RESOLVED_RATIO = 1e-12
_FEW_ENTRIES = 200
"""Up to here the accurate way costs less than the test for whether it is needed."""


def positive_eigh(x: Matrices) -> tuple[Reals, Matrices]:
    """`eigh` that fails unless X has a Cholesky factor, and keeps small eigenvalues positive."""
    values, vectors = eigh(x)
    if (again := _below(_RESOLVED_RATIO, values)) is not None:
        values[again], vectors[again] = _from_factor(cholesky(x[again]))
    return values, vectors


def congruent_eigh(a: Matrices, x: Matrices) -> tuple[Reals, Matrices]:
    """Eigenvalues and eigenvectors of A X Aᴴ, for invertible A and positive definite X."""
    return over_stack(_congruent_eigh, a, x, label="Eigenvectors")


def product_spectra(a: Matrices, b: Matrices) -> Reals:
    """Squared singular values (..., p) of A B, for invertible A and B."""
    return over_stack(_product_spectra, a, b, label="Eigenvalues")


def paired_spectra(
    a: Matrices, rows: NDArray[np.intp], b: Matrices, columns: NDArray[np.intp]
) -> Reals:
    """`product_spectra(a[rows], b[columns])` for lower triangular stacks, without the copies."""
    kernels = a.dtype == b.dtype == float and kernels_for(EIGENVALUES, a, len(rows))
    if not kernels:
        return _product_spectra(a[rows], b[columns])
    values = kernels.paired_spectra(a, rows, b, columns)
    if (again := _below(_TRUSTED_RATIO, values)) is not None:
        values[again] = np.linalg.svdvals(a[rows[again]] @ b[columns[again]]) ** 2
    return values


def _below(ratio: float, values: Reals) -> NDArray[np.bool_] | None:
    """Where the least eigenvalue is not above this share of the largest, or None if nowhere."""
    if values.ndim == 1:
        return None if values[-1] > ratio * values[0] else np.array(True)
    above = values[..., -1] > ratio * values[..., 0]
    return None if above.all() else ~above


def _from_factor(factor: Matrices) -> tuple[Reals, Matrices]:
    vectors, singular, _ = np.linalg.svd(factor)
    return singular**2, vectors


def _congruent_eigh(a: Matrices, x: Matrices) -> tuple[Reals, Matrices]:
    values, vectors = eigh(sandwich(a, x))
    if (again := _below(_TRUSTED_RATIO, values)) is not None:
        a, x = np.broadcast_arrays(a, x)
        values[again], vectors[again] = _from_factor(a[again] @ cholesky(x[again]))
    return values, vectors


def _product_spectra(a: Matrices, b: Matrices) -> Reals:
    product = a @ b
    if product.size <= _FEW_ENTRIES:
        return np.linalg.svdvals(product) ** 2
    values = eigvalsh(np.ascontiguousarray(adjoint(product)) @ product)
    if (again := _below(_TRUSTED_RATIO, values)) is not None:
        values[again] = np.linalg.svdvals(product[again]) ** 2
    return values
