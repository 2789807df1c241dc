"""The metrics that are Euclidean after a change of variables, d = ‖φ(A) - φ(B)‖."""

from abc import abstractmethod
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spdtool.geometry.iteration import gram
from spdtool.geometry.metrics.base import Metric, Times, exact, holds_complex, require_reach
from spdtool.geometry.metrics.pairs import by_product
from spdtool.linalg import (
    Matrices,
    Reals,
    adjoint,
    average,
    cholesky,
    compose,
    congruence,
    diagonal,
    expm,
    frobenius_inner,
    hermitian,
    inverse,
    inverse_factor,
    logdet,
    logm,
    over_stack,
    positive_eigh,
    sandwich,
    unvectorize,
    vectorize,
)
from spdtool.optim.solution import Solution


class Flat(Metric):
    """A metric given by a chart φ, its inverse, and the derivative of each.

    The derivatives take a base point as its `_frame`, so that it is decomposed once.
    """

    _lightness: ClassVar[int] = 3
    """The `scale` of the chart, as work on a stack."""

    def _frame(self, x: Matrices) -> Any:
        return x

    @abstractmethod
    def _image(self, frame: Any) -> Matrices: ...

    def _chart(self, x: Matrices) -> Matrices:
        return self._image(self._frame(x))

    @abstractmethod
    def _unchart(self, image: Matrices) -> Matrices: ...

    @abstractmethod
    def _push(self, frame: Any, tangent: Matrices) -> Matrices: ...

    @abstractmethod
    def _pull(self, frame: Any, change: Matrices) -> Matrices: ...

    def _in_range(self, image: Matrices) -> NDArray[np.bool_]:
        return np.isfinite(logdet(image))

    def _to_vectors(self, image: Matrices) -> Reals:
        return vectorize(image)

    def _from_vectors(self, vectors: Reals, complex_valued: bool) -> Matrices:
        return unvectorize(vectors, complex_valued)

    def _squared_distance(self, a: Matrices, b: Matrices) -> Reals:
        difference = self._chart(a) - self._chart(b)
        return frobenius_inner(difference, difference)

    def _squared_pairwise(self, x: Matrices, y: Matrices | None) -> Reals:
        def convert(piece: Matrices) -> Reals:
            return self._to_vectors(self._chart(piece))

        def features(stack: Matrices) -> tuple[Reals, Reals]:
            vectors = over_stack(convert, stack, scale=self._lightness)
            return vectors, vectors

        return by_product(features, x, y)

    def weighted_mean(self, x: Matrices, weights: Reals) -> Solution[Matrices]:
        return exact(self._unchart(average(self._chart, x, weights, self._lightness)))

    def geodesic(self, a: Matrices, b: Matrices, t: Times) -> Matrices:
        share = np.asarray(t)[..., None, None]
        return self._unchart((1 - share) * self._chart(a) + share * self._chart(b))

    def coordinates(self, base: Matrices, point: Matrices) -> Reals:
        def convert(origin: Matrices, piece: Matrices) -> Reals:
            return self._to_vectors(self._chart(piece) - origin)

        return over_stack(
            convert, self._chart(base), point, label="Tangent vectors", scale=self._lightness
        )

    def locate(self, base: Matrices, vectors: Reals) -> Matrices:
        change = self._from_vectors(vectors, holds_complex(base, vectors))
        return self._reach(self._chart(base) + change)

    def log(self, base: Matrices, point: Matrices) -> Matrices:
        frame = self._frame(base)
        return self._pull(frame, self._chart(point) - self._image(frame))

    def exp(self, base: Matrices, tangent: Matrices) -> Matrices:
        frame = self._frame(base)
        return self._reach(self._image(frame) + self._push(frame, tangent))

    def flatten(self, base: Matrices, tangent: Matrices) -> Reals:
        return self._to_vectors(self._push(self._frame(base), tangent))

    def unflatten(self, base: Matrices, vectors: Reals) -> Matrices:
        change = self._from_vectors(vectors, holds_complex(base, vectors))
        return self._pull(self._frame(base), change)

    def transport(self, tangent: Matrices, start: Matrices, end: Matrices) -> Matrices:
        return self._pull(self._frame(end), self._push(self._frame(start), tangent))

    def _reach(self, image: Matrices) -> Matrices:
        require_reach(self._in_range(image))
        return self._unchart(image)


class Euclidean(Flat):
    """φ(X) = X."""

    name = "euclidean"

    def _image(self, frame: Matrices) -> Matrices:
        return frame

    def _unchart(self, image: Matrices) -> Matrices:
        return hermitian(image)

    def _push(self, frame: Matrices, tangent: Matrices) -> Matrices:
        return tangent + np.zeros(frame.shape)

    def _pull(self, frame: Matrices, change: Matrices) -> Matrices:
        return self._push(frame, change)


class InverseEuclidean(Flat):
    """φ(X) = X⁻¹. Its mean is the harmonic mean."""

    name = "inverse-euclidean"
    factorizes = factorizes_sets = True
    _lightness = 2

    def _frame(self, x: Matrices) -> tuple[Matrices, Matrices]:
        return x, inverse(x)

    def _image(self, frame: tuple[Matrices, Matrices]) -> Matrices:
        return frame[1]

    def _unchart(self, image: Matrices) -> Matrices:
        return inverse(image)

    def _push(self, frame: tuple[Matrices, Matrices], tangent: Matrices) -> Matrices:
        return -congruence(frame[1], tangent)

    def _pull(self, frame: tuple[Matrices, Matrices], change: Matrices) -> Matrices:
        return -congruence(frame[0], change)


class LogEuclidean(Flat):
    """φ(X) = log X (Arsigny et al., 2007)."""

    name = "log-euclidean"
    extrapolates = factorizes = factorizes_sets = True
    _lightness = 1

    def _frame(self, x: Matrices) -> tuple[Matrices, Reals]:
        values, vectors = positive_eigh(x)
        return vectors, np.log(values)

    def _image(self, frame: tuple[Matrices, Reals]) -> Matrices:
        return compose(*frame)

    def _chart(self, x: Matrices) -> Matrices:
        return logm(x)

    def _unchart(self, image: Matrices) -> Matrices:
        return expm(image)

    def _in_range(self, image: Matrices) -> NDArray[np.bool_]:
        return np.array(True)

    def _push(self, frame: tuple[Matrices, Reals], tangent: Matrices) -> Matrices:
        return scale_in_basis(tangent, frame[0], log_slopes(frame[1]))

    def _pull(self, frame: tuple[Matrices, Reals], change: Matrices) -> Matrices:
        return scale_in_basis(change, frame[0], 1 / log_slopes(frame[1]))


class _Factored(NamedTuple):
    matrix: Matrices
    factor: Matrices


class Cholesky(Flat):
    """φ(X) = L, the Cholesky factor (Dryden et al., 2009). It depends on the order of channels."""

    name = "cholesky"
    rotation_invariant = False
    factorizes = factorizes_sets = True

    def _frame(self, x: Matrices) -> _Factored:
        return _Factored(x, cholesky(x))

    def _image(self, frame: _Factored) -> Matrices:
        return frame.factor

    def _unchart(self, image: Matrices) -> Matrices:
        return gram(image)

    def _in_range(self, image: Matrices) -> NDArray[np.bool_]:
        return np.all(diagonal(image) > 0, axis=-1)

    def _push(self, frame: _Factored, tangent: Matrices) -> Matrices:
        whitened = congruence(inverse_factor(frame.matrix), tangent)
        return frame.factor @ _with_diagonal(np.tril(whitened), diagonal(whitened) / 2)

    def _pull(self, frame: _Factored, change: Matrices) -> Matrices:
        return 2 * hermitian(change @ adjoint(frame.factor))

    def _to_vectors(self, image: Matrices) -> Reals:
        return vectorize(adjoint(image), off_diagonal=1)

    def _from_vectors(self, vectors: Reals, complex_valued: bool) -> Matrices:
        return np.tril(unvectorize(vectors, complex_valued, off_diagonal=1))


class LogCholesky(Cholesky):
    """φ(X) = L with its diagonal replaced by its logarithm (Lin, 2019)."""

    name = "log-cholesky"

    def _image(self, frame: _Factored) -> Matrices:
        return _with_diagonal(frame.factor.copy(), np.log(diagonal(frame.factor)))

    def _unchart(self, image: Matrices) -> Matrices:
        return gram(_with_diagonal(image.copy(), np.exp(diagonal(image))))

    def _in_range(self, image: Matrices) -> NDArray[np.bool_]:
        return np.array(True)

    def _push(self, frame: _Factored, tangent: Matrices) -> Matrices:
        change = super()._push(frame, tangent)
        return _with_diagonal(change, diagonal(change) / diagonal(frame.factor))

    def _pull(self, frame: _Factored, change: Matrices) -> Matrices:
        scaled = diagonal(change) * diagonal(frame.factor)
        return super()._pull(frame, _with_diagonal(change + np.zeros(frame.factor.shape), scaled))


def log_slopes(logs: Reals) -> Reals:
    """(log λⱼ - log λₖ) / (λⱼ - λₖ), from log λ: the derivative of log X in X's eigenbasis."""
    rows, columns = logs[..., :, None], logs[..., None, :]
    half_gaps = np.abs(rows - columns) / 2 + 1e-20  # x / sinh x is 1 at 0
    return np.exp(-(rows + columns) / 2) * half_gaps / np.sinh(half_gaps)


def scale_in_basis(x: Matrices, vectors: Matrices, factors: Reals) -> Matrices:
    """U (K ∘ Uᴴ X U) Uᴴ."""
    return congruence(vectors, over_stack(sandwich, adjoint(vectors), x) * factors)


def _with_diagonal(x: Matrices, values: Reals) -> Matrices:
    """Overwrite the diagonal of `x`."""
    np.einsum("...ii->...i", x)[...] = values
    return x
