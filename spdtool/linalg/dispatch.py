"""When the compiled kernels run: on every stack that suits them, once they have been compiled.

Compiling takes longer than many whole jobs. So LAPACK runs meanwhile, and the time that kernels
would have saved is counted: a little starts the compiler in the background, and much waits for it.
"""

import threading
from typing import Any, NamedTuple

from spdtool.linalg.kernels import cache
from spdtool.linalg.kernels.stacks import Kernels
from spdtool.work.cores import allocated_cores, enforced_cores

_SMALL = 140
_FEWEST_COMPLEX = 5
_NOTICEABLE_SECONDS = 0.05
_COMPILE_SECONDS = 5.0


class Job(NamedTuple):
    saving: float
    """Seconds of one core that the kernel saves, per entry of a matrix."""
    largest: int
    """The size above which LAPACK is quicker, because a tile outgrows the cache."""
    fewest: tuple[int, int]
    """The counts of small and of large matrices below which too many lanes are idle."""
    least: int
    """The entries below which the call itself costs more than it saves."""
    takes_complex: bool = False
    """Whether it works on complex matrices too, as real ones of twice the size."""


EIGENVALUES = Job(20e-9, 400, (2, 4), 100, takes_complex=True)
EIGENVECTORS = Job(35e-9, 208, (1, 6), 9)
LOGARITHM = Job(35e-9, 400, (3, 4), 200, takes_complex=True)
INVERSE = Job(10e-9, 600, (1, 1), 16)
FACTOR = Job(3e-9, 600, (1, 1), 1200)
SYMMETRY = Job(1e-9, 600, (3, 4), 2000)


class _State:
    def __init__(self) -> None:
        self.kernels: Kernels | None = None
        self.looked = self.started = self.waited = False
        self.forgone = 0.0
        self.lock = threading.RLock()


_state = _State()


def kernels_for(job: Job, x: Any, count: int | None = None) -> Kernels | None:
    """The kernels if they should do this job on the stack `x`, or on `count` like it; else None."""
    size = x.shape[-1]
    entries = x.size if count is None else count * size**2
    if entries < max(job.least, job.fewest[size > _SMALL] * size**2) or size != x.shape[-2]:
        return None
    if x.dtype == float:
        fits = size <= job.largest
    else:
        is_enough = entries >= _FEWEST_COMPLEX * size**2
        fits = job.takes_complex and x.dtype == complex and size <= _SMALL and is_enough
    return (_state.kernels or _obtain(job.saving * entries)) if fits else None


def load_kernels() -> bool:
    """Compile the kernels now if this machine has not yet, and say whether they are available.

    Left alone, they compile once there is work for them. They are kept in `NUMBA_CACHE_DIR`, or
    else in the user's cache folder.
    """
    with _state.lock:
        if not (_state.kernels or _state.waited):
            _state.waited = True
            _state.kernels = cache.stored_kernels() or cache.compile_now()
    return _state.kernels is not None


def _obtain(saving: float) -> Kernels | None:
    if _state.waited:
        return None
    with _state.lock:
        if not (_state.kernels or _state.looked):
            _state.looked, _state.kernels = True, cache.stored_kernels()
        if _state.kernels:
            return _state.kernels
        _state.forgone += saving
        # A compiler in the background will get its turn, so only a much longer job waits for one.
        if _state.forgone > _COMPILE_SECONDS * allocated_cores() * (4 if _state.started else 1):
            load_kernels()
        elif _state.forgone > _NOTICEABLE_SECONDS and not _state.started and _has_whole_machine():
            _state.started = True
            cache.compile_when_idle(then=lambda: setattr(_state, "looked", False))
    return _state.kernels


def _has_whole_machine() -> bool:
    """Whether no further process could take a core that the batch system gave to another job."""
    return allocated_cores() == enforced_cores()
