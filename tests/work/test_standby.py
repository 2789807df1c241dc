"""Helpers are forked only from a process with one thread, so each test starts its own."""

import os
import subprocess
import sys

import pytest

from spdtool.work.cores import enforced_cores

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or enforced_cores() < 2, reason="needs fork and two cores"
)

START = """
import os, signal, sys, threading, time
from functools import partial
from spdtool.work import core_budget, using_cores
from spdtool.work.standby import hand_over, standing_by

def state():
    return os.getpid() == MAIN, "colorsys" in sys.modules, core_budget()

MAIN = os.getpid()
"""


def run_python(code, **environment):
    """Capturing the output also waits for any helper that was left behind."""
    free = {name: value for name, value in os.environ.items() if name != "OMP_NUM_THREADS"}
    command = [sys.executable, "-c", START + code]
    return subprocess.run(
        command, capture_output=True, text=True, timeout=60, env=free | environment
    )


def test_helpers_have_the_module_and_one_core_and_are_waited_for():
    done = run_python("""
results = []
with standing_by("colorsys"):
    for _ in range(5):
        hand_over(partial(time.sleep, 0.02), results.append)
        hand_over(state, results.append)
print(results.count(None), results.count((False, True, 1)))
""")
    assert done.stdout == "5 5\n", done.stderr


@pytest.mark.parametrize(
    ("setting", "environment"),
    [
        ("context = using_cores(1); context.__enter__()", {}),
        ("", {"SLURM_CPUS_PER_TASK": "1"}),
        ("threading.Thread(target=time.sleep, args=[60], daemon=True).start()", {}),
    ],
)
def test_no_helper_beyond_the_budget_or_beside_other_threads(setting, environment):
    code = "\nwith standing_by('colorsys'): print(hand_over(state, list).result()[:2])"
    assert run_python(setting + code, **environment).stdout == "[True, False]\n"


@pytest.mark.parametrize(
    ("task", "then", "message"),
    [
        ("partial(divmod, 1, 0)", "str", "ZeroDivisionError"),
        ("list", "int", "TypeError"),
        ("partial(signal.raise_signal, 9)", "str", "a helper process was killed"),
    ],
)
def test_no_failure_goes_unnoticed(task, then, message):
    done = run_python(f"with standing_by('colorsys'): hand_over({task}, {then})")
    assert done.returncode == 1
    assert message in done.stderr


def test_helpers_end_with_a_caller_that_is_killed():
    done = run_python("""
with standing_by("colorsys"):
    print(hand_over(state, list).result()[0], flush=True)
    signal.raise_signal(9)
""")
    assert (done.returncode, done.stdout) == (-9, "False\n")
