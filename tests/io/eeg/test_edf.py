import subprocess
import sys

import edfio
import mne
import numpy as np
import pytest

from spdtool.errors import InputError
from tests.eeg_files import NAMES, RATE, assert_close, covariances, microvolts, read, write_edf

DATA = microvolts()


def patched(path, at, text):
    content = bytearray(path.read_bytes())
    content[at : at + len(text)] = text
    path.write_bytes(content)
    return path


def test_other_organs_are_not_eeg(tmp_path):
    labels = ["EEG FP1-REF", "ECG", "Fc5.", "EEG EKG1-REF", "SpO2", "EEG A2-A1"]
    recording = read(write_edf(tmp_path / "a.EDF", DATA, labels))
    assert recording.channels == ("Fp1", "FC5", "A2-A1")
    assert recording.dropped == {"ECG": "ecg", "EKG1": "ecg", "SpO2": "auxiliary"}
    assert "A2-A1, though not on the scalp" in covariances(tmp_path / "a.EDF").meta.decisions[-1]
    assert_close(recording.data, DATA[[0, 2, 5]] * 1e-6)
    assert read(tmp_path / "a.EDF", channels="ecg,f*").channels == ("Fp1", "ECG", "FC5")


@pytest.mark.parametrize(
    ("unit", "per_microvolt"), [("uv", 1), ("UV", 1), ("µV", 1), ("nV", 1000), ("mV", 1e-3)]
)
def test_units_give_the_same_volts(tmp_path, unit, per_microvolt):
    limit = {1: 3276.7, 1000: 3276700, 1e-3: 3.2767}[per_microvolt]
    path = write_edf(tmp_path / "a.edf", DATA * per_microvolt, units=unit, limit=limit)
    assert_close(read(path).data, DATA * 1e-6)


def test_a_blank_or_wrong_unit_is_caught_across_files(tmp_path):
    for seed, unit in enumerate(["uV", "uV", ""]):
        blank = write_edf(tmp_path / f"{seed}.edf", microvolts(seed=seed), units=unit)
    with pytest.raises(InputError, match=r"(?s)2\.edf: .*another unit.*--unit"):
        covariances(tmp_path)
    truth = covariances(write_edf(tmp_path / "x" / "a.edf", microvolts(seed=2))).matrices[0]
    assert_close(covariances(tmp_path / "*.edf", unit="µV").matrices[2], truth)
    assert_close(covariances(blank, scale=1e-6).matrices[0], truth)
    wrong = write_edf(tmp_path / "x" / "b.edf", DATA, units="V")
    assert "--scale" in covariances(wrong).meta.decisions[-1]


def test_mixed_rates_are_never_resampled(tmp_path):
    fast, slow = microvolts(rate=4 * RATE)[:2], microvolts(rate=RATE // 2)[0]
    code = np.zeros(20 * 8)
    code[16:20] = 7
    signals = [*DATA[:3], *fast, slow, code]
    labels = [*NAMES[:3], "EMG", "Pz", "Oz", "Trigger"]
    recording = read(write_edf(tmp_path / "a.edf", signals, labels))
    assert recording.sfreq == RATE
    assert_close(recording.data, DATA[:3] * 1e-6)
    assert recording.dropped["Pz"] == "sampled at 512 Hz"
    assert recording.events == (("7", 2, 0.5),)


def test_discontinuous_records_are_split_and_events_follow_them(tmp_path):
    clock = [*range(10), *range(100, 110)]
    path = write_edf(tmp_path / "a.edf", DATA, clock=clock, annotations=[(103, 2, b"late")])
    recording = read(path)
    assert recording.breaks == (10 * RATE,)
    assert recording.events == (("late", 13, 2),)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_annotation_text_in_either_encoding(tmp_path, encoding):
    notes = [(1, 0, "yeux fermés".encode(encoding)), (2, 0, "öffnen".encode(encoding))]
    recording = read(write_edf(tmp_path / "a.edf", DATA, annotations=notes))
    assert [event.label for event in recording.events] == ["yeux fermés", "öffnen"]


def test_reader_warnings_reach_the_quality_table(tmp_path):
    path = write_edf(tmp_path / "a.edf", DATA, ["Fz", "Fz", *NAMES[2:]])
    path.write_bytes(path.read_bytes()[:-5000])
    quality = covariances(path).meta.details["quality"]
    assert quality["seconds"] == [16]
    assert "does not match the file size" in quality["notes"][0]
    assert "not unique" in quality["notes"][0]


def test_labels_that_name_one_channel_are_refused(tmp_path):
    path = write_edf(tmp_path / "a.edf", DATA, ["EEG Fz-REF", *NAMES[1:]])
    with pytest.raises(InputError, match="EEG Fz-REF, Fz name one channel"):
        read(path)
    assert read(path, rename="EEG Fz-REF=Fpz").channels[:2] == ("Fpz", "Fz")


@pytest.mark.parametrize(
    ("at", "text", "message"),
    [
        (236, b"99999999", "declares"),
        (256 + 7 * 216, b"99999999", "declares"),
        (184, b"512     ", "not that of an EDF"),
        (252, b"9999", "not that of an EDF"),
        (244, b"-1      ", "no valid rate"),
        (244, b"1e308   ", "no valid rate"),
        (244, b"1e-9    ", "too short for a filter"),
        (0, b"\xffBIOSEMI", "BDF under the name"),
    ],
)
def test_false_headers(tmp_path, at, text, message):
    with pytest.raises(InputError, match=message):
        covariances(patched(write_edf(tmp_path / "a.edf", DATA), at, text))


def test_a_hypnogram_holds_no_signals(tmp_path):
    with pytest.raises(InputError, match="no signals"):
        read(write_edf(tmp_path / "a.edf", [], [], seconds=3))


def test_a_channel_in_a_unit_other_than_volts_is_not_eeg(tmp_path):
    path = write_edf(tmp_path / "a.edf", DATA, [*NAMES[:5], "Druck"], units=[*["uV"] * 5, "mmHg"])
    assert read(path, unit="uV").dropped == {"Druck": "auxiliary"}


def test_a_wildcard_takes_other_types_only_if_it_fits_no_signal(tmp_path):
    path = write_edf(tmp_path / "a.edf", DATA, ["E1", "E2", "Cz", "ECG", "EMG1", "EMG2"])
    assert read(path, channels="E*").channels == ("E1", "E2")
    assert read(path, channels="Cz,EMG*").channels == ("Cz", "EMG1", "EMG2")


def test_a_trigger_pulse_is_no_epoch(tmp_path):
    codes = np.isin(np.arange(DATA.shape[1]) % (4 * RATE), range(RATE, RATE + 5))
    path = write_edf(tmp_path / "a.edf", [*DATA, codes], [*NAMES, "Trigger"])
    with pytest.raises(InputError, match=r"(?s)trigger pulse.*--epoch"):
        covariances(path, events="1")
    assert covariances(path, events="1", epoch=(0, 2)).n_samples.tolist() == [2 * RATE] * 5


def with_uneven_ranges(path, kind):
    """Signals off centre, each with its own range, and BioSemi's status bits if it is a BDF."""
    rng = np.random.default_rng(0)
    signal, whole = (edfio.BdfSignal, edfio.Bdf) if kind == "bdf" else (edfio.EdfSignal, edfio.Edf)
    data = rng.uniform(-300, 300, (6, 1)) + microvolts(seconds=400)
    signals = [
        signal(row, RATE, label=name, physical_dimension="uV")
        for row, name in zip(data, NAMES, strict=True)
    ]
    if kind == "bdf":
        bits = np.repeat([0, 5, 0, 300], 100 * RATE).astype("i4") - 2**23 + 2**20
        signals.append(signal.from_digital(bits, RATE, label="Status", physical_range=(-1, 1)))
    whole(signals, data_record_duration=0.25).write(path)
    return path


@pytest.mark.parametrize("kind", ["edf", "bdf"])
@pytest.mark.parametrize("options", [{}, {"reader_options": "infer_types=true"}])
def test_samples_are_those_of_mne(tmp_path, kind, options):
    path = with_uneven_ranges(tmp_path / f"a.{kind}", kind)
    recording = read(path, **options)
    assert_close(recording.data, mne.io.read_raw(path, verbose="error").get_data(NAMES), 1e-14)
    assert recording.events == ((("5", 100, 100), ("300", 300, 100)) if kind == "bdf" else ())


def test_reader_options_type_the_signals(tmp_path):
    path = write_edf(tmp_path / "a.edf", DATA)
    assert read(path, reader_options='eog=["Fp1"]').dropped == {"Fp1": "eog"}


@pytest.mark.parametrize(
    ("maximum", "outcome"), [(b"3276,7  ", None), (b"-3276.7 ", "no range"), (b"high    ", "range")]
)
def test_a_range_with_a_comma_no_width_or_no_number(tmp_path, maximum, outcome):
    path = patched(write_edf(tmp_path / "a.edf", DATA), 256 + 7 * 112, maximum)
    if outcome == "range":
        with pytest.raises(InputError, match=r"range of Fp1 as .*high"):
            read(path)
    elif outcome:
        assert "no range, and so no scale, for Fp1." in read(path).notes[0]
    else:
        assert_close(read(path).data, DATA * 1e-6)


@pytest.mark.filterwarnings("error")
def test_a_signal_of_infinite_range_is_dropped(tmp_path):
    path = patched(write_edf(tmp_path / "a.edf", DATA), 256 + 7 * 112, b"inf     ")
    assert read(path).dropped == {"Fp1": "mostly missing"}


def test_a_folder_of_edf_files_needs_neither_mne_nor_scipy(tmp_path):
    for seed in range(3):
        write_edf(tmp_path / f"s{seed}.edf", microvolts(seed=seed))
    call = ["covariances", str(tmp_path), "--figures", "none", "-o", str(tmp_path / "c.npz")]
    code = f"import sys; from spdtool.cli.main import run; assert run({call!r}) == 0;"
    check = "assert not {'mne', 'scipy', 'joblib'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code + check], check=True)
