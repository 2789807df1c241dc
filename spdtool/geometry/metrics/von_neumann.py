"""The symmetrised von Neumann divergence, or quantum relative entropy."""

import numpy as np

from spdtool.geometry.iteration import settle
from spdtool.geometry.metrics.base import Metric, Times
from spdtool.geometry.metrics.flat import log_slopes
from spdtool.geometry.metrics.pairs import by_product
from spdtool.linalg import (
    Matrices,
    Reals,
    adjoint,
    average,
    congruence,
    diagonal,
    eigh,
    expm,
    frobenius_inner,
    logm,
    over_stack,
    vectorize,
    weighted_sum,
)
from spdtool.optim.solution import Solution


class VonNeumann(Metric):
    """d² = tr((A - B)(log A - log B)) / 2."""

    name = "von-neumann"

    def _squared_distance(self, a: Matrices, b: Matrices) -> Reals:
        return np.abs(frobenius_inner(a - b, logm(a) - logm(b))) / 2

    def _squared_pairwise(self, x: Matrices, y: Matrices | None) -> Reals:
        def features(piece: Matrices) -> tuple[Reals, Reals]:
            return vectorize(piece), vectorize(logm(piece)) / 2

        return by_product(lambda stack: over_stack(features, stack), x, y)

    def weighted_mean(self, x: Matrices, weights: Reals) -> Solution[Matrices]:
        """The root of log G + I - Σ wᵢ log Xᵢ - Dlog_G[Σ wᵢ Xᵢ], sought in log G."""
        arithmetic, mean_log = weighted_sum(x, weights), average(logm, x, weights)

        def correction(logarithm: Matrices) -> Matrices:
            logs, vectors = eigh(logarithm)
            pull = congruence(adjoint(vectors), arithmetic) * log_slopes(logs)
            excess = congruence(adjoint(vectors), logarithm - mean_log) + np.eye(len(logs)) - pull
            return congruence(vectors, -excess / _stiffness(logs, diagonal(pull)))

        # Long steps strand it on plateaus when the matrices are ill-conditioned.
        return settle(correction, logm(arithmetic), finish=expm, reach=0.3)

    def geodesic(self, a: Matrices, b: Matrices, t: Times) -> Matrices:
        a, b, shares = np.broadcast_arrays(a, b, np.asarray(t)[..., None, None])
        points = np.empty(a.shape, np.result_type(a, b))
        for place in np.ndindex(a.shape[:-2]):
            share = shares[place][0, 0]
            mean = self.weighted_mean(np.array([a[place], b[place]]), np.array([1 - share, share]))
            points[place] = mean.require("the von Neumann path")
        return points


def _stiffness(logs: Reals, pulls: Reals) -> Reals:
    """The derivative of the equation entry by entry, exact if G commutes with Σ wᵢ Xᵢ."""
    gaps = logs[:, None] - logs
    gaps[np.abs(gaps) < 1e-4] = 1e-4
    shares = pulls[:, None] * (-1 / np.expm1(-gaps) - 1 / gaps)
    return 1 + shares + shares.T
