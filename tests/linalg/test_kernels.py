"""The compiled kernels against LAPACK."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from spdtool import linalg
from spdtool.geometry import functions, tangent
from spdtool.linalg import dispatch
from tests.geometry.matrices import assert_close, positive, with_spectra

COUNT = 11  # a full tile and part of another
SIZES = [1, 2, 3, 6, 13, 32, 45]


@pytest.fixture(scope="module")
def kernels():
    assert linalg.load_kernels()
    return dispatch._state.kernels


def hard_matrices(rng, size):
    def spectra(values):
        return with_spectra(rng, np.broadcast_to(values, (COUNT, size)))

    grading = np.logspace(0, -12, size)
    ladder = np.eye(size, k=1) + np.eye(size, k=-1)
    wilkinson = np.diag(np.abs(np.arange(size) - size // 2)) + ladder
    special = [
        0 * ladder,
        np.eye(size),
        np.diag(grading[::-1]),
        np.ones((size, size)),
        ladder,
        wilkinson,
    ]
    yield from (
        spectra(rng.standard_normal((COUNT, size))),
        spectra(rng.integers(1, 3, (COUNT, size))),
        spectra(1 + 1e-14 * rng.random((COUNT, size))),
        spectra(np.arange(size) % 3 == 0),
        spectra(np.logspace(0, -15, size)),
        positive(rng, COUNT, size) * np.outer(grading, grading),
        positive(rng, COUNT, size) * np.outer(grading, grading)[::-1, ::-1],
        positive(rng, COUNT, size) * np.equal.outer(*2 * [np.arange(size) // 3]),
        np.array(special),
    )


@pytest.mark.parametrize("size", SIZES)
def test_eigendecomposition_of_hard_spectra_at_extreme_scales(kernels, size):
    rng = np.random.default_rng(size)
    for x in hard_matrices(rng, size):
        scales = rng.choice([1e-250, 1e-26, 1, 1e12, 1e250], (len(x), 1))
        expected = np.linalg.eigvalsh(x)[:, ::-1]
        allowed = 3e-14 * np.abs(expected).max(axis=1)
        values, vectors = kernels.eigh(x * scales[..., None])
        for found in (values, kernels.eigvalsh(x * scales[..., None])):
            assert (np.abs(found / scales - expected).max(axis=1) <= allowed).all()
        errors = x @ vectors - vectors * (values / scales)[:, None]
        assert (np.abs(errors).max(axis=(1, 2)) <= allowed).all()
        assert np.abs(vectors.mT @ vectors - np.eye(size)).max() < 3e-14


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("condition", [1, 1 + 1e-9, 3, 100, 5e5])
def test_logarithm_of_known_spectra(kernels, size, condition):
    rng = np.random.default_rng(size)
    logs = np.log(condition) * rng.choice([0, 0.3, 1], (COUNT, size))
    logs += np.log(rng.choice([1e-250, 1e-26, 1, 1e12, 1e250], (COUNT, 1)))
    x, expected = (
        with_spectra(np.random.default_rng(0), values) for values in (np.exp(logs), logs)
    )
    assert np.abs(kernels.logm(x) - expected).max() < 3e-12 + 2e-15 * condition


@pytest.mark.parametrize("smallest", [1e-9, 0, -1, np.nan])
def test_logarithm_declines_what_it_cannot_do_accurately(kernels, smallest):
    x = positive(np.random.default_rng(0), COUNT, 3)
    x[9] = np.diag([1, smallest, 1])
    assert kernels.logm(x) is None


@pytest.mark.parametrize("size", [*SIZES, 8, 9, 16, 17, 24, 121])
@pytest.mark.parametrize("scale", [1e-100, 1, 1e100])
@pytest.mark.parametrize("count", [2, COUNT])
def test_factors_and_their_products(kernels, size, scale, count):
    rng = np.random.default_rng(size)
    x = scale * positive(rng, count, size)
    factors = np.linalg.cholesky(x)
    whiteners = np.linalg.inv(factors)
    assert_close(kernels.cholesky(x)[1], factors, 1e-13)
    assert_close(kernels.inverse_factor(x)[1], whiteners, 1e-12)
    assert_close(kernels.inverse(x)[1], np.linalg.inv(x), 1e-12)
    rows, columns = rng.integers(count, size=(2, 21))
    expected = np.linalg.svdvals(whiteners[rows] @ factors[columns]) ** 2
    assert_close(kernels.paired_spectra(whiteners, rows, factors, columns), expected, 1e-12)


@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize("place", [(0, 0), (3, 1), (4, 4)])
def test_nan_is_refused_and_spoils_no_neighbour(kernels, value, place):
    x = positive(np.random.default_rng(0), 20, 5)
    x[2][place] = x[2].T[place] = value
    for result in (kernels.eigvalsh(x), kernels.factor_diagonal(x), kernels.inverse(x)[0]):
        assert list(np.flatnonzero(~np.isfinite(result).all(axis=1))) == [2]
    assert not kernels.is_symmetric(x, 1e-14)
    for function in (linalg.eigh, linalg.eigvalsh, linalg.logm):
        for stack in (x, x[2]):
            with pytest.raises(np.linalg.LinAlgError, match="not finite"):
                function(stack)


@pytest.mark.parametrize("spread", [1, 3.5])
def test_geometry_is_the_same_with_and_without_kernels(kernels, monkeypatch, spread):
    x = positive(np.random.default_rng(0), 24, 7, spread=spread)

    def results():
        centre = functions.mean(x)
        return centre, functions.pairwise_distances(x), tangent.tangent_vectors(x, centre)

    compiled = results()
    monkeypatch.setattr(dispatch._state, "kernels", None)
    monkeypatch.setattr(dispatch, "_obtain", lambda saving: None)
    for ours, plain in zip(compiled, results(), strict=True):
        assert_close(ours, plain, 1e-8)


@pytest.mark.parametrize("size", [*SIZES, 17, 24, 70])
@pytest.mark.parametrize("count", range(1, 6))
def test_a_few_matrices_that_share_the_lanes(kernels, size, count):
    for x in hard_matrices(np.random.default_rng(size), size):
        values, vectors = kernels.eigh(x[:count])
        allowed = 3e-14 * np.abs(x[:count]).sum(axis=(1, 2), keepdims=True)
        for found in (values, kernels.eigvalsh(x[:count])):
            assert (np.abs(found - np.linalg.eigvalsh(x[:count])[:, ::-1]) <= allowed[:, 0]).all()
        assert (np.abs(x[:count] @ vectors - vectors * values[:, None]) <= allowed).all()
        assert np.abs(vectors.mT @ vectors - np.eye(size)).max() < 3e-14


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("repeated", [False, True])
def test_complex_spectra_and_logarithms(kernels, size, repeated):
    rng = np.random.default_rng(size)
    logs = rng.integers(3, size=(COUNT, size)) if repeated else rng.normal(0, 2, (COUNT, size))
    unitary = np.linalg.qr(rng.standard_normal((COUNT, size, size, 2)) @ [1, 1j])[0]
    x, expected = ((unitary * v[:, None]) @ unitary.mT.conj() for v in (np.exp(logs), logs))
    assert_close(kernels.eigvalsh(x), np.sort(np.exp(logs))[:, ::-1], 1e-13)
    assert np.abs(kernels.logm(x) - expected).max() < 1e-10


@pytest.mark.parametrize("form", ["reversed", "transposed", "broadcast", "read-only"])
def test_any_memory_layout_gives_the_same_result(kernels, form):
    x = positive(np.random.default_rng(0), 2 * COUNT, 7)
    view = {
        "reversed": x[::-2, ::-1, ::-1],
        "transposed": np.asfortranarray(x),
        "broadcast": np.broadcast_to(x[0], (3, 4, 7, 7)),
        "read-only": np.frombuffer(b"?" + x.tobytes(), offset=1).reshape(x.shape),
    }[form]
    for function in (kernels.eigvalsh, kernels.logm, lambda x: kernels.inverse(x)[1]):
        assert np.array_equal(function(view), function(view.copy(order="C")))


@pytest.mark.parametrize("size", [5, 8, 19, 40])
def test_a_matrix_factorised_in_turn_is_as_accurate_as_lapack_after_any_other(kernels, size):
    rng = np.random.default_rng(size)
    grading = np.logspace(0, -12, size)
    graded = positive(rng, 1, size)[0] * np.outer(grading, grading)
    for x in (graded, graded[::-1, ::-1], with_spectra(rng, grading)):
        for spoilt in (np.full((size, size), np.nan), -np.eye(size), np.ones((size, size))):
            assert np.isnan(kernels.inverse(spoilt)[0][-1])
        factor, spread = kernels.cholesky(x)[1], np.sqrt(x.diagonal())
        assert np.abs((factor @ factor.T - x) / np.outer(spread, spread)).max() < 1e-14
        whitener = kernels.inverse_factor(x)[1]
        allowed = 1e-14 * np.abs(factor) @ np.abs(whitener)
        assert (np.abs(factor @ whitener - np.eye(size)) <= allowed).all()


@pytest.mark.parametrize("size", [17, 31, 32, 33, 70])
def test_one_matrix_with_its_columns_in_the_lanes(kernels, size):
    rng = np.random.default_rng(size)
    for x in np.concatenate([stack[:6] for stack in hard_matrices(rng, size)]):
        assert np.isnan(kernels.eigh(np.where(np.eye(size, k=-3), np.nan, x))[0]).all()
        scale, expected = rng.choice([1e-250, 1, 1e250]), np.linalg.eigvalsh(x)[::-1]
        values, vectors = kernels.eigh(x * scale)
        allowed = 3e-14 * np.abs(expected).max()
        assert np.abs(values / scale - expected).max() <= allowed
        assert np.abs(x @ vectors - vectors * (values / scale)).max() <= allowed
        assert np.abs(vectors.T @ vectors - np.eye(size)).max() < 3e-14


def test_threads_do_not_share_scratch(kernels):
    x = positive(np.random.default_rng(0), 400, 30)
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda matrix: kernels.eigh(matrix)[1], x))
    assert np.array_equal(found, [kernels.eigh(matrix)[1] for matrix in x])
