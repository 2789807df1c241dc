"""Which reader an M/EEG file needs, which can be asked without importing MNE."""

from pathlib import Path

from spdtool.errors import InputError, unknown
from spdtool.io.eeg.edf_signals import SAMPLE_BYTES
from spdtool.io.eeg.headers import is_ant
from spdtool.options.reading import ReadingOptions

_READERS = {
    ".edf": "edf",
    ".bdf": "bdf",
    ".vhdr": "brainvision",
    ".fif": "fif",
    ".fif.gz": "fif",
    ".set": "eeglab",
    ".cnt": "cnt",
    ".mat": "fieldtrip",
}


def is_plain_edf(path: Path, options: ReadingOptions) -> bool:
    """Whether it is an EDF or BDF file, with no option that is meant for MNE's reader."""
    is_edf = _READERS.get(path.suffix.lower()) in SAMPLE_BYTES
    return is_edf and not (options.reader or options.reader_options or options.channel_names)


def reader_of(path: Path, options: ReadingOptions) -> str:
    """The name of MNE's reader, or "" to let MNE go by the extension."""
    name = path.name.lower()
    if options.reader:
        import mne

        known = [name[9:] for name in dir(mne.io) if name.startswith("read_raw_")]
        if options.reader.lower() not in known:
            raise unknown("reader", options.reader, known)
        return options.reader.lower()
    if name.endswith((".eeg", ".vmrk")) and path.with_suffix(".vhdr").exists():
        raise InputError("it is one part of a BrainVision recording.", "give its .vhdr file.")
    reader = next((reader for end, reader in _READERS.items() if name.endswith(end)), "")
    return "ant" if reader == "cnt" and is_ant(path) else reader
