"""The ordered eigenspaces of a sample, compared with a frame whatever their signs and bases.

An eigenvector is defined only up to a sign or phase, and the eigenvectors of a repeated
eigenvalue only up to a rotation. Everything here is blind to both.
"""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from spdtool.linalg import EPSILON, Matrices, Reals, adjoint, eigh, over_pieces, polar
from spdtool.work import core_budget, share_out

_TIE = 1e-9
"""Relative difference below which two eigenvalues are one repeated eigenvalue."""

_NEAR_TIE = 1e-8
"""Of the largest eigenvalue. Across a smaller gap, rounding takes half an eigenvector's digits."""

_MOST_BLOCK_WORK = 20_000
"""Past this Σ (width + 4)², an SVD per block and step would cost far more than all else."""

_CACHED_ENTRIES = 2**16
_THREADED_ENTRIES = 2**20


class Block(NamedTuple):
    """The matrices that have a repeated eigenvalue on the same run of axes."""

    rows: NDArray[np.intp]
    axes: slice


@dataclass(frozen=True, eq=False)
class Eigenspaces:
    values: Reals
    """(n, p), decreasing."""
    vectors: Matrices
    """(p, n, p): `vectors[j, i]` is eigenvector j of matrix i, so that each axis is contiguous."""
    ranks: NDArray[np.intp]

    @classmethod
    def of(cls, x: Matrices, rank_tolerance: float) -> Self:
        """Decompose (n, p, p) matrices. Eigenvalues below the tolerance form the null space."""
        count, size = x.shape[:2]
        values, vectors = np.empty((count, size)), np.empty((size, count, size), x.dtype)

        def decompose(run: slice) -> None:
            values[run], columns = eigh(x[run])
            vectors[:, run] = columns.transpose(2, 0, 1)

        list(over_pieces(decompose, count, size, "Eigenvectors"))
        return cls(values, vectors, (values > rank_tolerance * values[:, :1]).sum(axis=1))

    @cached_property
    def repeated(self) -> list[Block]:
        """The null spaces, and the eigenvalues that are equal to rounding."""
        return _blocks(self._ties_within(len(self.vectors) * EPSILON))

    @cached_property
    def crowded(self) -> bool:
        """Whether ties and near ties are so many that they get no say in the frame."""
        blocks = _blocks(self._ties_within(_NEAR_TIE))
        work = sum(len(rows) * (axes.stop - axes.start + 4) ** 2 for rows, axes in blocks)
        return work > _MOST_BLOCK_WORK

    @cached_property
    def ties(self) -> NDArray[np.bool_]:
        """(n, p - 1): whether the frame takes each eigenvalue as equal to the next."""
        return self._ties_within(_NEAR_TIE if self.crowded else len(self.vectors) * EPSILON)

    @cached_property
    def simple(self) -> NDArray[np.bool_]:
        """(p, n): whether an eigenvalue is tied with neither neighbour."""
        padded = np.pad(self.ties, [(0, 0), (1, 1)])
        return ~(padded[:, :-1] | padded[:, 1:]).T.copy()

    def mean_order(self) -> Matrices:
        """The mean of Uᵢ diag(p, …, 1) Uᵢᴴ, with tied eigenvalues at their average place."""
        size, count = self.vectors.shape[:2]
        places = np.repeat(np.arange(size, 0.0, -1)[:, None], count, axis=1)
        for rows, axes in _blocks(self.ties):
            places[axes, rows] = size - (axes.start + axes.stop - 1) / 2

        def add_up(run: slice) -> Matrices:
            scaled = (self.vectors[:, run] * np.sqrt(places[:, run, None])).reshape(-1, size)
            return scaled.T @ scaled.conj()

        return np.asarray(sum(over_pieces(add_up, count, size, "Starting frame"))) / count

    def cosines(self, frame: Matrices, axes: slice = slice(None)) -> Matrices:
        """(axes, n): the inner product of each eigenvector with its axis of the frame."""
        return (self.vectors[axes] @ adjoint(frame[:, axes])[..., None])[..., 0].conj()

    def pull(self, frame: Matrices, smoothing: float) -> Matrices:
        """Σᵢ Uᵢ Aᵢ, where Aᵢ turns the eigenvectors Uᵢ towards the frame.

        Smoothing weakens the say of an eigenvector that is nearly orthogonal to its axis.
        """
        simple, size = self.simple, len(frame)
        total = np.empty_like(frame, order="F")
        # Both products of a run of axes read the same vectors, the second time from the cache.
        step = max(1, _CACHED_ENTRIES // self.vectors[0].size)
        shares = core_budget() if self.vectors.size > _THREADED_ENTRIES else 1

        def pull_on(share: int) -> None:
            for start in range(share * step, size, shares * step):
                axes = slice(start, start + step)
                turns = phases(self.cosines(frame, axes), smoothing) * simple[axes]
                total[:, axes] = (turns[:, None] @ self.vectors[axes])[:, 0].T

        share_out(pull_on, range(shares))
        for block in [] if self.crowded else self.repeated:
            basis = self._basis(block)
            left, cosines, right = np.linalg.svd(adjoint(basis) @ frame[:, block.axes])
            turns = (left * phases(cosines, smoothing)[:, None]) @ right
            total[:, block.axes] += (basis @ turns).sum(axis=0)
        return total

    def turned_towards(self, frame: Matrices) -> Matrices:
        """(n, p, p): for each matrix, the ordered eigenvectors that are nearest to the frame."""
        turned = (self.vectors * phases(self.cosines(frame))[..., None]).transpose(1, 2, 0)
        for block in self.repeated:
            basis = self._basis(block)
            turned[block.rows, :, block.axes] = basis @ polar(adjoint(basis) @ frame[:, block.axes])
        return turned

    def concordance(self, frame: Matrices) -> Reals:
        """(p): the mean cosine between each axis of the frame and the matching eigenspaces."""
        cosines = np.abs(self.cosines(frame))
        for rows, axes in self.repeated:
            for row in rows:
                inner = self.vectors[axes, row].conj() @ frame[:, axes]
                cosines[axes, row] = np.linalg.norm(inner, axis=0)
        return cosines.mean(axis=1)

    def _ties_within(self, share_of_largest: float) -> NDArray[np.bool_]:
        larger, smaller = self.values[:, :-1], self.values[:, 1:]
        resolution = np.maximum(_TIE * smaller, share_of_largest * self.values[:, :1])
        null = np.arange(smaller.shape[1]) >= self.ranks[:, None]
        return (larger - smaller < resolution) | null

    def _basis(self, block: Block) -> Matrices:
        return self.vectors[block.axes, block.rows].transpose(1, 2, 0)


def _blocks(ties: NDArray[np.bool_]) -> list[Block]:
    edges = np.diff(ties.astype(np.int8), prepend=0, append=0)
    (rows, firsts), (_, lasts) = np.nonzero(edges > 0), np.nonzero(edges < 0)
    found = defaultdict(list)
    for row, first, last in zip(rows, firsts, lasts, strict=True):
        found[first, last + 1].append(row)
    return [Block(np.array(found[run]), slice(*run)) for run in sorted(found)]


def phases(values: Matrices, smoothing: float = 0.0) -> Matrices:
    """c / √(|c|² + e²). Without smoothing it is the sign or phase of c, and 1 at zero."""
    if smoothing:
        return values / np.sqrt(np.abs(values) ** 2 + smoothing**2)
    return np.sign(values) + (values == 0)
