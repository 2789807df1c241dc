"""One benchmark case, and how it is timed and checked."""

import threading
import time
import tracemalloc
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import psutil
from threadpoolctl import threadpool_limits

from spdtool.work import core_budget

_SECONDS_PER_SIDE = 0.3
_LONG_CALL = 2.0


def close(ours: Any, peer: Any, tolerance: float = 1e-6) -> bool:
    """Whether two arrays agree, relative to the size of the peer's."""
    return bool(np.linalg.norm(np.subtract(ours, peer)) <= tolerance * np.linalg.norm(peer))


@dataclass(frozen=True)
class Case:
    """`ours` and `peer` do the same work, and the peer should take `target` times as long."""

    name: str
    ours: Callable[[], Any]
    peer: Callable[[], Any] | None = None
    agree: Callable[[Any, Any], bool] = close
    target: float = 2.0
    flops: float | None = None
    """Arithmetic that the work needs, to compare with the rate of matrix products."""
    checks: Callable[[], Any] | None = None
    """The checks of the input that we make and the peer does not, in plain NumPy."""


@dataclass(frozen=True)
class Result:
    case: Case
    ours: float
    peer: float | None
    agrees: bool
    peak_bytes: int
    checks: float = 0.0

    @property
    def ratio(self) -> float | None:
        return None if self.peer is None else self.peer / self.ours

    @property
    def verdict(self) -> str:
        if self.ratio is None:
            return ""
        if not self.agrees:
            return "DISAGREES"
        if self.ratio >= self.case.target:
            return "met"
        with_checks = (self.peer + self.checks) / self.ours
        return f"missed; {with_checks:.1f}× if the peer checks" if self.checks else "missed"


def measure(case: Case) -> Result:
    """Time both sides, the peer at its better number of BLAS threads, and compare the answers."""
    peak = peak_memory(case.ours)  # also pays for imports
    ours, answer = best_time(case.ours)
    if case.peer is None:
        return Result(case, ours, None, True, peak)
    runs = []
    for threads in sorted({1, core_budget()}):
        with threadpool_limits(threads, "blas"):
            runs.append(best_time(case.peer))
    peer, expected = min(runs, key=lambda run: run[0])
    checks = best_time(case.checks)[0] if case.checks else 0.0
    return Result(case, ours, peer, bool(case.agree(answer, expected)), peak, checks)


def best_time(work: Callable[[], Any]) -> tuple[float, Any]:
    """The least wall time of at least two calls, or of one if it is long, and the last result."""
    times: list[float] = []
    while sum(times) < (_SECONDS_PER_SIDE if len(times) > 1 else _LONG_CALL):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def peak_memory(work: Callable[[], Any]) -> int:
    """The most bytes that `work` allocates at once here, plus those of the processes it starts."""
    this, done, sizes = psutil.Process(), threading.Event(), [0]
    earlier = set(this.children(recursive=True))

    def watch() -> None:
        while not done.wait(0.02):
            with suppress(psutil.Error):
                started = set(this.children(recursive=True)) - earlier
                sizes.append(sum(child.memory_info().rss for child in started))

    watcher = threading.Thread(target=watch)
    watcher.start()
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1] + max(sizes)
    finally:
        tracemalloc.stop()
        done.set()
        watcher.join()


def product_rate() -> float:
    """Floating-point operations a second in a large matrix product on all cores."""
    a = np.random.default_rng(0).standard_normal((1500, 1500))
    b = a.copy()
    return 2 * len(a) ** 3 / best_time(lambda: a @ b)[0]


def checks_of(*stacks: np.ndarray) -> Callable[[], Any]:
    """The quickest NumPy test that matrices are finite, symmetric and positive definite."""
    return lambda: [((x == x.mT).all(), np.isfinite(np.linalg.cholesky(x)).all()) for x in stacks]


def covariances(rng: np.random.Generator, count: int, size: int, spread: float = 0.6) -> np.ndarray:
    """A cohort like EEG: a common mixing with a 1/f spectrum, individual shapes and gains."""
    frame = np.linalg.qr(rng.standard_normal((size, size)))[0]
    mixing = frame * np.arange(1, size + 1) ** -0.6
    noise = rng.standard_normal((count, size, size)) * spread / np.sqrt(2 * size)
    logs, vectors = np.linalg.eigh(noise + noise.mT)
    factors = mixing @ (vectors * np.exp((logs + rng.normal(0, 0.2, (count, 1))) / 2)[:, None])
    return factors @ factors.mT
