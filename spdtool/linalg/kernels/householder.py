"""Reflections I - u uᵀ on a tile: to tridiagonal form, and back.

A symmetric matrix is reflected by A -= v wᵀ + w vᵀ. Each such update waits to be made in the pass
that multiplies by the next reflector, which halves the traffic to memory.
"""

from spdtool.linalg.kernels.lanes import (
    Row,
    copysign,
    first_lane,
    if_above,
    numbers,
    row,
    spread,
    sqrt,
)
from spdtool.linalg.kernels.layout import (
    BLOCK,
    DIAGONAL,
    IMAGE,
    OFF_DIAGONAL,
    PENDING,
    PREVIOUS,
    REFLECTOR,
    WIDTH,
)
from spdtool.linalg.kernels.tiles import Tile, compiled


@compiled
def _update_and_multiply(a: Tile, count: int, u: Row, v: Row, w: Row, y: Row) -> None:
    """On the leading rows, A -= v wᵀ + w vᵀ, and then y = A u."""
    u[count] = spread(0.0)  # so that one more row may complete an odd number
    for j in range(0, count, 2):
        top, low = row(a, j), row(a, j + 1)
        u0, v0, w0, u1, v1, w1 = u[j], v[j], w[j], u[j + 1], v[j + 1], w[j + 1]
        a0, a1 = top[j] - 2.0 * v0 * w0, low[j] - v1 * w0 - w1 * v0
        a2 = low[j + 1] - 2.0 * v1 * w1
        top[j], low[j], low[j + 1] = a0, a1, a2
        y0, y1 = a0 * u0 + a1 * u1, a1 * u0 + a2 * u1
        for k in range(j):
            uk, vk, wk = u[k], v[k], w[k]
            a0, a1 = top[k] - v0 * wk - w0 * vk, low[k] - v1 * wk - w1 * vk
            top[k], low[k], y[k] = a0, a1, y[k] + a0 * u0 + a1 * u1
            y0, y1 = y0 + a0 * uk, y1 + a1 * uk
        y[j], y[j + 1] = y0, y1


@compiled
def _update_and_multiply_one(
    a: Tile, lone: Tile, count: int, u: Row, v: Row, w: Row, y: Row
) -> None:
    """The same where all lanes hold one matrix, on a copy that has eight columns in the lanes."""
    spare = len(lone) - 3
    for k in range(count):
        numbers(lone, spare)[k], numbers(lone, spare + 1)[k] = first_lane(v[k]), first_lane(w[k])
    vs, ws, ys = row(lone, spare), row(lone, spare + 1), row(lone, spare + 2)
    for c in range(0, (count + WIDTH - 1) // WIDTH, 2):
        v0, w0, v1, w1, y0, y1 = vs[c], ws[c], vs[c + 1], ws[c + 1], spread(0.0), spread(0.0)
        for j in range(count):
            entries, uj, vj, wj = row(lone, j), u[j], v[j], w[j]
            a0, a1 = entries[c] - vj * w0 - wj * v0, entries[c + 1] - vj * w1 - wj * v1
            entries[c], entries[c + 1], y0, y1 = a0, a1, y0 + a0 * uj, y1 + a1 * uj
        ys[c], ys[c + 1] = y0, y1
    for k in range(count):  # of the tile, only the row that is reduced next is kept up to date
        y[k] = spread(numbers(lone, spare + 2)[k])
        row(a, count - 1)[k] = spread(numbers(lone, count - 1)[k])


@compiled
def _take_reflector(count: int, u: Row, v: Row, w: Row, y: Row) -> None:
    """Make v and w those of the reflector u, given y = A u."""
    half = spread(0.0)
    for k in range(count):
        half += 0.5 * u[k] * y[k]
    for k in range(count):
        v[k], w[k] = u[k], y[k] - half * u[k]


@compiled
def _start(size: int, work: Tile) -> tuple[Row, Row, Row, Row]:
    v, w = row(work, PREVIOUS), row(work, PENDING)
    for k in range(size + 1):
        v[k] = w[k] = spread(0.0)
    return row(work, REFLECTOR), v, w, row(work, IMAGE)


@compiled
def tridiagonalize(a: Tile, size: int, work: Tile, lone: Tile) -> None:
    """Reduce a lower triangle from its last row up, and leave each reflector in its row.

    If all lanes hold one matrix, `lone` may have rows: room for it, and for three vectors.
    """
    for i in range(len(lone)):
        for c in range(lone.shape[1]):
            row(lone, i)[c] = spread(0.0)
        for j in range(i + 1 if i < size else 0):
            numbers(lone, i)[j] = numbers(lone, j)[i] = first_lane(row(a, i)[j])
    d, e, zero = row(work, DIAGONAL), row(work, OFF_DIAGONAL), spread(0.0)
    u, v, w, y = _start(size, work)
    for i in range(size - 1, 0, -1):
        last, squared = row(a, i), zero
        for k in range(i):
            u[k] = last[k] - v[i] * w[k] - w[i] * v[k]
            squared += u[k] * u[k]
        d[i] = last[i] - 2.0 * v[i] * w[i]
        e[i - 1] = copysign(sqrt(squared), zero - u[i - 1])
        weight = if_above(squared, 1e-200, 1.0 / sqrt(squared - e[i - 1] * u[i - 1]), 0.0)
        u[i - 1] -= e[i - 1]
        for k in range(i):
            u[k] *= weight
        if len(lone):
            _update_and_multiply_one(a, lone, i, u, v, w, y)
        else:
            _update_and_multiply(a, i, u, v, w, y)
        _take_reflector(i, u, v, w, y)
        for k in range(i):
            last[k] = u[k]
    d[0], e[size - 1] = row(a, 0)[0] - 2.0 * v[0] * w[0], zero


@compiled
def reflect_rows(z: Tile, first: int, u: Row, count: int) -> None:
    """Reflect the leading entries of BLOCK rows."""
    z0, z1, z2, z3 = row(z, first), row(z, first + 1), row(z, first + 2), row(z, first + 3)
    t0 = t1 = t2 = t3 = spread(0.0)
    for k in range(count):
        x = u[k]
        t0, t1, t2, t3 = t0 + z0[k] * x, t1 + z1[k] * x, t2 + z2[k] * x, t3 + z3[k] * x
    for k in range(count):
        x = u[k]
        z0[k] -= t0 * x
        z1[k] -= t1 * x
        z2[k] -= t2 * x
        z3[k] -= t3 * x


@compiled
def reflect_back(f: Tile, size: int, reflectors: Tile, work: Tile) -> None:
    """Take the lower triangle of a function of the tridiagonal matrix to the original basis."""
    u, v, w, y = _start(size, work)
    for i in range(1, size + 1):  # the last pass only makes the update that waits
        source = row(reflectors, i)
        for k in range(i):
            u[k] = source[k]
        for j in range(i, size, BLOCK):
            reflect_rows(f, j, u, i)
        _update_and_multiply(f, i, u, v, w, y)
        _take_reflector(i, u, v, w, y)
