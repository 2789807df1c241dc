"""The memory in which kernels work, since they allocate none."""

import math
import threading
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spdtool.linalg.arrays import Reals
from spdtool.linalg.kernels.layout import BLOCK, WIDTH, WORK_ROWS

Room = tuple[NDArray[Any], ...]

NONE = np.empty((0, 0, 0))
_LARGEST_KEPT = 64


def kept(make: Callable[..., Room], size: int, *choices: bool) -> Room:
    """`make(size, ...)`. That takes longer than a small problem, so each thread keeps its own."""
    if size > _LARGEST_KEPT:
        return make(size, *choices)
    return _kept(threading.get_ident(), make, size, *choices)


def for_eigenproblems(size: int, keep_rotations: bool, is_lone: bool) -> Room:
    return *[*tiles(1, size, zeroed=False)] * 3, *work(size, keep_rotations, is_lone)


def for_elimination(size: int) -> Room:
    """Rows for a matrix and, from the middle on, the identity, each with spare lanes."""
    return (_lanes(size + BLOCK, 2 * math.ceil(size / WIDTH) + 3),)


def tiles(count: int, size: int, zeroed: bool) -> Reals:
    """Tiles with spare rows and columns. An odd row length spreads rows over the cache."""
    made = _lanes(count, size + BLOCK, (size + 1) | 1)
    if zeroed:
        made.fill(0)
    return made


def work(size: int, keep_rotations: bool = False, is_lone: bool = False) -> Room:
    """Room for twice the usual number of rotations, and four times the usual number of sweeps."""
    lone = _lanes(size + 3, (size // WIDTH + 2) | 1) if is_lone else NONE
    turns = _lanes(2 * size * (size + 8), 2) if keep_rotations else NONE
    return lone, _lanes(WORK_ROWS, (size + 2) | 1), turns, np.empty(8 * size + 16, np.intp)


@lru_cache(maxsize=32)
def _kept(thread: int, make: Callable[..., Room], *arguments: int) -> Room:
    return make(*arguments)


def _lanes(*shape: int) -> Reals:
    """Uninitialised lanes, aligned for the vector unit."""
    memory = np.empty((math.prod(shape) + 1) * WIDTH)
    start = -memory.ctypes.data % (8 * WIDTH) // 8
    return memory[start : start - WIDTH].reshape(*shape, WIDTH)
