"""What every metric offers. Nothing here validates its input."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from spdtool.errors import InputError
from spdtool.linalg import Matrices, Reals, as_weights, calm_blas, is_finite, over_stack
from spdtool.linalg.checks import first_of
from spdtool.optim.solution import Solution, Stop
from spdtool.work import share_out

_BAND_ENTRIES = 2**17

Times = float | Reals
"""Places on paths, which broadcast against the leading axes of the stacks."""


class Metric(ABC):
    """A distance between positive definite matrices, with its mean and its paths.

    Stacks (..., p, p) broadcast against each other. A metric with tangent spaces also states an
    isometry from them to plain vectors (`flatten`, `unflatten`) and its normal coordinates
    (`coordinates`, `locate`); the logarithm and exponential maps follow.
    """

    name: ClassVar[str]
    rotation_invariant: ClassVar[bool] = True
    extrapolates: ClassVar[bool] = False
    """Whether paths go on beyond their end points."""
    factorizes: ClassVar[bool] = False
    """Whether distances, paths and maps raise `LinAlgError` unless points are positive definite."""
    factorizes_sets: ClassVar[bool] = False
    """Whether `pairwise` and `mean` do."""

    @abstractmethod
    def _squared_distance(self, a: Matrices, b: Matrices) -> Reals: ...

    @abstractmethod
    def _squared_pairwise(self, x: Matrices, y: Matrices | None) -> Reals: ...

    @abstractmethod
    def weighted_mean(self, x: Matrices, weights: Reals) -> Solution[Matrices]:
        """`mean`, for weights that sum to one."""

    @abstractmethod
    def geodesic(self, a: Matrices, b: Matrices, t: Times) -> Matrices:
        """The point at `t` on the path from A to B: their mean with weights 1 - t and t."""

    def distance(self, a: Matrices, b: Matrices, *, squared: bool = False) -> Reals:
        """Distances (...) between corresponding matrices."""
        squares = over_stack(self._squared_distance, a, b, label="Distances")
        return squares if squared else np.sqrt(squares)

    def pairwise(self, x: Matrices, y: Matrices | None = None, *, squared: bool = False) -> Reals:
        """Distances (n, m) from each of x (n, p, p) to each of y (m, p, p), or of x itself."""
        if y is not None and x.dtype != y.dtype:
            x, y = (stack.astype(np.result_type(x, y), copy=False) for stack in (x, y))
        squares = self._squared_pairwise(x, y)
        if not squared:
            step = 1 + _BAND_ENTRIES // max(1, squares.shape[1])
            bands = [squares[start : start + step] for start in range(0, len(squares), step)]
            share_out(lambda band: np.sqrt(band, out=band), bands)
        return squares

    def mean(self, x: Matrices, weights: Reals | None = None) -> Solution[Matrices]:
        """The G that minimises Σ wᵢ d(G, Xᵢ)² over a stack (n, p, p)."""
        with calm_blas(x.shape[-1]):
            return self.weighted_mean(x, as_weights(weights, len(x)))

    def log(self, base: Matrices, point: Matrices) -> Matrices:
        """The tangent at `base` whose geodesic reaches `point` at time 1."""
        return self.unflatten(base, self.coordinates(base, point))

    def exp(self, base: Matrices, tangent: Matrices) -> Matrices:
        """The point that the geodesic along `tangent` reaches at time 1."""
        return self.locate(base, self.flatten(base, tangent))

    def coordinates(self, base: Matrices, point: Matrices) -> Reals:
        """`flatten(base, log(base, point))`: vectors as long as the distance from the base."""
        raise self._lacks("tangent space")

    def locate(self, base: Matrices, vectors: Reals) -> Matrices:
        """The points that have these `coordinates`."""
        raise self._lacks("tangent space")

    def flatten(self, base: Matrices, tangent: Matrices) -> Reals:
        """Tangents as vectors whose dot product is the inner product at `base`."""
        raise self._lacks("tangent space")

    def unflatten(self, base: Matrices, vectors: Reals) -> Matrices:
        """The inverse of `flatten`."""
        raise self._lacks("tangent space")

    def transport(self, tangent: Matrices, start: Matrices, end: Matrices) -> Matrices:
        """Parallel transport of a tangent along the geodesic from `start` to `end`."""
        raise self._lacks("parallel transport")

    def _lacks(self, operation: str) -> InputError:
        return InputError(
            f"the {self.name} metric has no {operation}.",
            "Use one that has, such as fisher or log-euclidean.",
        )


def exact(point: Matrices) -> Solution[Matrices]:
    """A mean that has a closed form."""
    stop = Stop.CONVERGED if is_finite(point) else Stop.NON_FINITE
    return Solution(point=point, stop=stop, n_iter=0, residual=0.0)


def require_reach(inside: NDArray[np.bool_]) -> None:
    """Refuse the steps that went past the boundary of the positive definite matrices."""
    if not inside.all():
        raise InputError(
            f"{first_of('step', ~inside)} is too long: it leaves the positive definite matrices.",
            "Shorten it, or use the fisher or log-euclidean metric, which have no boundary.",
        )


def holds_complex(base: Matrices, vectors: Reals) -> bool:
    """Whether tangent vectors at `base` stand for complex matrices."""
    return vectors.shape[-1] == base.shape[-1] ** 2 > 1
