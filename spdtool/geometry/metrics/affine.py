"""The metrics that no change of basis alters. Each depends on the eigenvalues λ of A⁻¹B alone."""

from abc import abstractmethod

import numpy as np

from spdtool.geometry.iteration import gram, settle_factor
from spdtool.geometry.karcher import advance, karcher_mean, midpoint_of_means
from spdtool.geometry.metrics.base import Metric, Times, exact, holds_complex
from spdtool.geometry.metrics.pairs import CANCELLATION, PairFunction, by_pairs, by_product
from spdtool.linalg import (
    Matrices,
    Reals,
    adjoint,
    average,
    cholesky,
    compose,
    congruence,
    congruent_eigh,
    congruent_logm,
    diagonal,
    factor_diagonal,
    inverse,
    inverse_factor,
    invsqrtm,
    logm,
    over_stack,
    paired_spectra,
    product_spectra,
    sqrtm,
    unvectorize,
    unwhiten,
    vectorize,
    whiten,
)
from spdtool.optim.solution import Solution


def diagonalize_jointly(a: Matrices, b: Matrices) -> tuple[Reals, Matrices]:
    """λ and F such that A = F Fᴴ and B = F diag(λ) Fᴴ."""
    values, vectors = congruent_eigh(inverse_factor(a), b)
    return values, cholesky(a) @ vectors


class AffineInvariant(Metric):
    """A metric given by its distance and its path from 1 to a positive number λ."""

    factorizes = True

    @abstractmethod
    def _scalar_square(self, logs: Reals) -> Reals: ...

    @abstractmethod
    def _scalar_path(self, values: Reals, t: Reals) -> Reals: ...

    def _from_spectra(self, values: Reals) -> Reals:
        return self._scalar_square(np.log(values)).sum(axis=-1)

    def _squared_distance(self, a: Matrices, b: Matrices) -> Reals:
        return self._from_spectra(product_spectra(inverse_factor(b), cholesky(a)))

    def geodesic(self, a: Matrices, b: Matrices, t: Times) -> Matrices:
        values, frame = diagonalize_jointly(a, b)
        return compose(frame, self._scalar_path(values, np.asarray(t)[..., None]))


class Fisher(AffineInvariant):
    """The affine-invariant Riemannian metric, d² = Σ log² λ (Pennec et al., 2006)."""

    name = "fisher"
    extrapolates = True

    def _scalar_square(self, logs: Reals) -> Reals:
        return logs * logs

    def _scalar_path(self, values: Reals, t: Reals) -> Reals:
        return values**t

    def _squared_pairwise(self, x: Matrices, y: Matrices | None) -> Reals:
        def prepare(first: Matrices, second: Matrices) -> PairFunction:
            factors, whiteners = cholesky(first), np.ascontiguousarray(inverse_factor(second))
            return lambda i, j: self._from_spectra(paired_spectra(whiteners, j, factors, i))

        return by_pairs(prepare, x, y)

    def weighted_mean(self, x: Matrices, weights: Reals) -> Solution[Matrices]:
        return karcher_mean(x, weights)

    def log(self, base: Matrices, point: Matrices) -> Matrices:
        def apply(factor: Matrices, whitener: Matrices, piece: Matrices) -> Matrices:
            return congruence(factor, congruent_logm(whitener, piece))

        return over_stack(apply, cholesky(base), inverse_factor(base), point)

    def exp(self, base: Matrices, tangent: Matrices) -> Matrices:
        return advance(cholesky(base), congruence(inverse_factor(base), tangent))

    def coordinates(self, base: Matrices, point: Matrices) -> Reals:
        def convert(whitener: Matrices, piece: Matrices) -> Reals:
            return vectorize(congruent_logm(whitener, piece))

        return over_stack(convert, invsqrtm(base), point, label="Tangent vectors")

    def locate(self, base: Matrices, vectors: Reals) -> Matrices:
        return advance(sqrtm(base), unvectorize(vectors, holds_complex(base, vectors)))

    def flatten(self, base: Matrices, tangent: Matrices) -> Reals:
        return vectorize(whiten(tangent, base))

    def unflatten(self, base: Matrices, vectors: Reals) -> Matrices:
        return unwhiten(unvectorize(vectors, holds_complex(base, vectors)), base)

    def transport(self, tangent: Matrices, start: Matrices, end: Matrices) -> Matrices:
        whitener = inverse_factor(start)
        values, vectors = congruent_eigh(whitener, end)
        return congruence(cholesky(start) @ compose(vectors, np.sqrt(values)) @ whitener, tangent)


class LogdetZero(AffineInvariant):
    """Stein's metric, d² = logdet((A + B) / 2) - (logdet A + logdet B) / 2 (Sra, 2016)."""

    name = "logdet-zero"

    def _scalar_square(self, logs: Reals) -> Reals:
        return np.log1p(2 * np.sinh(logs / 4) ** 2)

    def _scalar_path(self, values: Reals, t: Reals) -> Reals:
        linear = (2 * t - 1) * (values - 1)
        larger = (np.abs(linear) + np.sqrt(linear**2 + 4 * values)) / 2
        return np.where(linear < 0, values / larger, larger)

    def _squared_distance(self, a: Matrices, b: Matrices) -> Reals:
        return self._from_pivots(a, diagonal(cholesky(a)), b, diagonal(cholesky(b)))

    def _from_pivots(self, a: Matrices, own: Reals, b: Matrices, other: Reals) -> Reals:
        """By determinants, from the factors' diagonals, but by eigenvalues where these cancel."""
        middle = factor_diagonal((a + b) * 0.5)
        squares = np.log(middle / own * (middle / other)).sum(axis=-1)
        if (apart := squares > CANCELLATION * a.shape[-1]).all():
            return squares
        squares, (a, b) = np.array(squares), np.broadcast_arrays(a, b)
        squares[~apart] = super()._squared_distance(a[~apart], b[~apart])
        return squares[()]

    def _squared_pairwise(self, x: Matrices, y: Matrices | None) -> Reals:
        def prepare(first: Matrices, second: Matrices) -> PairFunction:
            own, other = factor_diagonal(first), factor_diagonal(second)
            return lambda i, j: self._from_pivots(first[i], own[i], second[j], other[j])

        return by_pairs(prepare, x, y)

    def weighted_mean(self, x: Matrices, weights: Reals) -> Solution[Matrices]:
        """The root of G⁻¹ = Σ wᵢ ((Xᵢ + G) / 2)⁻¹. Its plain iteration goes half the way."""

        def correction(factor: Matrices) -> Matrices:
            point = gram(factor)
            inverses = average(lambda piece: inverse(piece + point), x, 2 * weights)
            return -2 * logm(congruence(adjoint(factor), inverses))

        return settle_factor(correction, midpoint_of_means(x, weights))


class Jeffrey(AffineInvariant):
    """The symmetrised Kullback-Leibler divergence, d² = tr(A⁻¹B + B⁻¹A) / 2 - p."""

    name = "jeffrey"

    def _scalar_square(self, logs: Reals) -> Reals:
        return 2 * np.sinh(logs / 2) ** 2

    def _scalar_path(self, values: Reals, t: Reals) -> Reals:
        return np.sqrt((1 - t + t * values) / (1 - t + t / values))

    def _squared_pairwise(self, x: Matrices, y: Matrices | None) -> Reals:
        def features(piece: Matrices) -> tuple[Reals, Reals]:
            return vectorize(piece), vectorize(inverse(piece)) / -2

        return by_product(lambda stack: over_stack(features, stack), x, y)

    def weighted_mean(self, x: Matrices, weights: Reals) -> Solution[Matrices]:
        return exact(midpoint_of_means(x, weights))
