from pathlib import Path

import numpy as np
import pytest

from spdtool.errors import InputError, SpdtoolWarning
from spdtool.io.cohort import load_cohort
from spdtool.io.finding.discovery import discover
from spdtool.io.finding.participants import join_table
from spdtool.io.finding.subjects import subject_column
from spdtool.options.reading import ReadingOptions

SERIES = ("--layout", "time-by-regions")


@pytest.fixture(autouse=True)
def _in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(*names):
    for seed, path in enumerate(map(Path, names)):
        path.parent.mkdir(parents=True, exist_ok=True)
        np.savetxt(path, np.random.default_rng(seed).standard_normal((20, 3)), delimiter=",")


def subjects(*patterns, **given):
    options = ReadingOptions(**given)
    sources, _ = join_table(discover(patterns, options), options)
    return [source.columns["subject"] for source in sources]


@pytest.mark.parametrize(
    "expected",
    [
        {"044/aal.csv": "044", "045/aal.csv": "045"},
        {"anna/rest.csv": "anna", "anna/task.csv": "anna", "bob/eyes_open.csv": "bob"},
        {"anna/ses-1/func/run_2.csv": "anna", "anna/ses-2/timeseries_cc200.csv": "anna"},
        {"rest/anna.csv": "anna", "rest/bob.csv": "bob", "task/anna.csv": "anna"},
        {"anna_rest.csv": "anna", "anna_task.csv": "anna", "rest_07.csv": "07"},
        {"CC110.csv": "CC110", "aal_044.csv": "044", "shen/rest.csv": "shen"},
        {"sub-01/x/y.csv": "sub-01", "sub-01/z/y.csv": "sub-01"},
        {"S001/monday/S001R01.csv": "S001", "S001/tuesday/S001R01.csv": "S001"},
    ],
)
def test_a_subject_is_the_same_alone_in_a_cohort_and_from_any_folder(expected, monkeypatch):
    files = {Path("data", name).absolute(): subject for name, subject in expected.items()}
    write(*files)
    assert subjects("data") == list(expected.values())
    for file, subject in files.items():
        assert subjects(str(file)) == [subject]
        monkeypatch.chdir(file.parent)
        assert subjects(file.name) == [subject]


def test_a_condition_in_the_pattern_is_no_part_of_the_subject():
    write("a/anna/lsd.csv", "a/anna/placebo.csv", "a/bob/lsd.csv", "b/cy_1.csv", "b/cy_2.csv")
    assert subjects("a/*/{condition}.csv") == ["anna", "anna", "bob"]
    assert subjects("a/bob/{condition}.csv") == ["bob"]
    assert subjects("b/*_{run}.csv") == ["cy", "cy"]


def test_one_name_in_two_folders_is_refused_and_each_cure_works():
    write("anna/x.csv", "bob/x.csv")
    with pytest.raises(InputError, match=r'"anna", .*"bob"(.|\n)*--subject'):
        subjects(".")
    assert subjects("{subject}/x.csv") == subjects(".", subject="{folder}") == ["anna", "bob"]
    assert subjects(".", subject="{folder}-{name}") == ["anna-x", "bob-x"]


def test_one_folder_does_not_become_two_subjects():
    write("anna/rest.csv", "anna/arithmetic.csv")
    with pytest.raises(InputError, match='whether "anna" is one subject'):
        subjects("anna")


@pytest.mark.parametrize("form", ["{}_{}.csv", "{}{}.csv", "{}-0{}/aal.csv"])
def test_numbered_visits_do_not_become_subjects(form):
    write(*(f"x/{form.format(name, visit)}" for name in ("anna", "bob", "cy") for visit in (1, 2)))
    with pytest.raises(InputError, match=r"whether anna\S*1, anna\S*2 are one subject"):
        subjects("x/**/*.csv")


def test_numbered_members_of_groups_are_subjects():
    write(*(f"x/{group}_{n}.csv" for group in ("mild", "severe", "control") for n in range(5)))
    assert len(set(subjects("x"))) == 15


def test_a_loop_is_refused_like_one_call(cli):
    write("anna/x.csv", "bob/x.csv", "anna/aal.csv", "bob/aal.csv")
    for name in ("anna/x", "bob/x"):
        cli("covariances", f"{name}.csv", *SERIES, "-o", f"{name}.npz")
    with pytest.raises(InputError, match="do not say whether"):
        load_cohort(["anna/x.npz", "bob/x.npz"])
    write("cy/aal.csv", "dee/aal.csv")
    for name in ("cy", "dee"):
        cli("covariances", f"{name}/aal.csv", *SERIES, "-o", f"{name}.npz")
    cohort = load_cohort(["cy.npz", "dee.npz"])
    assert cohort.subjects.tolist() == ["cy", "dee"]
    assert "Guessed the subjects (cy, dee) from the folder names" in cohort.meta.decisions[0]


def test_outputs_in_the_folder_are_not_recordings(cli):
    write("d/anna.csv", "d/bob.tsv")
    np.savez("d/bob.npz", own=[1])
    cli("covariances", "d", *SERIES, "-o", "d/fc.npz")
    assert Path("d/fc.tsv").exists()
    assert subjects("d", layout="time-by-regions") == ["anna", "bob"]


def test_the_plainest_name_is_the_subject_column():
    assert subject_column(["ID", "age", "Subj"]) == "Subj"
    assert subject_column(["participant_id", "subject"]) == "subject"
    assert subject_column(["patient", "subtype", "side"]) is None


def test_own_files_are_matched_by_subject_and_channel():
    diagonal = np.diag([1.0, 2.0]) * np.array([1, 2])[:, None, None]
    np.savez("a.npz", matrices=diagonal, subj=[1, 2], ch_names=["Fz", "Cz"])
    np.savez("b.npz", matrices=3 * diagonal, subject=["sub-01", "sub-02"], ch_names=["Cz", "Fz"])
    cohort = load_cohort(["a.npz", "b.npz"])
    assert cohort.subjects.tolist() == ["sub-01", "sub-02"] * 2
    fz = cohort.channel_names.tolist().index("Fz")
    assert cohort.matrices[:, fz, fz].tolist() == [1, 2, 6, 12]
    assert len(load_cohort("a.npz")) == 2


def test_own_files_without_subjects_or_in_matlab_order():
    for scale in (1, 3):
        np.savez(f"{scale}.npz", matrices=scale * np.array([np.eye(2), 2 * np.eye(2)]))
    with pytest.warns(SpdtoolWarning, match="each matrix counts as a subject"):
        load_cohort(["1.npz", "3.npz"])
    np.savez("turned.npz", matrices=np.ones((3, 3, 5)))
    with pytest.raises(InputError, match="moveaxis"):
        load_cohort("turned.npz")
