"""The laws of means, and that iterations either converge or say that they did not."""

import tracemalloc
from functools import partial

import numpy as np
import pytest
from hypothesis import given

from spdtool.errors import ConvergenceError
from spdtool.geometry import iteration, karcher, means
from spdtool.geometry.functions import (
    dispersion,
    distance,
    generalized_mean,
    geodesic,
    mean,
    median,
    power_mean,
)
from spdtool.geometry.metrics import METRICS
from spdtool.geometry.tangent import exp_map, tangent_vectors
from spdtool.linalg import load_kernels, powm, whiten
from spdtool.work import using_cores
from tests.geometry.matrices import assert_close, gaussian, kind, positive, samples, with_spectra

CENTRES = {name: partial(mean, metric=name) for name in METRICS} | {
    "median": median,
    "power": partial(power_mean, exponent=0.3),
    "negative power": partial(power_mean, exponent=-0.6),
    "generalized": partial(generalized_mean, exponent=0.3),
}
AFFINE = ["fisher", "logdet-zero", "jeffrey", "median", "power", "negative power"]


def residual(x, point):
    return np.linalg.norm(tangent_vectors(x, point).mean(axis=0))


@pytest.mark.parametrize("name", CENTRES)
@given(samples(5))
def test_order_zero_weights_and_duplicates(name, sample):
    (_, x), centre = sample, CENTRES[name]
    expected = centre(x[[3, 0, 2, 0, 1]])
    assert_close(centre(x, weights=[2, 1, 1, 1, 0]), expected, 1e-8)
    if name != "log-cholesky":  # its logarithms and its plain entries scale differently
        assert_close(centre(7e5 * x[[3, 0, 2, 0, 1]]), 7e5 * expected, 1e-8)


@pytest.mark.parametrize("name", CENTRES)
@pytest.mark.parametrize("count", [1, 3])
def test_centre_of_copies_is_the_matrix(name, count):
    x = positive(np.random.default_rng(0), 1, 4)
    assert_close(CENTRES[name](x.repeat(count, axis=0)), x[0])


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("dtype", [float, complex])
def test_mean_minimises_its_cost(metric, dtype):
    rng = np.random.default_rng(1)
    x, weights = positive(rng, 6, 3, dtype), rng.random(6)
    centre = mean(x, metric, weights)
    nearby = geodesic(centre, positive(rng, 40, 3, dtype), 1e-5)
    least = distance(x, centre, metric, squared=True) @ weights
    assert (distance(nearby[:, None], x, metric, squared=True) @ weights > least).all()


@pytest.mark.parametrize("name", AFFINE)
@given(samples(5))
def test_centres_commute_with_congruence(name, sample):
    rng, x = sample
    change = gaussian(rng, x.shape[1:], kind(x))
    expected = change @ CENTRES[name](x) @ change.conj().T
    assert_close(CENTRES[name](change @ x @ change.conj().T), expected, 1e-7)


@given(samples(4))
def test_power_means_solve_their_equation_and_rise(sample):
    _, x = sample
    exponents = [-1, -0.7, -1e-9, 0, 0.2, 0.9, 1]
    centres = np.array([power_mean(x, exponent) for exponent in exponents])
    for exponent, centre in zip(exponents, centres, strict=True):
        assert_close(powm(whiten(x, centre), exponent).mean(axis=0), np.eye(len(centre)))
    assert np.linalg.eigvalsh(np.diff(centres, axis=0)).min() > -1e-9 * np.abs(x).max()
    assert_close(centres[2], mean(x), 1e-7)
    assert_close(generalized_mean(x, 1e-12), mean(x, "log-euclidean"))
    assert_close(generalized_mean(x, 0), mean(x, "log-euclidean"))


@given(samples(4))
def test_karcher_and_log_euclidean_means_share_a_determinant(sample):
    _, x = sample
    first, second = mean(x), mean(x, "log-euclidean")
    assert np.linalg.slogdet(first)[1] == pytest.approx(np.linalg.slogdet(second)[1], abs=1e-9)
    assert np.trace(first).real <= np.trace(second).real * (1 + 1e-10)


def test_means_of_numbers_by_hand():
    x = np.reshape([1.0, 9.0], (2, 1, 1))
    assert_close(mean(x, "logdet-zero"), [[3]])
    for centre in (mean(x, "wasserstein"), power_mean(x, 0.5), generalized_mean(x, 0.5)):
        assert_close(centre, [[4]])
    assert_close(dispersion(x, "euclidean"), 32)
    assert_close(dispersion(x, "euclidean", [1, 3]), 32)
    assert_close(median(np.reshape([1.0, 2, 5, 6, 1000], (5, 1, 1))), [[5]])


@pytest.mark.parametrize("seed", range(40))
def test_karcher_residual_is_a_true_bound(seed):
    rng = np.random.default_rng(seed)
    dtype = (float, complex)[seed % 2]
    x = positive(rng, rng.integers(2, 12), rng.integers(2, 7), dtype, rng.uniform(0.05, 2))
    for tol in (1e-2, 1e-4, 1e-7):
        solution = karcher.karcher_mean(x, tol=tol, start=x[0])
        assert residual(x, solution.require("mean")) - 1e-12 <= solution.residual <= tol


def test_karcher_takes_few_steps_where_gradient_descent_diverges():
    x = positive(np.random.default_rng(0), 20, 10, spread=3)
    solution = karcher.karcher_mean(x)
    assert solution.n_iter <= 5
    assert residual(x, solution.point) < 1e-9


def test_hessian_is_the_derivative_of_the_mean_logarithm():
    rng = np.random.default_rng(0)
    x, weights = positive(rng, 5, 4, complex), np.full(5, 0.2)
    step = with_spectra(rng, 1e-6 * rng.standard_normal(4), complex)
    ahead, behind = (
        karcher.expand(whiten(x, exp_map(np.eye(4), sign * step)), np.eye(4)).mean_log(weights)
        for sign in (1, -1)
    )
    assert_close(karcher.expand(x, np.eye(4)).hessian(step, weights), (behind - ahead) / 2, 1e-7)


@pytest.mark.parametrize("name", CENTRES)
@pytest.mark.parametrize(
    ("count", "size", "spread"), [(2, 2, 4), (3, 5, 3), (20, 10, 3), (30, 2, 1)]
)
def test_iterations_converge_on_dispersed_samples(name, count, size, spread):
    x = positive(np.random.default_rng(size), count, size, spread=spread)
    assert distance(CENTRES[name](x), CENTRES[name](x[::-1])) < 1e-5


@pytest.mark.parametrize("name", AFFINE)
def test_channels_may_have_different_units(name):
    x = positive(np.random.default_rng(0), 9, 6)
    units = np.outer(*2 * [[1e-13, 1e-5, 1e-13, 1e-11, 1e-5, 1e-5]])
    assert_close(CENTRES[name](x * units) / units, CENTRES[name](x), 1e-8)


def test_median_balances_unit_pulls_and_resists_an_outlier():
    x = positive(np.random.default_rng(0), 9, 4, spread=0.2)
    x[0] *= 1e9
    vectors = tangent_vectors(x, median(x))
    assert np.linalg.norm((vectors / np.linalg.norm(vectors, axis=1)[:, None]).sum(axis=0)) < 1e-7
    assert distance(median(x)) < 0.5 < distance(mean(x))


def test_median_is_the_matrix_that_holds_half_the_weight():
    x = positive(np.random.default_rng(0), 4, 3)
    assert_close(median(x, [1, 3.001, 1, 1]), x[1])


def test_stacks_of_samples_give_a_centre_each():
    x = positive(np.random.default_rng(0), 12, 3).reshape(3, 4, 3, 3)
    assert_close(mean(x)[2], mean(x[2]))
    assert_close(dispersion(x)[1], dispersion(x[1]))


@pytest.mark.parametrize(
    "name", ["fisher", "logdet-zero", "wasserstein", "von-neumann", "median", "power"]
)
def test_running_out_of_iterations_raises(name, monkeypatch):
    monkeypatch.setattr(iteration, "_MAX_ITER", 1)
    monkeypatch.setattr(karcher, "_MAX_ITER", 1)
    monkeypatch.setattr(means, "_MAX_MEDIAN_ITER", 1)
    with pytest.raises(ConvergenceError, match="reached the iteration limit"):
        CENTRES[name](positive(np.random.default_rng(0), 5, 4, spread=2))


def test_a_tolerance_below_rounding_stalls_and_says_so():
    solution = karcher.karcher_mean(positive(np.random.default_rng(0), 5, 4), tol=1e-40)
    with pytest.raises(ConvergenceError, match="stalled"):
        solution.require("the mean")
    assert solution.residual < 1e-14


def test_karcher_mean_needs_one_extra_stack_and_ignores_the_number_of_cores():
    x = positive(np.random.default_rng(0), 100, 16).repeat(100, axis=0)
    load_kernels()  # or loading them may count towards the peak
    expected = mean(x)
    tracemalloc.start()
    with using_cores(1):
        centre = mean(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.4 * x.nbytes
    assert_close(centre, expected, 1e-12)
