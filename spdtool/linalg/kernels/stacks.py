"""The kernels on whole stacks (..., p, p). A matrix on which one fails comes back as NaN."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from spdtool.linalg.arrays import Matrices, Reals, is_finite
from spdtool.linalg.kernels import layout, scratch
from spdtool.linalg.kernels.layout import WIDTH
from spdtool.linalg.kernels.scratch import NONE

Indices = NDArray[np.intp]

_SEVERAL_LANES_EACH = {n: np.arange(n).repeat(WIDTH // n) for n in range(1, WIDTH // 2 + 1)}
_LARGEST_IN_STEP = 112
"""Above this size, factorising matrices in turn is quicker than eight in step."""


@dataclass(frozen=True)
class Kernels:
    run: Callable[..., bool]
    """Calls a kernel of `entry`, whose annotations give the arguments. Nothing checks them."""

    def eigvalsh(self, x: Matrices) -> Reals:
        if x.dtype == complex:
            return self.eigvalsh(_as_real(x))[..., ::2].copy()
        stack = _flat(x)
        values, picks = np.empty((len(stack), 1, x.shape[-1])), _each(stack)
        room = scratch.kept(scratch.for_eigenproblems, x.shape[-1], False, _is_lone(stack))
        self.run(layout.SPECTRA, stack, picks, NONE, picks, values, NONE, *room)
        return values.reshape(x.shape[:-1])

    def eigh(self, x: Matrices) -> tuple[Reals, Matrices]:
        stack = _flat(x)
        values, vectors = np.empty((len(stack), 1, x.shape[-1])), np.empty(stack.shape)
        picks = _SEVERAL_LANES_EACH[len(stack)] if len(stack) <= WIDTH // 2 else _each(stack)
        room = scratch.kept(scratch.for_eigenproblems, x.shape[-1], True, _is_lone(stack))
        self.run(layout.SPECTRA, stack, picks, NONE, picks, values, vectors, *room)
        return values.reshape(x.shape[:-1]), vectors.reshape(x.shape)

    def paired_spectra(self, a: Matrices, rows: Indices, b: Matrices, columns: Indices) -> Reals:
        """Eigenvalues of C Cᵀ, for C = a[rows] @ b[columns] with lower triangular a and b."""
        rows, columns = (np.ascontiguousarray(picks, np.intp) for picks in (rows, columns))
        size = a.shape[-1]
        values = np.empty((len(rows), 1, size))
        room = (*scratch.tiles(3, size, zeroed=True), *scratch.work(size))
        self.run(layout.SPECTRA, _flat(a), rows, _flat(b), columns, values, NONE, *room)
        return values[:, 0]

    def logm(self, x: Matrices) -> Matrices | None:
        """The logarithms, or None unless all condition numbers are below about a million."""
        if x.dtype == complex:
            logs = self.logm(_as_real(x))
            return None if logs is None else _as_complex(logs)
        stack, size = _flat(x), x.shape[-1]
        out = np.empty_like(stack)
        room = (*scratch.tiles(2, size, zeroed=True), *scratch.work(size))
        done = self.run(layout.LOGARITHMS, stack, _each(stack), out, *room)
        return out.reshape(x.shape) if done else None

    def factor_diagonal(self, x: Matrices) -> Reals:
        return self._factors(x, layout.DIAGONAL_ONLY)[0]

    def cholesky(self, x: Matrices) -> tuple[Reals, Matrices]:
        """Like the two inverses, it gives the factor's diagonal first, where a failure shows."""
        return self._factors(x, layout.FACTOR)

    def inverse_factor(self, x: Matrices) -> tuple[Reals, Matrices]:
        return self._factors(x, layout.INVERSE_FACTOR)

    def inverse(self, x: Matrices) -> tuple[Reals, Matrices]:
        return self._factors(x, layout.INVERSE)

    def is_symmetric(self, x: Matrices, tolerance: float) -> bool:
        """Whether each matrix is finite and not zero, and symmetric to a share of its size."""
        stack = _flat(x)
        return self.run(layout.SYMMETRY, stack, _each(stack), round(1 / tolerance))

    def _factors(self, x: Matrices, job: int) -> tuple[Reals, Matrices]:
        """The diagonal of each Cholesky factor, and the matrices that the job asks for."""
        stack, size = _flat(x), x.shape[-1]
        diagonal = np.empty((len(stack), 1, size))
        out = np.empty(x.shape if job else (0, size, size))
        if len(stack) < WIDTH // 2 or size > _LARGEST_IN_STEP:
            room = scratch.kept(scratch.for_elimination, size)
            self.run(layout.FACTORS_IN_TURN, stack, job, diagonal, _flat(out), *room)
            out = out.mT @ out if job == layout.INVERSE and is_finite(diagonal) else out
        else:
            tiles = scratch.tiles(2, size, zeroed=job >= layout.INVERSE_FACTOR)
            self.run(layout.FACTORS, stack, _each(stack), job, diagonal, _flat(out), *tiles)
        return diagonal.reshape(x.shape[:-1]), out


def _flat(x: Matrices) -> Matrices:
    return np.ascontiguousarray(x, float).reshape(-1, *x.shape[-2:])


def _is_lone(stack: Matrices) -> bool:
    """Whether it is one matrix, large enough to fill the lanes with its columns."""
    return len(stack) == 1 and stack.shape[-1] > 2 * WIDTH


def _as_real(x: Matrices) -> Matrices:
    """[[A, -B], [B, A]] for A + iB. It has the same eigenvalues, each twice."""
    real, imaginary = x.real, x.imag
    return np.block([[real, -imaginary], [imaginary, real]])


def _as_complex(x: Matrices) -> Matrices:
    size = x.shape[-1] // 2
    imaginary = x[..., size:, :size] - x[..., :size, size:]
    return (x[..., :size, :size] + x[..., size:, size:] + 1j * imaginary) * 0.5


def _each(stack: Matrices) -> Indices:
    return np.arange(len(stack), dtype=np.intp)
