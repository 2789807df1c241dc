"""When the compiled kernels run: on every stack that suits them, once they have been compiled.

Compiling takes longer than many whole jobs. So LAPACK runs meanwhile, and the time that kernels
would have saved is counted: a little starts the compiler in the background, and much waits for it.
"""

import threading
from typing import Any, NamedTuple

from spdtool.linalg.kernels import cache
from spdtool.linalg.kernels.stacks import Kernels
from spdtool.work.cores import allocated_cores, enforced_cores

_NOTICEABLE_SECONDS = 0.05
_COMPILE_SECONDS = 5.0


class Job(NamedTuple):
    saving: float
    """Seconds of one core that the kernel saves, per entry of a matrix."""
    largest: int
    """The size above which LAPACK is quicker, because a tile outgrows the cache."""
    fewest: int
    """The count below which LAPACK is quicker, because lanes are idle."""


EIGENVALUES = Job(20e-9, 400, 4)
EIGENVECTORS = Job(35e-9, 208, 6)
LOGARITHM = Job(35e-9, 400, 4)
INVERSE = Job(10e-9, 300, 4)
FACTOR = Job(1e-9, 200, 3)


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
    if x.ndim < 3 or x.dtype != float or not 0 < size == x.shape[-2] <= job.largest:
        return None
    count = x.size // size**2 if count is None else count
    if count < job.fewest:
        return None
    return _state.kernels or _obtain(job.saving * count * size**2)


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
        if _state.forgone > _COMPILE_SECONDS * allocated_cores():
            load_kernels()
        elif _state.forgone > _NOTICEABLE_SECONDS and not _state.started:
            _state.started = True
            if allocated_cores() == enforced_cores():  # or it could take another job's core
                cache.compile_when_idle(then=lambda: setattr(_state, "looked", False))
    return _state.kernels
