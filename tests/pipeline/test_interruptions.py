import shutil
import subprocess
import time
from pathlib import Path

import numpy as np
from matplotlib.image import imread

from spdtool.io.npz import load
from tests.cohorts import SPDTOOL, assert_same_results


def assert_whole(folder, expected_folder):
    for path in Path(folder).rglob("*.npz"):
        load(path)
    for path in Path(folder).glob("*.tsv"):
        lines = (expected_folder / path.name).read_text().count("\n")
        assert path.read_text().count("\n") == lines


def test_a_run_killed_at_any_moment_can_be_finished(cli, study, undisturbed):
    def start():
        process = subprocess.Popen(
            [*SPDTOOL, "run", study], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
        )
        process.stderr.readline()  # the first stage has begun
        return process

    with start() as process:
        began = time.monotonic()
        process.communicate()
    for moment in np.random.default_rng(0).uniform(0, time.monotonic() - began, 20):
        shutil.rmtree("results")
        with start() as process:
            time.sleep(moment)
            process.kill()
        assert_whole("results", undisturbed)
        cli("run", study)
        assert_same_results("results", undisturbed)
        assert not list(Path("results").rglob("*.partial"))


def test_a_disk_that_takes_no_more_loses_nothing(cli, study, undisturbed):
    kibibytes = (undisturbed / "register.npz").stat().st_size // 1024 - 1
    limited = ["bash", "-c", f'ulimit -f {kibibytes}; exec "$@"', "-", *SPDTOOL, "run", study]
    done = subprocess.run(limited, capture_output=True, text=True)
    assert done.returncode == 1
    assert "register.npz: cannot be written" in done.stderr
    assert {path.name.split(".")[0] for path in Path("results").glob("*")} == {"", "covariances"}
    assert not list(Path("results").rglob("*.partial"))
    assert "covariances: reused" in cli("run", study).err
    assert_same_results("results", undisturbed)


def test_two_runs_in_one_folder_do_the_work_once(cli, study, undisturbed):
    command = [*SPDTOOL, "run", study]
    runs = [
        subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        for _ in range(2)
    ]
    logs = b"".join(run.communicate()[1] for run in runs)
    assert [run.returncode for run in runs] == [0, 0]
    assert logs.count(b"classify: running") == logs.count(b"classify: reused") == 1
    assert_same_results("results", undisturbed)


def test_figures_drawn_aside_are_those_drawn_in_turn(cli, root):
    for name, jobs in {"aside": "-1", "in-turn": "1"}.items():
        command = [*SPDTOOL, "run", root / "configs/demo.yaml", "--jobs", jobs, "-o", name]
        subprocess.run(command, check=True, capture_output=True)
    figures = sorted(path.name for path in Path("in-turn").glob("*.png"))
    assert len(figures) > 8
    assert figures == sorted(path.name for path in Path("aside").glob("*.png"))
    for name in figures:
        assert np.abs(imread(f"aside/{name}") - imread(f"in-turn/{name}")).mean() < 1e-4
    assert "running" not in cli("run", root / "configs/demo.yaml", "-o", "aside").err
    Path("aside/mds.png").unlink()
    assert "mds: running" in cli("run", root / "configs/demo.yaml", "-o", "aside").err
