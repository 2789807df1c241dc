"""The kernels on whole stacks (..., p, p). A matrix on which one fails comes back as NaN."""

import math
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spdtool.linalg.arrays import Matrices, Reals
from spdtool.linalg.kernels import layout
from spdtool.linalg.kernels.layout import BLOCK, WIDTH

Indices = NDArray[np.intp]

_NONE = np.empty((0, 0, 0))
_SEVERAL_LANES_EACH = {n: np.arange(n).repeat(WIDTH // n) for n in range(1, WIDTH // 2 + 1)}
_LARGEST_KEPT = 64


@dataclass(frozen=True)
class Kernels:
    run: Callable[..., bool]
    """Calls a kernel of `entry`, whose annotations give the arguments. Nothing checks them."""

    def eigvalsh(self, x: Matrices) -> Reals:
        if x.dtype == complex:
            return self.eigvalsh(_as_real(x))[..., ::2].copy()
        stack = _flat(x)
        values, picks = np.empty((len(stack), 1, x.shape[-1])), _each(stack)
        self.run(layout.SPECTRA, stack, picks, _NONE, picks, values, _NONE, *_room(stack, False))
        return values.reshape(x.shape[:-1])

    def eigh(self, x: Matrices) -> tuple[Reals, Matrices]:
        stack = _flat(x)
        values, vectors = np.empty((len(stack), 1, x.shape[-1])), np.empty(stack.shape)
        picks = _SEVERAL_LANES_EACH[len(stack)] if len(stack) <= WIDTH // 2 else _each(stack)
        self.run(layout.SPECTRA, stack, picks, _NONE, picks, values, vectors, *_room(stack, True))
        return values.reshape(x.shape[:-1]), vectors.reshape(x.shape)

    def paired_spectra(self, a: Matrices, rows: Indices, b: Matrices, columns: Indices) -> Reals:
        """Eigenvalues of C Cᵀ, for C = a[rows] @ b[columns] with lower triangular a and b."""
        rows, columns = (np.ascontiguousarray(picks, np.intp) for picks in (rows, columns))
        size = a.shape[-1]
        values = np.empty((len(rows), 1, size))
        room = (*_tiles(3, size, zeroed=True), *_work(size, False))
        self.run(layout.SPECTRA, _flat(a), rows, _flat(b), columns, values, _NONE, *room)
        return values[:, 0]

    def logm(self, x: Matrices) -> Matrices | None:
        """The logarithms, or None unless all condition numbers are below about a million."""
        if x.dtype == complex:
            logs = self.logm(_as_real(x))
            return None if logs is None else _as_complex(logs)
        stack, size = _flat(x), x.shape[-1]
        out, room = np.empty_like(stack), (*_tiles(2, size, zeroed=True), *_work(size, False))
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
        inverting = job >= layout.INVERSE_FACTOR
        tiles = _tiles(2, size, zeroed=True) if inverting else [*_tiles(1, size, zeroed=False)] * 2
        self.run(layout.FACTORS, stack, _each(stack), job, diagonal, _flat(out), *tiles)
        return diagonal.reshape(x.shape[:-1]), out


def _flat(x: Matrices) -> Matrices:
    return np.ascontiguousarray(x, float).reshape(-1, *x.shape[-2:])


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


def _room(stack: Matrices, keep_rotations: bool) -> tuple[NDArray[Any], ...]:
    """Scratch for eigenproblems. Making it takes longer than a small one, so a thread keeps it."""
    size = stack.shape[-1]
    make = _thread_room if size <= _LARGEST_KEPT else _thread_room.__wrapped__
    return make(size, keep_rotations, threading.get_ident())


@lru_cache(maxsize=16)
def _thread_room(size: int, keep_rotations: bool, thread: int) -> tuple[NDArray[Any], ...]:
    [tile] = _tiles(1, size, zeroed=False)
    return tile, tile, tile, *_work(size, keep_rotations)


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
