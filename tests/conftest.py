import json
import os
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

from spdtool.linalg import load_kernels

ROOT = Path(__file__).parent.parent

settings.register_profile(
    "quick",
    derandomize=True,
    max_examples=15,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def _kernels():
    """Compile first, so that kernels do not arrive between two results that a test compares."""
    load_kernels()


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def reference():
    """Results computed to 50 digits by `reference/make_reference_values.py`."""
    return json.loads((ROOT / "tests/reference/reference_values.json").read_text())


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("SPDTOOL_TEST_DATA")
    if not folder:
        pytest.skip("needs public recordings: set SPDTOOL_TEST_DATA to their folder")
    return Path(folder).resolve()


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Run `spdtool ARGS` in this process, inside an empty folder, and check its exit code."""
    from spdtool.cli.main import run

    monkeypatch.chdir(tmp_path)

    def call(*args, code=0):
        capsys.readouterr()
        outcome = Outcome(run([str(arg) for arg in args]), *capsys.readouterr())
        assert outcome.code == code, outcome.err
        return outcome

    return call
