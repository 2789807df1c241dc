import os
import threading
import time

import pytest
from threadpoolctl import threadpool_info

from spdtool.work import core_budget, distribute, in_threads, share_out, tasks, threads, using_cores
from spdtool.work.cores import enforced_cores
from spdtool.work.progress import watched_by


@pytest.fixture
def cores(monkeypatch):
    """Set the batch system's allocation."""

    def allocate(count):
        monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
        monkeypatch.setenv("SLURM_CPUS_PER_TASK", str(count))
        threads.allocated_cores.cache_clear()

    yield allocate
    threads.allocated_cores.cache_clear()


def worker_state(item):
    import numpy  # noqa: F401

    time.sleep(0.01)
    blas = {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}
    return item, core_budget(), blas, os.getpid()


def test_an_allocation_caps_even_what_the_user_asks_for(cores):
    cores(1)
    with using_cores(64):
        assert set(in_threads(lambda _: threading.get_ident(), range(8))) == {threading.get_ident()}


def test_threads_keep_order_and_one_core_each(cores):
    cores(2)
    states = list(in_threads(worker_state, range(6)))
    assert [state[:3] for state in states] == [(item, 1, {1}) for item in range(6)]


@pytest.mark.skipif(os.cpu_count() == 1, reason="needs two cores")
def test_long_jobs_move_to_processes_with_one_core_each(cores, monkeypatch):
    cores(2)
    monkeypatch.setattr(tasks, "_PROCESS_START_SECONDS", 0)
    states = list(distribute(worker_state, range(6), "Working", processes=True))
    assert [state[:3] for state in states[2:]] == [(item, 1, {1}) for item in range(2, 6)]
    assert os.getpid() not in {state[3] for state in states[2:]}


def test_a_watcher_sees_each_loop():
    seen = []
    with watched_by(lambda steps, *loop: seen.append(loop) or steps):
        assert list(distribute(abs, [-1, -2, -3], "Folds")) == [1, 2, 3]
    assert seen == [("Folds", 3)]


def test_shared_work_keeps_order_and_one_core_each_and_restores_blas(cores):
    cores(2)
    before = worker_state(0)
    assert [state[:3] for state in share_out(worker_state, range(6))] == [
        (item, 1, {1}) for item in range(6)
    ]
    assert worker_state(0) == before


@pytest.mark.parametrize("failing", range(4))
def test_a_failure_in_shared_work_is_raised_once_all_have_stopped(cores, failing):
    cores(2)
    running = set()

    def work(item):
        running.add(item)
        time.sleep(0.002 if item == failing else 0.01)
        running.remove(item)
        return 1 / (item - failing)

    with pytest.raises(ZeroDivisionError):
        share_out(work, range(50))
    assert not running


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, 8),
        ({"cpu.max": "max 100000\n"}, 8),
        ({"cpu.max": "250000 100000\n"}, 3),
        ({"cpu.max": "1600000 100000\n"}, 8),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 8),
        ({"cpu/cpu.cfs_quota_us": "50000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 1),
    ],
)
def test_a_containers_quota_caps_the_cores(tmp_path, monkeypatch, files, expected):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setattr("spdtool.work.cores._CONTROL_GROUP", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8), raising=False)
    assert enforced_cores.__wrapped__() == expected
