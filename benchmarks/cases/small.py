"""One matrix or a few, where the cost of a call decides. The aim is to be no slower."""

from functools import partial

from pyriemann.geometry import base, distance, geodesic, mean, tangentspace

import spdtool
from benchmarks.cases.geometry import CONVERGED, PEER_METRICS
from benchmarks.harness import Case, checks_of, covariances


def cases(rng, data):
    sizes = [int(rng.integers(*limits)) for limits in ((6, 19), (19, 65), (90, 130))]
    for size in sizes:
        yield from _fisher(covariances(rng, 5, size))
    yield from _other_metrics(covariances(rng, 5, sizes[1]))


def _fisher(x):
    a, b, c = x[:3]
    calls = {
        "One distance": ("distance", (a, b), distance.distance_riemann),
        "One geodesic": ("geodesic", (a, b, 0.3), geodesic.geodesic_riemann),
        "One tangent vector": ("tangent_vectors", (a, b), tangentspace.tangent_space),
        "One transport": ("transport", (c, a, b), tangentspace.transport_riemann),
        "One logarithm": ("logm", (a,), base.logm),
        "One square root": ("sqrtm", (a,), base.sqrtm),
        "Karcher mean of five": ("mean", (x,), mean.mean_riemann),
        "Distances among five": ("pairwise_distances", (x,), distance.pairwise_distance),
    }
    for name, (ours, arguments, peer) in calls.items():
        yield Case(
            f"{name}, p = {len(a)}",
            partial(getattr(spdtool, ours), *arguments),
            partial(peer, *arguments),
            target=1,
            checks=checks_of(arguments[0]),
        )


def _other_metrics(x):
    a, b = x[:2]
    for metric, name in PEER_METRICS.items():
        yield Case(
            f"One distance, {metric}, p = {len(a)}",
            partial(spdtool.distance, a, b, metric, squared=metric == "jeffrey"),
            partial(distance.distance, a, b, name),
            target=1,
            checks=checks_of(a, b),
        )
        settings = CONVERGED if metric in ("logdet-zero", "wasserstein") else {}
        yield Case(
            f"Mean of five, {metric}, p = {len(a)}",
            partial(spdtool.mean, x, metric),
            partial(mean.gmean, x, metric=name, **settings),
            target=1,
            checks=checks_of(x),
        )
