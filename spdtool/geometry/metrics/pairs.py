"""Two ways to fill a table of squared distances: pair by pair, or by one matrix product."""

from collections.abc import Callable
from functools import reduce
from itertools import combinations_with_replacement, product
from operator import iadd

import numpy as np
from numpy.typing import NDArray

from spdtool.linalg import Matrices, Reals, calm_blas, over_pieces
from spdtool.linalg.chunks import LONG_JOB
from spdtool.work import in_threads, share_out, track

Indices = NDArray[np.intp]
PairFunction = Callable[[Indices, Indices], Reals]

CANCELLATION = 1e-4
"""A difference below this share of its terms has lost too many digits, and is taken again."""

_BLOCK_ENTRIES = 2**23
_PAIR_ROWS = 1024
_PRODUCT_ROWS = 250
_SLAB_COLUMNS = 2048


def by_pairs(
    prepare: Callable[[Matrices, Matrices], PairFunction], x: Matrices, y: Matrices | None
) -> Reals:
    """Evaluate each pair once. `prepare(x, y)` factorises two blocks, and measures their pairs."""
    other, size = x if y is None else y, x.shape[-1]
    table = np.zeros((len(x), len(other)))
    blocks = _blocks(len(x), y, max(1, min(_PAIR_ROWS, _BLOCK_ENTRIES // size**2)))
    is_long = len(blocks) > 1 and table.size * size**2 > LONG_JOB
    for rows, columns in track(blocks, "Blocks of distances") if is_long else blocks:
        block = table[rows, columns]
        if y is None and rows == columns:
            i, j = np.nonzero(_above_diagonal(len(block)))
        else:
            i, j = np.divmod(np.arange(block.size), block.shape[1])
        block[i, j] = _measure(prepare(x[rows], other[columns]), i, j, size)
        if y is None:
            _mirror(table, rows, columns)
    return table


def by_product(
    features: Callable[[Matrices], tuple[Reals, Reals]], x: Matrices, y: Matrices | None
) -> Reals:
    """(aᵢ - aⱼ)·(bᵢ - bⱼ) for each pair, where `features` gives new arrays a and b, (n, d)."""
    a, b = features(x)
    c, d = (a, b) if y is None else features(y)
    _centre(a, c)
    if b is not a:
        _centre(b, d)
    own = np.vecdot(a, b)
    other = own if y is None else np.vecdot(c, d)
    table = np.empty((len(a), len(c)))

    def directly(rows: Indices, columns: Indices) -> Reals:
        return np.abs(np.vecdot(a[rows] - c[columns], b[rows] - d[columns]))

    def fill(place: tuple[slice, slice]) -> None:
        rows, columns = place
        block = _products(a[rows], d[columns])
        block += block if b is a else _products(b[rows], c[columns])
        np.subtract(own[rows, None], block, out=block)
        block += other[columns]
        if y is None and rows == columns:
            block[~_above_diagonal(len(block))] = np.inf
        if block.min() <= CANCELLATION * (own[rows].max() + other[columns].max()):
            i, j = np.nonzero(block <= CANCELLATION * np.abs(own[rows, None] + other[columns]))
            block[i, j] = _measure(directly, i + rows.start, j + columns.start, x.shape[-1])
        table[rows, columns] = block
        if y is None:
            _mirror(table, rows, columns)

    blocks = _blocks(len(a), y, _PRODUCT_ROWS)
    if table.size > LONG_JOB:
        list(track(in_threads(fill, blocks), "Distances", len(blocks)))
    else:
        with calm_blas(x.shape[-1]):
            share_out(fill, blocks)
    return table


def _products(left: Reals, right: Reals) -> Reals:
    """left @ right.T, with long rows cut into slabs that threads can share."""
    count = 2 * (left.shape[1] // _SLAB_COLUMNS)
    if not count or len(left) * len(right) < _SLAB_COLUMNS:
        return left @ right.T
    slabs = zip(np.array_split(left, count, 1), np.array_split(right, count, 1), strict=True)
    return reduce(iadd, share_out(lambda pair: pair[0] @ pair[1].T, list(slabs)))


def _centre(first: Reals, second: Reals) -> None:
    centre = first.mean(axis=0)
    first -= centre
    if second is not first:
        second -= centre


def _blocks(count: int, y: Matrices | None, step: int) -> list[tuple[slice, slice]]:
    def runs(length: int) -> list[slice]:
        return [slice(start, start + step) for start in range(0, length, step)]

    if y is None:
        return list(combinations_with_replacement(runs(count), 2))
    return list(product(runs(count), runs(len(y))))


def _measure(function: PairFunction, rows: Indices, columns: Indices, size: int) -> Reals:
    parts = over_pieces(lambda run: function(rows[run], columns[run]), len(rows), size, "Distances")
    return np.concatenate([np.empty(0), *parts])


def _above_diagonal(count: int) -> NDArray[np.bool_]:
    places = np.arange(count)
    return places[:, None] < places


def _mirror(table: Reals, rows: slice, columns: slice) -> None:
    if rows == columns:
        block = table[rows, columns]
        upper = np.where(_above_diagonal(len(block)), block, 0.0)
        table[rows, columns] = upper + upper.T
    else:
        table[columns, rows] = table[rows, columns].T
