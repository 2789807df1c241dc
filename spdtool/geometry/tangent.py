"""Tangent spaces: logarithm and exponential maps, feature vectors and parallel transport."""

import numpy as np
from numpy.typing import ArrayLike

from spdtool.errors import InputError
from spdtool.geometry.arguments import Points, as_points, finite, matching, quiet, representable
from spdtool.geometry.metrics import Fisher, get_metric
from spdtool.geometry.metrics.base import holds_complex
from spdtool.linalg import (
    Matrices,
    Reals,
    as_hermitian,
    as_positive_definite,
    congruence,
    inverse,
    unvectorize,
    vectorize,
)
from spdtool.linalg.checks import as_numbers

__all__ = [
    "exp_map",
    "from_tangent_vectors",
    "inner_product",
    "log_map",
    "retract",
    "tangent_vectors",
    "transport",
    "transport_points",
    "unvectorize",
    "vectorize",
]


def log_map(base: ArrayLike, point: ArrayLike, metric: str = "fisher") -> Matrices:
    """The tangent (..., p, p) at `base` whose geodesic reaches `point` at time 1.

    For the Fisher metric it is B^½ log(B^-½ X B^-½) B^½.
    """
    geometry = get_metric(metric)
    with Points(geometry.factorizes, base=base, point=point) as (origin, end):
        return finite(geometry.log(origin, end), "the logarithm map")


@quiet
def exp_map(base: ArrayLike, tangent: ArrayLike, metric: str = "fisher") -> Matrices:
    """The point (..., p, p) that the geodesic from `base` along `tangent` reaches at time 1.

    For the Fisher metric it is B^½ exp(B^-½ V B^-½) B^½.
    """
    geometry = get_metric(metric)
    with Points(geometry.factorizes, base=base) as [origin]:
        return representable(geometry.exp(*_as_ray(origin, tangent)), "the exponential map")


def retract(base: ArrayLike, tangent: ArrayLike) -> Matrices:
    """B + V + V B⁻¹ V / 2, of shape (..., p, p): the Fisher `exp_map` to second order.

    It needs no eigenvectors, and is positive definite however long the step.
    """
    origin, direction = _as_ray(as_positive_definite(base, "base"), tangent)
    return finite(origin + direction + congruence(direction, inverse(origin)) / 2, "the retraction")


def inner_product(base: ArrayLike, u: ArrayLike, v: ArrayLike, metric: str = "fisher") -> Reals:
    """The inner product (...) of two tangents at `base`; tr(B⁻¹ U B⁻¹ V) for the Fisher metric."""
    origin, first, second = matching(
        base=as_positive_definite(base, "base"), u=as_hermitian(u, "u"), v=as_hermitian(v, "v")
    )
    flatten = get_metric(metric).flatten
    return finite(np.vecdot(flatten(origin, first), flatten(origin, second)), "the inner product")


def tangent_vectors(
    x: ArrayLike, base: ArrayLike, metric: str = "fisher", *, whiten: bool = True
) -> Reals:
    """Matrices (..., p, p) as vectors (..., p(p+1)/2), or (..., p²) if complex, for linear models.

    A vector is as long as the distance from the base. For the Fisher metric it is
    `vectorize(log(B^-½ X B^-½))`. With `whiten=False` it is `vectorize(log_map(base, x))`, whose
    length depends on the unit (Congedo and Jain, 2019).
    """
    geometry = get_metric(metric)
    with Points(geometry.factorizes, x=x, base=base) as (points, origin):
        if whiten:
            return finite(geometry.coordinates(origin, points), "a tangent vector")
        return finite(vectorize(geometry.log(origin, points)), "a tangent vector")


@quiet
def from_tangent_vectors(
    vectors: ArrayLike, base: ArrayLike, metric: str = "fisher", *, whiten: bool = True
) -> Matrices:
    """The matrices (..., p, p) that `tangent_vectors` turns into `vectors` (..., d)."""
    geometry, origin = get_metric(metric), as_positive_definite(base, "base")
    features, size = as_numbers(vectors, "vectors"), origin.shape[-1]
    lengths = (size * (size + 1) // 2, size * size)
    if features.dtype.kind == "c" or features.ndim == 0 or features.shape[-1] not in lengths:
        raise InputError(
            f"vectors has shape {features.shape} and type {features.dtype}, but a {size} × {size} "
            f"base needs {lengths[0]} real numbers for a real matrix, or {lengths[1]} if complex."
        )
    tangents = as_hermitian(unvectorize(features, holds_complex(origin, features)), "vectors")
    origin, tangents = matching(base=origin, vectors=tangents)
    points = geometry.locate(origin, features) if whiten else geometry.exp(origin, tangents)
    return representable(points, "the matrix")


def transport(
    tangent: ArrayLike, start: ArrayLike, end: ArrayLike, metric: str = "fisher"
) -> Matrices:
    """Carry tangents (..., p, p) from `start` to `end`, keeping lengths and angles.

    For the Fisher metric it is E V Eᴴ, with E = (end start⁻¹)^½.
    """
    geometry = get_metric(metric)
    with Points(geometry.factorizes, start=start, end=end) as (first, last):
        arguments = matching(tangent=as_hermitian(tangent, "tangent"), start=first, end=last)
        return finite(geometry.transport(*arguments), "the transported tangent")


@quiet
def transport_points(
    x: ArrayLike, start: ArrayLike, end: ArrayLike, metric: str = "fisher"
) -> Matrices:
    """Move matrices (..., p, p) so that they lie around `end` as they lay around `start`.

    For the Fisher metric it is E X Eᴴ, with E as in `transport`; an `end` of I recentres them.
    """
    geometry = get_metric(metric)
    points, first, last = as_points(x=x, start=start, end=end)
    if isinstance(geometry, Fisher):
        moved = geometry.transport(points, first, last)
    else:
        moved = geometry.exp(last, geometry.transport(geometry.log(first, points), first, last))
    return representable(moved, "the transported matrix")


def _as_ray(origin: Matrices, tangent: ArrayLike) -> list[Matrices]:
    return matching(base=origin, tangent=as_hermitian(tangent, "tangent"))
