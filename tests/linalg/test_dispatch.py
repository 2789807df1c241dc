"""When the kernels are compiled and loaded, and what happens if they cannot be."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from spdtool import linalg
from spdtool.linalg import dispatch
from spdtool.linalg.kernels import cache

JOB = dispatch.Job(saving=0.03 / 8, largest=1, fewest=(8, 8), least=1)
STACK = np.ones((8, 1, 1))
WORK = """
import sys, numpy as np, spdtool
from spdtool.linalg import dispatch
x = np.random.default_rng(0).standard_normal((30, 19, 50))
x = x @ x.mT
distances = spdtool.pairwise_distances(x)
assert np.isclose(distances[0, 1], spdtool.distance(x[0], x[1]))
"""


@pytest.fixture
def compiler(monkeypatch):
    """A new process on one core with an empty cache. The list notes each call of the compiler."""
    calls = []
    monkeypatch.setattr(dispatch, "_state", dispatch._State())
    monkeypatch.setattr(dispatch, "allocated_cores", lambda: 1)
    monkeypatch.setattr(dispatch, "enforced_cores", lambda: 1)
    monkeypatch.setattr(cache, "stored_kernels", lambda: None)
    monkeypatch.setattr(cache, "compile_now", lambda: calls.append("now") or "compiled")
    monkeypatch.setattr(cache, "compile_when_idle", lambda then: calls.append(then))
    return calls


@pytest.fixture
def cached(tmp_path, monkeypatch):
    """The file of compiled kernels, in a cache of its own."""
    assert linalg.load_kernels()
    original = cache.cache_file()
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    (tmp_path / "spdtool").mkdir()
    return Path(shutil.copy(original, cache.cache_file()))


def run_python(code, **environment):
    subprocess.run([sys.executable, "-c", code], check=True, env=os.environ | environment)


def test_some_work_starts_the_compiler_and_its_kernels_are_taken_up(compiler, monkeypatch):
    assert (dispatch.kernels_for(JOB, STACK), compiler) == (None, [])
    assert [dispatch.kernels_for(JOB, STACK) for _ in range(5)] == [None] * 5
    [finished] = compiler
    monkeypatch.setattr(cache, "stored_kernels", lambda: "stored")
    finished()
    assert dispatch.kernels_for(JOB, STACK) == "stored"
    for unsuited in (STACK[1:], np.ones((8, 2, 2)), STACK.astype(complex), STACK.astype("f4")):
        assert dispatch.kernels_for(JOB, unsuited) is None


def test_a_long_job_stops_waiting_for_the_background(compiler):
    offers = [dispatch.kernels_for(JOB, STACK) for _ in range(667)]
    assert (offers, compiler[1:]) == ([None] * 666 + ["compiled"], ["now"])


def test_a_batch_job_compiles_on_its_own_cores_once_that_repays_it(compiler, monkeypatch):
    monkeypatch.setattr(dispatch, "enforced_cores", lambda: 64)
    offers = [dispatch.kernels_for(JOB, STACK) for _ in range(167)]
    assert (offers, compiler) == ([None] * 166 + ["compiled"], ["now"])


def test_stored_kernels_serve_the_first_call_without_numba(cached):
    run_python(WORK + "assert dispatch._state.kernels and 'numba' not in sys.modules")


def test_a_small_first_job_neither_compiles_nor_loads_a_compiler(tmp_path):
    check = "assert not dispatch._state.started and 'llvmlite' not in sys.modules"
    run_python(WORK + check, NUMBA_CACHE_DIR=str(tmp_path))


@pytest.mark.parametrize("damage", [lambda b: b"", lambda b: b[:-99], lambda b: b[:99] + b[100:]])
def test_a_damaged_cache_is_not_run(cached, damage):
    cached.write_bytes(damage(cached.read_bytes()))
    assert cache.stored_kernels() is None


def test_the_background_compiler_mends_the_cache(cached, tmp_path):
    cached.write_bytes(b"damaged")
    (tmp_path / "numba.py").write_text("raise SystemExit('a file of the user was imported')")
    wait = (
        "import os, threading; from spdtool.linalg.kernels import cache; done = threading.Event()"
    )
    run_python(
        f"{wait}; os.chdir({str(tmp_path)!r}); cache.compile_when_idle(done.set); done.wait()"
    )
    assert cache.stored_kernels().eigvalsh(np.array([[2.0, 1], [1, 2]])) == pytest.approx([3, 1])


def test_kernels_compile_where_no_cache_can_be_written(tmp_path):
    (tmp_path / "file").touch()
    run_python("import spdtool; assert spdtool.load_kernels()", NUMBA_CACHE_DIR=f"{tmp_path}/file")


def test_work_goes_on_where_numba_cannot_compile(tmp_path):
    code = "import spdtool; assert not spdtool.load_kernels()" + WORK
    run_python(code, NUMBA_CACHE_DIR=str(tmp_path), NUMBA_DISABLE_JIT="1")
