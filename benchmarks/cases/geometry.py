"""Distances, means and tangent spaces, against pyRiemann."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from pyriemann.geometry import base as peer_base
from pyriemann.geometry import distance as peer_distance
from pyriemann.geometry import mean as peer_mean
from pyriemann.geometry import median as peer_median
from pyriemann.geometry import tangentspace as peer_tangent

from benchmarks.harness import Case, checks_of, close, covariances
from spdtool import linalg
from spdtool.geometry import functions, matrix_functions, tangent
from spdtool.geometry.procrustes import procrustes

# pyRiemann's names. Its iterations are asked for a residual of 1e-8, and ours reach 1e-10.
PEER_METRICS = {
    "euclidean": "euclid",
    "inverse-euclidean": "harmonic",
    "log-euclidean": "logeuclid",
    "cholesky": "chol",
    "log-cholesky": "logchol",
    "logdet-zero": "logdet",
    "jeffrey": "kullback_sym",
    "wasserstein": "wasserstein",
}
CONVERGED = {"tol": 1e-8, "maxiter": 500}


def cases(rng: np.random.Generator, data: Path | None) -> Iterator[Case]:
    sizes = [int(rng.integers(*limits)) for limits in ((8, 19), (19, 33), (64, 117), (150, 201))]
    for size in sizes:
        count = int(rng.uniform(0.8, 1.2) * (400 if size <= 32 else 12_000 / size))
        yield from fisher_cases(covariances(rng, count, size), "")
    if data:
        yield from fisher_cases(_eeg_windows(data), "EEG, ")
        yield from fisher_cases(fmri_subjects(data), "fMRI, ")
    for size in sizes[1:3]:
        yield from other_metric_cases(covariances(rng, 1_500_000 // size**2 + 100, size))
        yield from function_cases(covariances(rng, 4000 // size, size))
    for size in sizes[1:3]:
        yield from complex_cases(rng, covariances(rng, 6000 // size, size))
    for size in sizes[1:3]:
        yield from kernel_cases(covariances(rng, 4_000_000 // size**2, size))


def _label(x: np.ndarray) -> str:
    return f"n = {len(x)}, p = {x.shape[-1]}"


def fisher_cases(x: np.ndarray, source: str) -> Iterator[Case]:
    small = x.shape[-1] <= 32
    few, centre = x[: 120 if small else 5000 // x.shape[-1]], x.mean(axis=0)
    yield Case(
        f"Karcher mean, {source}{_label(x)}",
        partial(functions.mean, x),
        partial(peer_mean.mean_riemann, x),
        target=5 if small else 3,
    )
    yield Case(
        f"Pairwise Fisher distances, {source}{_label(few)}",
        partial(functions.pairwise_distances, few),
        partial(peer_distance.pairwise_distance, few),
        target=6 if small else 3,
        flops=len(few) * (len(few) - 1) * x.shape[-1] ** 3,
    )
    yield Case(
        f"Tangent vectors, {source}{_label(x)}",
        partial(tangent.tangent_vectors, x, centre),
        partial(peer_tangent.tangent_space, x, centre),
        target=4 if small else 2,
    )


def other_metric_cases(x: np.ndarray) -> Iterator[Case]:
    for metric, name in PEER_METRICS.items():
        iterates = metric in ("logdet-zero", "wasserstein")
        sample = x[: len(x) // 4] if iterates else x
        yield Case(
            f"Mean, {metric}, {_label(sample)}",
            partial(functions.mean, sample, metric),
            partial(peer_mean.gmean, sample, metric=name, **(CONVERGED if iterates else {})),
            checks=checks_of(sample),
        )
        few = x[:30] if name in ("chol", "logdet", "kullback_sym", "wasserstein") else x
        yield Case(
            f"Pairwise distances, {metric}, {_label(few)}",
            # pyRiemann's symmetrised divergence is the square of ours.
            partial(functions.pairwise_distances, few, metric=metric, squared=metric == "jeffrey"),
            partial(peer_distance.pairwise_distance, few, metric=name),
            checks=checks_of(few),
        )
    yield Case(f"Mean, von-neumann, {_label(x)}", partial(functions.mean, x, "von-neumann"))
    yield Case(
        f"Pairwise distances, von-neumann, {_label(x)}",
        partial(functions.pairwise_distances, x, metric="von-neumann"),
    )


def function_cases(x: np.ndarray) -> Iterator[Case]:
    centre = x.mean(axis=0)
    tangents = tangent.log_map(centre, x)
    vectors = tangent.tangent_vectors(x, centre)
    pairs = {
        "Power mean": (
            partial(functions.power_mean, x, 0.5),
            partial(peer_mean.mean_power, x, 0.5),
        ),
        "Generalized mean": (
            partial(functions.generalized_mean, x, 0.5),
            partial(peer_mean.mean_poweuclid, x, 0.5),
        ),
        "Median": (
            partial(functions.median, x),
            partial(peer_median.median_riemann, x, **CONVERGED),
        ),
        "Dispersion": (partial(functions.dispersion, x), None),
        "Retraction": (partial(tangent.retract, centre, tangents), None),
        "Transport of points": (partial(tangent.transport_points, x, centre, x[0]), None),
        "Procrustes": (partial(procrustes, centre, x), None),
        "Logarithm map": (
            partial(tangent.log_map, centre, x),
            partial(peer_tangent.log_map_riemann, x, centre, C12=True),
        ),
        "Exponential map": (
            partial(tangent.exp_map, centre, tangents),
            partial(peer_tangent.exp_map_riemann, tangents, centre, Cm12=True),
        ),
        "Matrices from tangent vectors": (
            partial(tangent.from_tangent_vectors, vectors, centre),
            partial(peer_tangent.untangent_space, vectors, centre),
        ),
        "Matrix logarithm": (partial(matrix_functions.logm, x), partial(peer_base.logm, x)),
        "Nearest positive definite": (
            partial(matrix_functions.nearest_positive_definite, x),
            partial(peer_base.nearest_sym_pos_def, x),
        ),
    }
    for name, (ours, peer) in pairs.items():
        yield Case(f"{name}, {_label(x)}", ours, peer)


def complex_cases(rng: np.random.Generator, x: np.ndarray) -> Iterator[Case]:
    """Cross-spectra, for which the general goal of twice the peer holds."""
    phases = np.exp(1j * rng.random(x.shape[:2]))
    for case in fisher_cases(x * phases[:, :, None] * phases[:, None].conj(), "complex, "):
        agree = _same_coordinates if "Tangent" in case.name else close
        yield replace(case, agree=agree, target=2, flops=None)


def _same_coordinates(ours: np.ndarray, peer: np.ndarray) -> bool:
    """pyRiemann's are complex. Ours are the real parts, then the imaginary ones that are not 0."""
    return close(ours, np.hstack([peer.real, peer.imag[:, np.abs(peer.imag).max(axis=0) > 1e-9]]))


def kernel_cases(x: np.ndarray) -> Iterator[Case]:
    """Against NumPy, with the textbook operation counts (Golub and Van Loan)."""
    cubes = len(x) * x.shape[-1] ** 3
    yield Case(
        f"Eigenvalues, {_label(x)}",
        partial(linalg.eigvalsh, x),
        lambda: np.linalg.eigvalsh(x)[:, ::-1],
        flops=4 / 3 * cubes,
    )
    yield Case(
        f"Eigenvectors, {_label(x)}",
        partial(linalg.eigh, x),
        partial(np.linalg.eigh, x),
        lambda ours, peer: close(np.abs(ours[1]), np.abs(peer[1][..., ::-1])),
        flops=9 * cubes,
    )
    yield Case(
        f"Inverse, {_label(x)}", partial(linalg.inverse, x), partial(np.linalg.inv, x), flops=cubes
    )


def _shrunk(x: np.ndarray) -> np.ndarray:
    size = x.shape[-1]
    return x + 0.01 * np.trace(x, axis1=1, axis2=2)[:, None, None] / size * np.eye(size)


def _eeg_windows(data: Path) -> np.ndarray:
    import mne

    windows = []
    for path in sorted((data / "eegmat").glob("*_2.edf")):
        signals = 1e6 * mne.io.read_raw_edf(path, verbose="error").get_data()[:19]
        windows += map(np.cov, np.split(signals[:, :28_000], 14, axis=1))
    return _shrunk(np.array(windows))


def fmri_subjects(data: Path) -> np.ndarray:
    paths = sorted((data / "cni_adhd").glob("Training/*/*aal*.csv"))[:60]
    return _shrunk(np.array([np.corrcoef(np.loadtxt(path, delimiter=",")) for path in paths]))
