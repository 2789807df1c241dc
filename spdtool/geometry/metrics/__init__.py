"""The ten metrics, by name."""

from spdtool.errors import unknown
from spdtool.geometry.metrics.affine import Fisher, Jeffrey, LogdetZero
from spdtool.geometry.metrics.base import Metric
from spdtool.geometry.metrics.flat import (
    Cholesky,
    Euclidean,
    InverseEuclidean,
    LogCholesky,
    LogEuclidean,
)
from spdtool.geometry.metrics.von_neumann import VonNeumann
from spdtool.geometry.metrics.wasserstein import Wasserstein

__all__ = ["METRICS", "Fisher", "Metric", "get_metric"]

METRICS: dict[str, Metric] = {
    metric.name: metric
    for metric in (
        Fisher(),
        Euclidean(),
        InverseEuclidean(),
        LogEuclidean(),
        Cholesky(),
        LogCholesky(),
        LogdetZero(),
        Jeffrey(),
        Wasserstein(),
        VonNeumann(),
    )
}


def get_metric(name: str) -> Metric:
    """The metric of that name, in any letter case. "riemann" is accepted for "fisher"."""
    if type(name) is str and name in METRICS:
        return METRICS[name]
    key = str(name).strip().casefold().replace("_", "-")
    metric = METRICS.get("fisher" if key == "riemann" else key)
    if metric is None:
        raise unknown("metric", str(name), METRICS)
    return metric
