"""The kernels' loops over a stack, and the one function through which Python calls them."""

from typing import Annotated, Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

from spdtool.linalg.kernels.eigen import eigenvalues, eigenvector_rows, store_sorted
from spdtool.linalg.kernels.elimination import factors_in_turn
from spdtool.linalg.kernels.householder import reflect_back
from spdtool.linalg.kernels.lanes import any_above, gather, if_above, magnitude, matrices, spread
from spdtool.linalg.kernels.layout import (
    BLOCK,
    DIAGONAL,
    DIAGONAL_ONLY,
    FACTORS,
    FACTORS_IN_TURN,
    INVERSE,
    INVERSE_FACTOR,
    LOGARITHMS,
    SPECTRA,
    WIDTH,
)
from spdtool.linalg.kernels.logarithm import logarithm
from spdtool.linalg.kernels.tiles import Indices, Output, Stack, Tile, compiled, load, store
from spdtool.linalg.kernels.triangular import factorize, invert, multiply

Words = Annotated[Any, types.CPointer(types.intp)]


@compiled
def _spectra(
    x: Stack,
    picks: Indices,
    y: Stack,
    partners: Indices,
    values: Output,
    vectors: Output,
    a: Tile,
    b: Tile,
    c: Tile,
    lone: Tile,
    work: Tile,
    turns: Tile,
    ends: Indices,
) -> bool:
    size, copies = x.shape[1], len(picks) // len(values)
    for first in range(0, len(picks), WIDTH):
        load(x, picks, first, a, False)
        if len(y):
            load(y, partners, first, b, True)
            multiply(a, True, b, False, size, c)
            multiply(c, True, c, True, size, a)
        sweeps = eigenvalues(a, size, lone, work, turns, ends)
        store_sorted(work, DIAGONAL, values, first, 0, copies)
        for i in range(0, vectors.shape[1], BLOCK * copies):
            eigenvector_rows(i, copies, size, a, work, turns, ends, sweeps)
            for r in range(min(BLOCK, size - i)):
                store_sorted(work, r, vectors, first, i + r, copies)
    return True


@compiled
def _logarithms(
    x: Stack,
    picks: Indices,
    out: Output,
    a: Tile,
    b: Tile,
    lone: Tile,
    work: Tile,
    turns: Tile,
    ends: Indices,
) -> bool:
    size = x.shape[1]
    for first in range(0, len(x), WIDTH):
        load(x, picks, first, a, False)
        eigenvalues(a, size, lone, work, turns, ends)
        if not logarithm(size, work, b):
            return False
        reflect_back(b, size, a, work)
        store(b, False, True, out, picks, first)
    return True


@compiled
def _factors(
    x: Stack, picks: Indices, job: int, diagonal: Output, out: Output, a: Tile, b: Tile
) -> bool:
    size = x.shape[1]
    for first in range(0, len(x), WIDTH):
        load(x, picks, first, a, False)
        factorize(a, size)
        for lane in range(min(WIDTH, len(x) - first)):
            for i in range(size):
                diagonal[first + lane, 0, i] = a[i, i, lane]
        if job >= INVERSE_FACTOR:
            invert(a, size, b)
        if job == INVERSE:
            multiply(b, False, b, False, size, a)
        if job != DIAGONAL_ONLY:
            transposed = job == INVERSE_FACTOR
            store(b if transposed else a, transposed, job == INVERSE, out, picks, first)
    return True


@compiled
def _symmetry(x: Stack, picks: Indices, precision: int) -> bool:
    size = x.shape[1]
    for first in range(0, len(x), WIDTH):
        eight, entries, gaps = matrices(x, picks, first), spread(0.0), spread(0.0)
        for i in range(size):
            for j in range(i + 1):
                below = gather(eight, i * size + j)
                entries += magnitude(below)
                gaps += magnitude(below - gather(eight, j * size + i))
        if any_above(if_above(entries, gaps * float(precision), 0.0, 1.0), 0.0):
            return False
    return True


@intrinsic
def _arguments(context: Any, kernel: Any, words: Any) -> Any:
    """A kernel's arguments, from a word each: a number, or the address of an array's fields."""
    kinds = types.Tuple(kernel.dispatcher.signatures[0])

    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def read(address: Any, count: int) -> list[Any]:
            start = builder.inttoptr(address, values[1].type)
            return [builder.load(builder.gep(start, [address.type(n)])) for n in range(count)]

        def argument(kind: Any, word: Any) -> Any:
            if not isinstance(kind, types.Array):
                return word
            array = context.make_array(kind)(context, builder)
            data, _, *sizes = read(word, 4)  # as in NumPy's PyArrayObject
            shape, strides = (read(address, kind.ndim) for address in sizes)
            data = builder.inttoptr(data, array.data.type)
            itemsize = word.type(kind.dtype.bitwidth // 8)
            return populate_array(array, data, shape, strides, itemsize, None)._getvalue()

        given = read(builder.ptrtoint(values[1], cgutils.intp_t), len(kinds))
        return context.make_tuple(builder, kinds, list(map(argument, kinds, given)))

    return kinds(kernel, words), code


@compiled
def run(kernel: int, words: Words) -> bool:
    if kernel == SPECTRA:
        return _spectra(*_arguments(_spectra, words))
    if kernel == LOGARITHMS:
        return _logarithms(*_arguments(_logarithms, words))
    if kernel == FACTORS:
        return _factors(*_arguments(_factors, words))
    if kernel == FACTORS_IN_TURN:
        return factors_in_turn(*_arguments(factors_in_turn, words))
    return _symmetry(*_arguments(_symmetry, words))
