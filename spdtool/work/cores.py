"""How many cores this process may use."""

import math
import os
from contextlib import suppress
from functools import cache

# What Slurm, Grid Engine, PBS, LSF and OpenMP users grant to one job.
_ALLOCATIONS = ("SLURM_CPUS_PER_TASK", "NSLOTS", "NCPUS", "LSB_DJOB_NUMPROC", "OMP_NUM_THREADS")
# A container's time quota and its period, in versions 2 and 1 of control groups.
_QUOTAS = (("cpu.max",), ("cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"))
_CONTROL_GROUP = "/sys/fs/cgroup"


@cache
def allocated_cores() -> int:
    """The cores that the affinity mask, the container and the batch system allow."""
    granted = (os.environ.get(name, "") for name in _ALLOCATIONS)
    return max(1, min([enforced_cores(), *(int(count) for count in granted if count.isdigit())]))


@cache
def enforced_cores() -> int:
    """The cores that the operating system allows. Asking joblib would add 50 ms to each command."""
    cores = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    for names in _QUOTAS:
        with suppress(OSError, ValueError):  # no such control group, or a quota of "max"
            quota, period = map(int, " ".join(map(_setting, names)).split())
            if quota > 0:
                cores = min(cores, math.ceil(quota / period))
    return cores


def _setting(name: str) -> str:
    with open(f"{_CONTROL_GROUP}/{name}") as file:  # noqa: PTH123
        return file.read()
