"""One recording: what is filtered, cut and estimated."""

import numpy as np
import pytest
from pydantic import ValidationError
from scipy.signal import hilbert
from sklearn.covariance import ledoit_wolf

from spdtool.errors import InputError
from spdtool.options.covariances import CovariancesOptions
from spdtool.report.drawing import draw
from tests.eeg_files import (
    RATE,
    assert_close,
    covariances,
    make_raw,
    microvolts,
    mne_filtered,
    save,
    write_edf,
    write_fif,
)

DATA = microvolts(30)
FILTERED = mne_filtered(DATA * 1e-6)
TIMES = np.arange(DATA.shape[1]) / RATE


@pytest.fixture
def fif(tmp_path):
    return lambda data=DATA, **keywords: write_fif(tmp_path / "a.fif", data, **keywords)


def between(start, stop, series=FILTERED):
    return np.cov(series[:, round(start * RATE) : round(stop * RATE)])


def test_the_default_is_mnes_band_pass_and_the_sample_covariance(fif):
    result = covariances(fif())
    assert_close(result.matrices[0], np.cov(FILTERED))
    assert result.n_samples.tolist() == [30 * RATE]
    assert result.meta.details["sfreq"] == RATE
    assert result.meta.details["filter"]["bands"] == {"": [3, 40]}
    assert_close(covariances(fif(), filter=False).matrices[0], np.cov(DATA * 1e-6))


def test_windows_overlap_and_duration(fif):
    result = covariances(fif(), window=4, overlap=0.5, duration=9, estimator="lwf")
    truth = [ledoit_wolf(FILTERED[:, at * RATE : (at + 4) * RATE].T)[0] for at in (0, 2, 4)]
    assert_close(result.matrices, np.array(truth))
    assert result.obs["window"].tolist() == [1, 2, 3]
    with pytest.raises(InputError, match="has 30 s to use, where 31 s"):
        covariances(fif(), duration=31)


@pytest.mark.parametrize("options", [{}, {"window": 2}, {"reference": "average", "notch": [50]}])
def test_values_inside_a_bad_span_change_nothing(fif, options):
    marks = [(10, 2, "BAD_move")]
    clean = covariances(fif(marks=marks), **options)
    for junk in (5000, np.nan, 0):
        spoilt = DATA.copy()
        spoilt[:, 10 * RATE : 12 * RATE] = junk
        result = covariances(fif(spoilt, marks=marks), **options)
        assert np.array_equal(result.matrices, clean.matrices)
        assert result.meta.decisions == clean.meta.decisions


def test_stretches_lose_half_a_filter_beside_a_gap(fif):
    result = covariances(fif(marks=[(10, 2, "bad")]))
    kept = np.r_[: 10 * RATE - 106, 12 * RATE + 106 : 30 * RATE]
    assert_close(result.matrices[0], np.cov(FILTERED[:, kept]))


@pytest.mark.parametrize("label", ["boundary", "EDGE boundary", "New Segment/", "BAD_ACQ_SKIP"])
def test_no_filter_or_window_spans_a_break(fif, label):
    stepped = DATA + 5000 * (TIMES >= 15)
    result = covariances(fif(stepped, marks=[(15, 0, label)]), window=2)
    starts = [*range(0, 14, 2), *(15 + 106 / RATE + np.arange(0, 14, 2))]
    assert_close(result.matrices, np.array([between(at, at + 2) for at in starts]))


def test_one_nan_is_a_gap_and_a_missing_channel_is_dropped(fif):
    holed = DATA.copy()
    holed[1, 1000], holed[5, 100:] = np.nan, np.nan
    result = covariances(fif(holed))
    kept = np.r_[: 1000 - 106, 1001 + 106 : 30 * RATE]
    assert_close(result.matrices[0], np.cov(FILTERED[:5, kept]))
    with pytest.raises(InputError, match="no usable samples"):
        covariances(fif(DATA * np.nan))


def test_flat_padding_and_flat_channels_are_dropped(tmp_path):
    padded = np.hstack([DATA, np.zeros((6, 2 * RATE))])
    padded[2, : DATA.shape[1]] = 7
    result = covariances(write_edf(tmp_path / "a.edf", padded))
    assert_close(result.matrices[0], np.cov(np.delete(FILTERED, 2, axis=0)))
    assert result.meta.details["quality"]["dropped"] == ["C3 (flat)"]


def test_stretches_too_short_to_filter_are_counted(fif):
    result = covariances(fif(marks=[(10, 1, "bad"), (12, 1, "bad")]))
    assert "Dropped stretches too short to filter: 1." in result.meta.decisions
    with pytest.raises(InputError, match="lasts 30 s, too short for a filter of 33 s"):
        covariances(fif(), band=(0.1, 40))


def test_events_with_an_epoch_or_their_own_duration(fif):
    marks = [(2, 4, "Stimulus/S  1"), (8, 6, "T2"), (16, 3, "t2"), (17, 1, "bad"), (29, 1, "T2")]
    path = fif(marks=marks)
    result = covariances(path, events="S1=left,T2", epoch=(0.5, 2.5), equal_length=True)
    assert result.obs["event"].tolist() == ["left", "T2"]
    assert_close(result.matrices, np.array([between(2.5, 4.5), between(8.5, 10.5)]))
    assert "Dropped events near a gap or an end: 2." in result.meta.decisions
    own = covariances(path, events="Stimulus,T2")
    assert_close(own.matrices, np.array([between(2, 6), between(8, 14), between(29, 30)]))
    assert set(covariances(path, events="Stimulus,T2", equal_length=True).n_samples) == {RATE}
    assert covariances(path, events="Stimulus,T2", window=2).obs["epoch"].tolist() == [
        1,
        1,
        2,
        2,
        2,
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"events": "go,og", "epoch": (0, 1)}, 'event "og"'),
        ({"events": "go=move,og=move", "epoch": (0, 1)}, 'event "og"'),
        ({"events": "stop"}, "(?s)none of the events stop.*it has go"),
        ({"events": "go"}, "--epoch"),
        ({"epoch": (0, 1)}, "--events"),
        ({"window": 40}, "nothing is left"),
        ({"band": (3, 64)}, "under 64 Hz"),
        ({"exclude": "C5"}, 'no channel "C5"'),
        ({"channels": "Cz,C5"}, 'no channel "C5"'),
        ({"reference": "M1"}, 'no channel "M1"'),
        ({"confounds": "motion"}, "are for fMRI"),
        ({"volumes": 9}, "--duration"),
    ],
)
def test_options_that_do_not_fit_the_recording(fif, options, message):
    with pytest.raises(InputError, match=message):
        covariances(fif(marks=[(2, 0, "go")]), **options)


@pytest.mark.parametrize(
    "options",
    [
        {"band": (40, 3)},
        {"bands": "mu=12-8"},
        {"bands": "alhpa"},
        {"bands": "a=1-2,a=3-4"},
        {"band": (3, 40), "bands": "alpha"},
        {"epoch": (1, 1)},
        {"overlap": 0.5},
        {"shrink_by": 0.2},
    ],
)
def test_options_that_fit_no_recording(options):
    with pytest.raises(ValidationError):
        CovariancesOptions(**options)


def test_named_bands_equal_separate_calls(fif):
    for bands in ("alpha,low=4-8", {"alpha": ["8", "13"], "low": "4-8"}):
        result = covariances(fif(), bands=bands, window=15)
        assert result.obs["band"].tolist() == ["alpha", "alpha", "low", "low"]
        assert_close(result.matrices[3], between(15, 30, mne_filtered(DATA * 1e-6, 4, 8)))


def test_the_cross_spectrum_holds_phase(fif):
    data = DATA.copy()
    data[:2] += 200 * np.cos(2 * np.pi * 10 * TIMES - [[0], [np.pi / 3]])
    (matrix,) = covariances(fif(data), band=(8, 13), estimator="cross-spectrum").matrices
    assert np.angle(matrix[0, 1]) == pytest.approx(np.pi / 3, abs=0.02)
    assert_close(matrix, np.cov(hilbert(mne_filtered(data * 1e-6, 8, 13))) / 2, 0.01)


def test_a_notch_removes_line_noise(fif):
    hum = 100 * np.sin(2 * np.pi * 50 * TIMES)
    clean = covariances(fif(), band=(3, 60), notch="50").matrices
    assert_close(covariances(fif(DATA + hum), band=(3, 60), notch="50").matrices, clean, 0.1)
    assert covariances(fif(DATA + hum), band=(3, 60)).matrices.max() > 10 * clean.max()


def test_references(fif):
    average = covariances(fif(), reference="average")
    assert_close(average.matrices[0], np.cov(FILTERED - FILTERED.mean(axis=0)))
    linked = covariances(fif(), reference="C4,O1", exclude="C4,O1")
    assert_close(linked.matrices[0], np.cov(FILTERED[:4] - FILTERED[4:].mean(axis=0)))
    assert covariances(fif(), reference="cz").meta.details["quality"]["dropped"] == [
        "Cz (the reference)"
    ]


def test_rank_is_judged_by_the_precision_of_the_file(tmp_path):
    centred = DATA - DATA.mean(axis=0)
    paths = [
        write_edf(tmp_path / "a.edf", centred, limit=100),
        save(make_raw(centred), tmp_path / "b.fif", "single"),
        write_fif(tmp_path / "c.fif", centred),
    ]
    quality = covariances(*paths).meta.details["quality"]
    assert quality["rank"] == [5, 5, 5]
    assert quality["condition_number"][0] > 1e6


@pytest.mark.parametrize("rule", [{"reject_amplitude": 300}, {"reject_distance": 4}])
def test_artefact_windows_are_rejected(fif, rule):
    data = DATA + 400 * np.sin(2 * np.pi * 20 * TIMES) * np.exp(-(((TIMES - 10.5) / 0.1) ** 2))
    result = covariances(fif(data), window=1, **rule)
    kept = [second for second in range(30) if second != 10]
    assert_close(result.matrices, np.array([between(at, at + 1) for at in kept]), 0.01)
    assert covariances(fif(data), **rule).n_samples.tolist() == [29 * RATE]


def test_correlations_are_not_taken_for_volts(fif):
    assert not covariances(fif(), estimator="correlation").tables()["quality"]["notes"][0]


def test_the_figure_shows_correlations_and_each_spectrum(fif):
    result = covariances(fif(), bands="alpha,beta")
    left, right, _ = draw(result)["overview"].axes
    assert_close(left.images[0].get_array(), np.corrcoef(mne_filtered(DATA, 8, 13)))
    for lines, matrix in zip(right.collections, result.matrices, strict=True):
        shares = np.linalg.eigvalsh(matrix)[::-1] / np.trace(matrix)
        assert_close(10 ** lines.get_segments()[0][:, 1], shares)


def test_flags_that_would_do_nothing_are_pointed_out(fif):
    assert "used the file's 128 Hz" in covariances(fif(), sfreq=256).meta.decisions[-1]
    with pytest.raises(InputError, match='no channel "Fp9"'):
        covariances(fif(), rename="Fp9=Oz")
    with pytest.raises(InputError, match="names its own channels"):
        covariances(fif(), channel_names="a,b,c,d,e,f")


def test_a_request_that_pools_labels_says_so(fif):
    result = covariances(fif(marks=[(2, 2, "open/1"), (8, 2, "closed/1")]), events="1")
    assert 'Counted the events closed/1, open/1 all as "1".' in result.meta.decisions
