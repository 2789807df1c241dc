"""Every operation of every metric refuses a bad matrix, whether it checks first or on failure."""

import numpy as np
import pytest

from spdtool.errors import InputError
from spdtool.geometry import functions, matrix_functions, tangent
from spdtool.geometry.metrics import METRICS
from spdtool.linalg import dispatch, load_kernels
from tests.geometry.matrices import positive, with_spectra

SIZE = 12
GOOD = positive(np.random.default_rng(0), 20, SIZE)
STEP = GOOD[0] / 100
SPECTRA = {
    "one negative": [1] * 11 + [-0.1],
    "two negative": [1] * 10 + [-1, -2],
    "barely negative": [1] * 11 + [-1e-11],
    "all negative": [-1] * 12,
    "zero": [0] * 12,
}


def operations(metric):
    """Each takes one matrix or a stack, and comes with the name of that argument."""
    yield "a", lambda x: functions.distance(x, GOOD[0], metric)
    yield "b", lambda x: functions.distance(GOOD[0], x, metric)
    yield "a", lambda x: functions.geodesic(x, GOOD[0], 1, metric)
    yield "b", lambda x: functions.geodesic(GOOD[0], x, 0, metric)
    if metric not in ("logdet-zero", "jeffrey", "von-neumann"):
        yield "base", lambda x: tangent.log_map(x, GOOD[0], metric)
        yield "point", lambda x: tangent.log_map(GOOD[0], x, metric)
        yield "base", lambda x: tangent.exp_map(x, STEP, metric)
        yield "x", lambda x: tangent.tangent_vectors(x, GOOD[0], metric)
        yield "base", lambda x: tangent.tangent_vectors(GOOD[0], x, metric)
    if metric not in ("logdet-zero", "jeffrey", "von-neumann", "wasserstein"):
        yield "start", lambda x: tangent.transport(STEP, x, GOOD[0], metric)
        yield "end", lambda x: tangent.transport(STEP, GOOD[0], x, metric)
    yield "x", matrix_functions.logm
    yield "x", lambda x: matrix_functions.powm(x, 2)


def set_operations(metric):
    yield "x", lambda x: functions.mean(x, metric)
    yield "x", lambda x: functions.mean(x, metric, weights=np.arange(len(x)) != 7)
    yield "x", lambda x: functions.pairwise_distances(x, metric=metric)
    yield "x", lambda x: functions.pairwise_distances(x, GOOD, metric)
    yield "y", lambda x: functions.pairwise_distances(GOOD, x, metric)


@pytest.fixture(params=["kernels", "LAPACK"])
def _backend(request, monkeypatch):
    assert load_kernels()
    if request.param == "LAPACK":
        monkeypatch.setattr(dispatch._state, "kernels", None)
        monkeypatch.setattr(dispatch, "_obtain", lambda saving: None)


@pytest.mark.filterwarnings("error")
@pytest.mark.usefixtures("_backend")
@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("dtype", [float, complex])
def test_what_is_not_positive_definite_is_refused_by_name(metric, dtype):
    for spectrum in SPECTRA.values():
        x = GOOD.astype(dtype)
        x[7] = with_spectra(np.random.default_rng(1), np.array([spectrum], float))[0]
        for name, operation in operations(metric):
            with pytest.raises(InputError, match=f"^{name} is not positive definite"):
                operation(x[7])
        for name, operation in (*operations(metric), *set_operations(metric)):
            with pytest.raises(InputError, match=rf"^{name}\[7\] is not positive definite"):
                operation(x)
