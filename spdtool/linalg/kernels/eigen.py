"""The symmetric eigenproblem on a tile: Householder reduction, then QR sweeps, all lanes in step.

Errors are of the order of the rounding unit times the largest entry, as with LAPACK.
"""

import math

from spdtool.linalg.kernels.householder import reflect_rows, tridiagonalize
from spdtool.linalg.kernels.lanes import any_above, copysign, if_above, magnitude, row, spread, sqrt
from spdtool.linalg.kernels.layout import (
    BLOCK,
    DIAGONAL,
    OFF_DIAGONAL,
    RANK,
    SAVED_DIAGONAL,
    SAVED_OFF_DIAGONAL,
    SCALARS,
    WIDTH,
)
from spdtool.linalg.kernels.tiles import Indices, Output, Tile, compiled

_NEGLIGIBLE = 2.0**-53


@compiled
def _diagonalize(size: int, work: Tile, turns: Tile, ends: Indices) -> int:
    """QR sweeps with Wilkinson's shift. It is explicit, so it passes where a lane has split."""
    d, e, zero = row(work, DIAGONAL), row(work, OFF_DIAGONAL), spread(0.0)
    end, used = size - 1, 0
    for sweep in range(len(ends)):
        upper = lower = link = zero
        reach, end = end, 0
        for i in range(reach):
            length = magnitude(e[i])
            limit = _NEGLIGIBLE * (1.0 + magnitude(d[i]) + magnitude(d[i + 1]))
            e[i] = if_above(length, limit, e[i], 0.0)
            upper = if_above(length, limit, d[i], upper)
            lower = if_above(length, limit, d[i + 1], lower)
            link = if_above(length, limit, e[i], link)
            end = i + 1 if any_above(length, limit) else end
        if end == 0 or used + end > len(turns) > 0:
            return sweep
        gap = 0.5 * (upper - lower)
        shift = lower - link * link / (gap + copysign(sqrt(gap * gap + link * link + 1e-200), gap))
        c, s, pivot = spread(1.0), zero, d[0] - shift
        carried = pivot
        for i in range(end):
            link, below = e[i], d[i + 1]
            safe = if_above(magnitude(link), 0.0, pivot, 1.0)
            inverse = 1.0 / sqrt(safe * safe + link * link)
            following = (safe * (below - shift) - link * link * c) * inverse
            if i:
                e[i - 1] = s * (safe * pivot + link * link) * inverse
            c, s, pivot = safe * inverse, link * inverse, following
            d[i], carried = carried + (below - c * pivot), c * pivot
            if len(turns):
                turn = row(turns, used + i)
                turn[0], turn[1] = c, s
        e[end - 1], d[end] = s * pivot, carried + shift
        ends[sweep], used = end, used + end
    return len(ends)


@compiled
def eigenvalues(a: Tile, size: int, lone: Tile, work: Tile, turns: Tile, ends: Indices) -> int:
    """Leave the eigenvalues in `work`, with their ranks, and return the number of sweeps.

    A lane that is not finite, or has not converged, ends as NaN. If `turns` has rows, it and `a`
    keep the rotations and reflections for `eigenvector_rows`.
    """
    scale, poison = spread(1e-290), spread(0.0)
    for i in range(size):
        entries, largest, total = row(a, i), spread(0.0), spread(0.0)
        for j in range(i + 1):
            largest = if_above(magnitude(entries[j]), largest, magnitude(entries[j]), largest)
            total += entries[j] * 0.0
        scale, poison = if_above(largest, scale, largest, scale), poison + total
    shrink = 1.0 / scale
    for i in range(size):
        entries = row(a, i)
        for j in range(i + 1):
            entries[j] *= shrink
    tridiagonalize(a, size, work, lone)
    d, e, rank = row(work, DIAGONAL), row(work, OFF_DIAGONAL), row(work, RANK)
    row(work, SCALARS)[0] = scale
    for i in range(size):
        row(work, SAVED_DIAGONAL)[i], row(work, SAVED_OFF_DIAGONAL)[i] = d[i], e[i]
    sweeps = _diagonalize(size, work, turns, ends)
    for i in range(size):
        poison = if_above(magnitude(e[i]), 0.0, math.nan, poison)
        rank[i] = spread(0.0)
        for j in range(i):
            later_first = if_above(d[i], d[j], 1.0, 0.0)
            rank[j] += later_first
            rank[i] += 1.0 - later_first
    for i in range(size):
        d[i] = d[i] * scale + poison
    return sweeps


@compiled
def eigenvector_rows(
    first: int, copies: int, size: int, a: Tile, work: Tile, turns: Tile, ends: Indices, sweeps: int
) -> None:
    """Rows `first` to `first + 3` of the eigenvector matrix: unit rows, reflected and rotated.

    Where a matrix fills several lanes with `copies` of itself, each takes the next four rows.
    """
    z0, z1, z2, z3 = row(work, 0), row(work, 1), row(work, 2), row(work, 3)
    for r in range(BLOCK):
        for k in range(size):
            row(work, r)[k] = spread(0.0)
        for lane in range(WIDTH):
            work[r, min(first + r + BLOCK * (lane % copies), size), lane] = 1.0
    for i in range(size - 1, 0, -1):
        reflect_rows(work, 0, row(a, i), i)
    used = 0
    for sweep in range(sweeps):
        end, t0, t1, t2, t3 = ends[sweep], z0[0], z1[0], z2[0], z3[0]
        for k in range(end):
            turn = row(turns, used + k)
            c, s, n0, n1, n2, n3 = turn[0], turn[1], z0[k + 1], z1[k + 1], z2[k + 1], z3[k + 1]
            z0[k], t0 = s * n0 + c * t0, c * n0 - s * t0
            z1[k], t1 = s * n1 + c * t1, c * n1 - s * t1
            z2[k], t2 = s * n2 + c * t2, c * n2 - s * t2
            z3[k], t3 = s * n3 + c * t3, c * n3 - s * t3
        z0[end], z1[end], z2[end], z3[end] = t0, t1, t2, t3
        used += end


@compiled
def store_sorted(work: Tile, source: int, out: Output, first: int, index: int, copies: int) -> None:
    """Write one row of `work` to out[first:, index], in decreasing order of eigenvalue."""
    size = out.shape[2]
    for lane in range(WIDTH):
        matrix, line = first + lane // copies, index + BLOCK * (lane % copies)
        if matrix < len(out) and line < out.shape[1]:
            for k in range(size):
                out[matrix, line, min(int(work[RANK, k, lane]), size - 1)] = work[source, k, lane]
