"""The logarithm of a positive definite tridiagonal matrix T, without its eigenvectors.

log Y = ∫ (I - (I + t (Y - I))⁻¹) dt / t over (0, 1), where Y is T over the geometric mean of its
extreme eigenvalues. Each Gauss-Legendre node costs one tridiagonal inverse, whose entries are
running products along its rows.
"""

import math

import numpy as np

from spdtool.linalg.kernels.lanes import row, spread
from spdtool.linalg.kernels.layout import (
    BLOCK,
    DIAGONAL,
    RATIOS,
    SAVED_DIAGONAL,
    SAVED_OFF_DIAGONAL,
    SCALARS,
    WIDTH,
)
from spdtool.linalg.kernels.tiles import Stack, Tile, compiled

_NODE_COUNTS = (8, 16, 24, 32, 48, 64, 96, 128, 192, 256)
_TINY = 1e-200
"""Keeps running products from becoming subnormal, which is slow on some processors."""


def _quadrature_rules() -> Stack:
    """For each count in turn, the nodes t and the weights of dt / t, padded with zeros."""
    rules = np.zeros((len(_NODE_COUNTS), 2, _NODE_COUNTS[-1]))
    for rule, count in zip(rules, _NODE_COUNTS, strict=True):
        nodes, weights = np.polynomial.legendre.leggauss(count)
        rule[:, :count] = (nodes + 1) / 2, weights / (nodes + 1)
    return rules


_RULES = _quadrature_rules()


@compiled
def _centre(size: int, work: Tile) -> float:
    """Store 1 / centre and log(centre) after the scale; return the worst condition number."""
    worst = 1.0
    for lane in range(WIDTH):
        low = high = work[DIAGONAL, 0, lane]
        for k in range(size):
            low, high = min(low, work[DIAGONAL, k, lane]), max(high, work[DIAGONAL, k, lane])
        worst = max(worst, high / low if low > 0 else math.inf)
        centre = math.sqrt(low) * math.sqrt(high)
        work[SCALARS, 1, lane], work[SCALARS, 2, lane] = (
            work[SCALARS, 0, lane] / centre,
            math.log(centre),
        )
    return worst


@compiled
def _factorize(size: int, work: Tile, r: int, node: float, weight: float) -> None:
    """For M = I + t (Y - I): the diagonal of -weight M⁻¹, and the ratios along its rows."""
    d, e = row(work, SAVED_DIAGONAL), row(work, SAVED_OFF_DIAGONAL)
    diagonal, ratios, slope = row(work, r), row(work, RATIOS + r), node * row(work, SCALARS)[1]
    carried = spread(0.0)
    for i in range(size):
        inverse = 1.0 / (1.0 - node + slope * d[i] + carried)
        diagonal[i], ratios[i] = -weight * inverse, -1.0 * slope * e[i] * inverse
        carried = ratios[i] * slope * e[i]
    for i in range(size - 2, -1, -1):
        diagonal[i] += ratios[i] * ratios[i] * diagonal[i + 1]


@compiled
def _add_inverses(size: int, work: Tile, out: Tile) -> None:
    l0, l1 = row(work, RATIOS), row(work, RATIOS + 1)
    l2, l3 = row(work, RATIOS + 2), row(work, RATIOS + 3)
    for i in range(size):
        entries = row(out, i)
        g0, g1, g2, g3 = row(work, 0)[i], row(work, 1)[i], row(work, 2)[i], row(work, 3)[i]
        entries[i] += (g0 + g1) + (g2 + g3)
        for k in range(i - 1, -1, -1):
            g0, g1 = g0 * l0[k] + _TINY, g1 * l1[k] + _TINY
            g2, g3 = g2 * l2[k] + _TINY, g3 * l3[k] + _TINY
            entries[k] += (g0 + g1) + (g2 + g3)


@compiled
def logarithm(size: int, work: Tile, out: Tile) -> bool:
    """Fill the lower triangle of `out` after `eigenvalues`, unless T is too ill-conditioned."""
    root = _centre(size, work) ** 0.25
    needed = 17.0 / math.log((root + 1) / (root - 1 + 1e-9))  # for an error of 1e-15
    if not 0 <= needed < _RULES.shape[2]:
        return False
    rule, node, constant = 0, 0, 0.0
    while _RULES[rule, 0, int(needed)] == 0:
        rule += 1
    for i in range(size):
        for k in range(i + 1):
            row(out, i)[k] = spread(0.0)
    while node < _RULES.shape[2] and _RULES[rule, 0, node] > 0:
        _factorize(size, work, node % BLOCK, _RULES[rule, 0, node], _RULES[rule, 1, node])
        node, constant = node + 1, constant + _RULES[rule, 1, node]
        if node % BLOCK == 0:
            _add_inverses(size, work, out)
    for i in range(size):
        row(out, i)[i] += constant + row(work, SCALARS)[2]
    return True
