"""Cholesky factors and products of triangles on a tile.

Tiles have BLOCK spare rows, and hold zeros outside the triangle wherever a product reads them.
"""

import math

from spdtool.linalg.kernels.lanes import Row, if_above, row, spread, sqrt
from spdtool.linalg.kernels.layout import BLOCK
from spdtool.linalg.kernels.tiles import Tile, compiled


@compiled
def _dots(a: Tile, i: int, other: Row, start: int, stop: int) -> tuple:
    """The products of rows i to i + 3 of `a` with another row, over some columns."""
    a0, a1, a2, a3 = row(a, i), row(a, i + 1), row(a, i + 2), row(a, i + 3)
    t0 = t1 = t2 = t3 = spread(0.0)
    for k in range(start, stop):
        x = other[k]
        t0, t1, t2, t3 = t0 + a0[k] * x, t1 + a1[k] * x, t2 + a2[k] * x, t3 + a3[k] * x
    return t0, t1, t2, t3


@compiled
def factorize(a: Tile, size: int) -> None:
    """Replace a lower triangle by its Cholesky factor, which ends in NaN if there is none."""
    for i in range(0, size, BLOCK):
        for j in range(min(i + BLOCK, size)):
            above = row(a, j)
            dots = _dots(a, i, above, 0, j)
            if j >= i:
                pivot = above[j] - dots[j - i]
                above[j] = if_above(pivot, 0.0, sqrt(pivot), math.nan)
            inverse = 1.0 / above[j]
            for r in range(BLOCK):
                if j < i + r < size:
                    entries = row(a, i + r)
                    entries[j] = (entries[j] - dots[r]) * inverse


@compiled
def invert(factor: Tile, size: int, out: Tile) -> None:
    """The transposed inverse of a lower triangle. `out` must be zero below its diagonal."""
    for j in range(0, size, BLOCK):
        for i in range(j, size):
            entries = row(factor, i)
            dots, inverse = _dots(out, j, entries, j, i), 1.0 / entries[i]
            for r in range(BLOCK):
                if j + r <= i:
                    row(out, j + r)[i] = ((1.0 if j + r == i else 0.0) - dots[r]) * inverse


@compiled
def multiply(a: Tile, a_is_lower: bool, b: Tile, b_is_lower: bool, size: int, out: Tile) -> None:
    """The lower triangle of A Bᵀ, for triangular A and B."""
    for i in range(0, size, BLOCK):
        end = min(i + BLOCK, size)
        for j in range(end):
            start = max(0 if a_is_lower else i, 0 if b_is_lower else j)
            stop = min(end if a_is_lower else size, j + 1 if b_is_lower else size)
            dots = _dots(a, i, row(b, j), start, stop)
            for r in range(BLOCK):
                if j <= i + r:
                    row(out, i + r)[j] = dots[r]
