"""The Bures-Wasserstein metric: optimal transport between centred Gaussians."""

import numpy as np

from spdtool.geometry.iteration import gram, settle
from spdtool.geometry.metrics.base import Metric, Times, holds_complex, require_reach
from spdtool.geometry.metrics.flat import scale_in_basis
from spdtool.geometry.metrics.pairs import CANCELLATION, Indices, PairFunction, by_pairs
from spdtool.linalg import (
    Matrices,
    Reals,
    adjoint,
    average,
    cholesky,
    congruence,
    congruent_eigh,
    frobenius_inner,
    frobenius_norm,
    hermitian,
    logdet,
    polar,
    positive_eigh,
    product_spectra,
    trace,
    unvectorize,
    vectorize,
    weighted_sum,
)
from spdtool.optim.solution import Solution


class Wasserstein(Metric):
    """d² = tr A + tr B - 2 tr (A^½ B A^½)^½ (Bhatia et al., 2019).

    It is the least distance between a factor of A and a factor of B, which is how it is computed.
    """

    name = "wasserstein"
    factorizes = True

    def _squared_distance(self, a: Matrices, b: Matrices) -> Reals:
        _, shift = _factor_and_shift(a, b)
        return frobenius_inner(shift, shift)

    def _squared_pairwise(self, x: Matrices, y: Matrices | None) -> Reals:
        def prepare(first: Matrices, second: Matrices) -> PairFunction:
            left, right = np.ascontiguousarray(adjoint(cholesky(first))), cholesky(second)
            own, other = trace(first), trace(second)

            def measure(i: Indices, j: Indices) -> Reals:
                traces = own[i] + other[j]
                squares = traces - 2 * np.sqrt(product_spectra(left[i], right[j])).sum(axis=-1)
                if (near := squares < CANCELLATION * traces).any():
                    squares[near] = self._squared_distance(first[i[near]], second[j[near]])
                return squares

            return measure

        return by_pairs(prepare, x, y)

    def weighted_mean(self, x: Matrices, weights: Reals) -> Solution[Matrices]:
        """Iterate K ← K⁻ᴴ Σ wᵢ (Kᴴ Xᵢ K)^½ on a factor of G (Álvarez-Esteban et al., 2016)."""
        start = cholesky(weighted_sum(x, weights))
        unit = frobenius_norm(start)

        def correction(factor: Matrices) -> Matrices:
            def roots(piece: Matrices) -> Matrices:
                values, vectors = congruent_eigh(adjoint(factor) / unit, piece)
                return (vectors * np.sqrt(values)[:, None]) @ adjoint(vectors)

            return np.linalg.solve(adjoint(factor), average(roots, x, weights)) - factor

        return settle(correction, start / unit, finish=lambda factor: gram(factor * unit))

    def geodesic(self, a: Matrices, b: Matrices, t: Times) -> Matrices:
        factor, shift = _factor_and_shift(a, b)
        return gram(factor + np.asarray(t)[..., None, None] * shift)

    def log(self, base: Matrices, point: Matrices) -> Matrices:
        factor, shift = _factor_and_shift(base, point)
        return 2 * hermitian(shift @ adjoint(factor))

    def exp(self, base: Matrices, tangent: Matrices) -> Matrices:
        vectors, sums = _basis_and_sums(base)
        stretch = np.eye(base.shape[-1]) + scale_in_basis(tangent, vectors, 1 / sums)
        require_reach(np.isfinite(logdet(stretch)))
        return congruence(stretch, base)

    def coordinates(self, base: Matrices, point: Matrices) -> Reals:
        return self.flatten(base, self.log(base, point))

    def locate(self, base: Matrices, vectors: Reals) -> Matrices:
        return self.exp(base, self.unflatten(base, vectors))

    def flatten(self, base: Matrices, tangent: Matrices) -> Reals:
        basis, sums = _basis_and_sums(base)
        return vectorize(scale_in_basis(tangent, basis, 1 / np.sqrt(2 * sums)))

    def unflatten(self, base: Matrices, vectors: Reals) -> Matrices:
        basis, sums = _basis_and_sums(base)
        flat = unvectorize(vectors, holds_complex(base, vectors))
        return scale_in_basis(flat, basis, np.sqrt(2 * sums))


def _factor_and_shift(a: Matrices, b: Matrices) -> tuple[Matrices, Matrices]:
    """A factor of A, and the shortest shift that makes it a factor of B."""
    first, second = cholesky(a), cholesky(b)
    return first, second @ polar(adjoint(second) @ first) - first


def _basis_and_sums(base: Matrices) -> tuple[Matrices, Reals]:
    values, vectors = positive_eigh(base)
    return vectors, values[..., :, None] + values[..., None, :]
