"""The Cholesky factor of one matrix and its inverse, with eight columns in the lanes.

Eliminating on the rows of [X | I] leaves [Lᵀ | L⁻¹]. This suits matrices that are too few to fill
the lanes, or so large that eight outgrow the cache.
"""

import math

from spdtool.linalg.kernels.lanes import numbers, row, spread
from spdtool.linalg.kernels.layout import BLOCK, DIAGONAL_ONLY, FACTOR, WIDTH
from spdtool.linalg.kernels.tiles import Output, Stack, Tile, compiled


@compiled
def _subtract_above(tile: Tile, i: int, column: int, start: int) -> None:
    """Take the finished rows from `start` on out of rows i to i + 3, in two columns of lanes."""
    a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = spread(0.0)
    for k in range(start, i):
        left, right, above = row(tile, k)[column], row(tile, k)[column + 1], numbers(tile, k)
        m0, m1, m2, m3 = above[i], above[i + 1], above[i + 2], above[i + 3]
        a0, a1, a2, a3 = a0 + m0 * left, a1 + m1 * left, a2 + m2 * left, a3 + m3 * left
        b0, b1, b2, b3 = b0 + m0 * right, b1 + m1 * right, b2 + m2 * right, b3 + m3 * right
    r0, r1, r2, r3 = row(tile, i), row(tile, i + 1), row(tile, i + 2), row(tile, i + 3)
    for c, (t0, t1, t2, t3) in ((column, (a0, a1, a2, a3)), (column + 1, (b0, b1, b2, b3))):
        r0[c], r1[c], r2[c], r3[c] = r0[c] - t0, r1[c] - t1, r2[c] - t2, r3[c] - t3


@compiled
def _finish_row(tile: Tile, first: int, i: int, end: int) -> None:
    """Take the rows of its own block out of row i, and divide it by the root of its pivot."""
    entries = row(tile, i)
    for k in range(first, i):
        multiple, above = numbers(tile, k)[i], row(tile, k)
        for column in range(first // WIDTH, end):
            entries[column] -= multiple * above[column]
    pivot = numbers(tile, i)[i]
    root = math.sqrt(pivot) if pivot > 0 else math.nan
    for column in range(first // WIDTH, end):
        entries[column] *= 1.0 / root
    numbers(tile, i)[i] = root


@compiled
def _eliminate(x: Stack, m: int, inverting: bool, tile: Tile) -> None:
    size, middle, source = x.shape[1], tile.shape[1] // 2, numbers(x, m)
    for first in range(0, size, BLOCK):
        reached = first // WIDTH
        end = middle + reached + 1 if inverting else middle - 1
        for i in range(first, first + BLOCK):
            for column in range(reached, end + 1):
                row(tile, i)[column] = spread(0.0)
            entries = numbers(tile, i)
            for j in range(i, size):
                entries[j] = source[i * size + j]
            if inverting:
                entries[middle * WIDTH + i] = 1.0
        for column in range(reached, middle - 1, 2):
            _subtract_above(tile, first, column, 0)
        for column in range(middle, end, 2):
            _subtract_above(tile, first, column, (column - middle) * WIDTH)
        for i in range(first, min(first + BLOCK, size)):
            _finish_row(tile, first, i, end)


@compiled
def factors_in_turn(x: Stack, job: int, diagonal: Output, out: Output, tile: Tile) -> bool:
    """The diagonal of each factor, which ends in NaN if there is none, and L or L⁻¹ in `out`."""
    size, right = x.shape[1], tile.shape[1] // 2 * WIDTH
    for m in range(len(x)):
        _eliminate(x, m, job > FACTOR, tile)
        for i in range(size):
            diagonal[m, 0, i] = numbers(tile, i)[i]
        for i in range(size if job != DIAGONAL_ONLY else 0):
            result, start = numbers(out, m), i * size
            if job == FACTOR:
                for j in range(i + 1):
                    result[start + j] = numbers(tile, j)[i]
            else:
                for j in range(i + 1):
                    result[start + j] = numbers(tile, i)[right + j]
            for j in range(i + 1, size):
                result[start + j] = 0.0
    return True
