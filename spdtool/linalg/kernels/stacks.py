"""The kernels on whole stacks (..., p, p). A matrix on which one fails comes back as NaN."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from spdtool.linalg.arrays import Matrices, Reals
from spdtool.linalg.kernels import layout
from spdtool.linalg.kernels.layout import BLOCK, WIDTH

Indices = NDArray[np.intp]

_NONE = np.empty((0, 0, 0))
_NODE_COUNTS = (8, 16, 24, 32, 48, 64, 96, 128, 192, 256)


@dataclass(frozen=True)
class Kernels:
    run: Callable[..., bool]
    """Calls a kernel of `entry`, whose annotations give the arguments. Nothing checks them."""

    def eigvalsh(self, x: Matrices) -> Reals:
        stack = _flat(x)
        return self._spectra(stack, _each(stack)).reshape(x.shape[:-1])

    def eigh(self, x: Matrices) -> tuple[Reals, Matrices]:
        stack = _flat(x)
        vectors = np.empty_like(stack)
        values = self._spectra(stack, _each(stack), vectors=vectors)
        return values.reshape(x.shape[:-1]), vectors.reshape(x.shape)

    def paired_spectra(self, a: Matrices, rows: Indices, b: Matrices, columns: Indices) -> Reals:
        """Eigenvalues of C Cᵀ, for C = a[rows] @ b[columns] with lower triangular a and b."""
        rows, columns = (np.ascontiguousarray(picks, np.intp) for picks in (rows, columns))
        return self._spectra(_flat(a), rows, _flat(b), columns)

    def logm(self, x: Matrices) -> Matrices | None:
        """The logarithms, or None unless all condition numbers are below about a million."""
        stack, size = _flat(x), x.shape[-1]
        out, room = np.empty_like(stack), (*_tiles(2, size, zeroed=True), *_work(size, False))
        done = self.run(layout.LOGARITHMS, stack, _each(stack), _quadrature_rules(), out, *room)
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

    def _spectra(
        self,
        x: Matrices,
        picks: Indices,
        y: Matrices = _NONE,
        partners: Indices | None = None,
        vectors: Matrices = _NONE,
    ) -> Reals:
        size = x.shape[1]
        values = np.empty((len(picks), 1, size))
        tiles = _tiles(3, size, zeroed=True) if len(y) else [*_tiles(1, size, zeroed=False)] * 3
        partners, work = picks if partners is None else partners, _work(size, len(vectors) > 0)
        self.run(layout.SPECTRA, x, picks, y, partners, values, vectors, *tiles, *work)
        return values[:, 0]

    def _factors(self, x: Matrices, job: int) -> tuple[Reals, Matrices]:
        """The diagonal of each Cholesky factor, and the matrices that the job asks for."""
        stack, size = _flat(x), x.shape[-1]
        diagonal = np.empty((len(stack), 1, size))
        out = np.empty(x.shape if job else (0, size, size))
        inverting = job >= layout.INVERSE_FACTOR
        tiles = _tiles(2, size, zeroed=True) if inverting else [*_tiles(1, size, zeroed=False)] * 2
        self.run(layout.FACTORS, stack, _each(stack), job, diagonal, _flat(out), *tiles)
        return diagonal.reshape(x.shape[:-1]), out


def _flat(x: Matrices) -> Matrices:
    return np.ascontiguousarray(x, float).reshape(-1, *x.shape[-2:])


def _each(stack: Matrices) -> Indices:
    return np.arange(len(stack), dtype=np.intp)


def _scratch(*shape: int) -> Reals:
    """Uninitialised lanes, aligned for the vector unit."""
    memory = np.empty((math.prod(shape) + 1) * WIDTH)
    start = -memory.ctypes.data % (8 * WIDTH) // 8
    return memory[start : start - WIDTH].reshape(*shape, WIDTH)


def _tiles(count: int, size: int, zeroed: bool) -> Reals:
    """Tiles with spare rows and columns. An odd row length spreads rows over the cache."""
    tiles = _scratch(count, size + BLOCK, (size + 1) | 1)
    if zeroed:
        tiles.fill(0)
    return tiles


def _work(size: int, keep_rotations: bool) -> tuple[Reals, Reals, Indices]:
    """Room for twice the usual number of rotations, and four times the usual number of sweeps."""
    turns = _scratch(2 * size * (size + 8), 2) if keep_rotations else _NONE
    return _scratch(layout.WORK_ROWS, (size + 2) | 1), turns, np.empty(8 * size + 16, np.intp)


@cache
def _quadrature_rules() -> Reals:
    """For each count in turn, the nodes t and the weights of dt / t, padded with zeros."""
    rules = np.zeros((len(_NODE_COUNTS), 2, _NODE_COUNTS[-1]))
    for rule, count in zip(rules, _NODE_COUNTS, strict=True):
        nodes, weights = np.polynomial.legendre.leggauss(count)
        rule[:, :count] = (nodes + 1) / 2, weights / (nodes + 1)
    return rules
