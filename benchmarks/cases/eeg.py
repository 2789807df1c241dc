"""Reading, filtering and estimating, against MNE, pyRiemann and scikit-learn."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import mne
import numpy as np
from pyriemann.estimation import Covariances

from benchmarks.harness import Case, close
from spdtool.options.covariances import CovariancesOptions
from spdtool.pipeline.recordings import RecordingWork
from spdtool.signal.covariance import estimate
from spdtool.stages import covariances as stage

USUAL_SCRIPT = """
import sys
from pathlib import Path
import mne, numpy as np
from pyriemann.estimation import Covariances

folder, output, equal_length = Path(sys.argv[1]), sys.argv[2], len(sys.argv) > 3
mne.set_log_level("error")
signals = []
for path in sorted(folder.glob("*.edf")):
    raw = mne.io.read_raw_edf(path, preload=True, exclude=["ECG ECG", "EEG A2-A1"])
    signals.append(raw.filter(3, 40).get_data())
stop = min(x.shape[1] for x in signals) if equal_length else None
np.savez(output, matrices=[Covariances().transform(x[None, :, :stop])[0] for x in signals])
"""
_EACH_RAW = """
import sys
from pathlib import Path
import mne, numpy as np

mne.set_log_level("error")
raws = (mne.io.read_raw_edf(path, preload=True) for path in sorted(Path(sys.argv[1]).glob("*.edf")))
"""
LOAD_SCRIPT = f"""{_EACH_RAW}
np.savez(sys.argv[2], **{{"parts/%d/data" % n: raw.get_data() for n, raw in enumerate(raws)}})
"""
INSPECT_SCRIPT = f"""{_EACH_RAW}
values = (np.linalg.eigvalsh(np.cov(raw.filter(3, 40).get_data())) for raw in raws)
np.savez(sys.argv[2], **{{"obs/rank": [(v > 1e-6 * v[-1]).sum() for v in values]}})
"""
NO_FIGURE = ("--figures", "none")


def cases(rng, data):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        few = _cohort(
            rng, folder / "few", files=int(rng.integers(3, 7)), channels=int(rng.integers(8, 20))
        )
        many = _cohort(
            rng,
            folder / "many",
            files=int(rng.integers(30, 50)),
            channels=int(rng.integers(48, 70)),
        )
        yield _whole_process(folder, few, *NO_FIGURE)
        yield _whole_process(folder, few)
        yield _whole_process(folder, many, *NO_FIGURE)
        yield _whole_process(folder, many, "--equal-length", *NO_FIGURE)
        if data:
            flags = "--exclude", "A2-A1", "--equal-length"
            yield _whole_process(folder, data / "eegmat", *flags, *NO_FIGURE)
            yield _whole_process(folder, data / "eegmat", *flags)
        yield from _reading(folder, few)
        yield from _in_process(sorted(many.glob("*.edf"))[:6])
        yield _export(rng, folder / "export.csv")
    yield from _estimators(rng)


def _cohort(rng, folder, files, channels):
    folder.mkdir()
    sfreq = int(rng.choice([200, 250, 256, 500]))
    info = mne.create_info([f"E{n}" for n in range(channels)], sfreq, "eeg")
    for index in range(files):
        seconds = int(rng.integers(90, 180))
        noise = rng.standard_normal((channels, seconds * sfreq))
        raw = mne.io.RawArray(
            1e-5 * rng.standard_normal((channels, channels)) @ noise, info, verbose="error"
        )
        raw.set_annotations(mne.Annotations(np.arange(4, seconds - 6, 4), 2, "go"))
        raw.export(folder / f"s{index:02}.edf", verbose="error")
    return folder


def _whole_process(folder, cohort, *flags):
    equal = [flag for flag in flags if flag == "--equal-length"]
    draws = "--figures" not in flags
    name = f"{len(list(cohort.glob('*.edf')))} EDF files to covariances, whole process"
    return Case(
        " ".join([name, *equal]) + ", with a figure that the peer does not draw" * draws,
        partial(_process, folder, "-m", "spdtool", "covariances", cohort, *flags, "--quiet", "-o"),
        partial(_script, folder, cohort, equal),
        # The script keeps flat padding, and the part of a second that we leave out.
        partial(close, tolerance=0.03),
        target=1 if draws else 2,
    )


def _reading(folder, cohort):
    def run(key, *arguments):
        output = folder / "read.npz"
        subprocess.run([sys.executable, *arguments, output], check=True, capture_output=True)
        return np.load(output)[key]

    count = len(list(cohort.glob("*.edf")))
    for command, script, key in (
        ("load", LOAD_SCRIPT, "parts/0/data"),
        ("inspect", INSPECT_SCRIPT, "obs/rank"),
    ):
        yield Case(
            f"{command} {count} EDF files, whole process",
            partial(run, key, "-m", "spdtool", command, cohort, "--quiet", "-o"),
            partial(run, key, "-c", script, cohort),
        )


def _process(folder, *arguments):
    subprocess.run(
        [sys.executable, *arguments, folder / "ours.npz"], check=True, capture_output=True
    )
    return np.load(folder / "ours.npz")["matrices"]


def _script(folder, cohort, equal):
    subprocess.run(
        [sys.executable, "-c", USUAL_SCRIPT, cohort, folder / "peer.npz", *equal], check=True
    )
    return np.load(folder / "peer.npz")["matrices"]


def _in_process(paths):
    def ours(**options):
        return stage.run(
            RecordingWork(tuple(map(str, paths))), CovariancesOptions(**options)
        ).matrices

    def peer(bands, cut):
        matrices = []
        with mne.use_log_level("error"):
            for path in paths:
                raw = mne.io.read_raw_edf(path, preload=True)
                for band in bands:
                    pieces = cut((raw.copy() if len(bands) > 1 else raw).filter(*band))
                    count = pieces.shape[-1]
                    matrices.append(Covariances().transform(pieces) * count / (count - 1))
        return np.concatenate(matrices)

    def windows(raw):
        return mne.make_fixed_length_epochs(raw, 2).get_data()

    def trials(raw):
        events, _ = mne.events_from_annotations(raw)
        return mne.Epochs(raw, events, None, 0.5, 2.5, None).get_data()[..., :-1]

    rhythms = [(4, 8), (8, 13), (13, 30)]
    yield Case("EDF to 2 s windows", partial(ours, window=2), partial(peer, [(3, 40)], windows))
    yield Case(
        "EDF to trials",
        partial(ours, band=(8, 30), events="go", epoch=(0.5, 2.5)),
        partial(peer, [(8, 30)], trials),
    )
    yield Case(
        "EDF to three bands",
        partial(ours, bands="theta,alpha,beta"),
        partial(peer, rhythms, lambda raw: raw.get_data()[None]),
    )


def _export(rng, path):
    samples = int(rng.integers(100_000, 200_000))
    names = ["timestamps", "TP9", "AF7", "AF8", "TP10", "Right AUX", "Marker0"]
    columns = [np.arange(samples) / 256, *rng.normal(0, 20, (5, samples)), np.zeros(samples)]
    np.savetxt(path, np.transpose(columns), "%.4f", ",", header=",".join(names), comments="")
    script = (
        "import sys, mne, numpy as np, pandas as pd; from pyriemann.estimation import Covariances;"
        "x = mne.filter.filter_data(pd.read_csv(sys.argv[1]).to_numpy().T[1:5], 256, 3, 40);"
        "np.savez(sys.argv[2], matrices=Covariances().transform(x[None]))"
    )
    return Case(
        "CSV export to covariance, whole process",
        partial(_process, path.parent, "-m", "spdtool", "covariances", path, *NO_FIGURE, "-o"),
        partial(_process, path.parent, "-c", script, path),
        partial(close, tolerance=1e-4),
    )


def _estimators(rng):
    for channels in (int(rng.integers(8, 33)), int(rng.integers(64, 129))):
        samples = int(rng.integers(300, 600))
        x = rng.standard_normal((channels, channels)) @ rng.standard_normal(
            (300, channels, samples)
        )
        scaled = partial(lambda n, ours, peer: close(ours * (n - 1) / n, peer), samples)
        for name, theirs, agree in (
            ("sample", "scm", scaled),
            ("correlation", "corr", close),
            ("ledoit-wolf", "lwf", close),
            ("oas", "oas", close),
        ):
            yield Case(
                f"{name} covariances, 300 windows of {channels} channels",
                partial(estimate, x, name),
                partial(Covariances(theirs).transform, x),
                agree,
            )
