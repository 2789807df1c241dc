"""How work is spread and watched. Results never depend on any of it."""

from spdtool.work.progress import track
from spdtool.work.tasks import distribute
from spdtool.work.threads import core_budget, in_threads, one_blas_thread, share_out, using_cores

__all__ = [
    "core_budget",
    "distribute",
    "in_threads",
    "one_blas_thread",
    "share_out",
    "track",
    "using_cores",
]
