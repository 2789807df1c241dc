"""Opening any file that MNE reads, raw or epoched."""

import json
import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import mne
import numpy as np

from spdtool.artifacts.base import Array
from spdtool.artifacts.recording import Event
from spdtool.errors import InputError
from spdtool.io.eeg.edf import read_header
from spdtool.io.eeg.edf_signals import SAMPLE_BYTES, open_edf
from spdtool.io.eeg.fieldtrip import fieldtrip_variable
from spdtool.io.eeg.headers import check_header, marker_files
from spdtool.io.eeg.names import plain_name, type_by_name
from spdtool.io.eeg.readers import reader_of
from spdtool.io.eeg.stored import Channel, Stored, check_declared
from spdtool.options.reading import ReadingOptions

_EPOCH_READERS = {
    "fif": "read_epochs",
    "eeglab": "read_epochs_eeglab",
    "fieldtrip": "read_epochs_fieldtrip",
}
_UNITS = {"mag": "T", "grad": "T/m"}
_KINDS = {"stim": "trigger", "misc": "auxiliary", "ref_meg": "reference sensor"}


def open_file(path: Path, options: ReadingOptions, bad: Collection[str]) -> Stored:
    """Open a file without reading its samples. `bad` adds to the labels that it marks as bad."""
    if options.channel_names:
        raise InputError(
            "it names its own channels, and --channel-names is for plain arrays.",
            "change names with --rename OLD=NEW.",
        )
    reader = reader_of(path, options)
    arguments = {name: _literal(text) for name, text in options.reader_options.items()}
    if reader in SAMPLE_BYTES:
        return _open_edf(path, reader, arguments)
    if reader == "fieldtrip":
        name = options.variable or fieldtrip_variable(path, None) or "data"
        arguments = {"info": None, "data_name": name} | arguments
    data = _open_raw_or_epochs(path, reader, arguments)
    data.info["bads"] = [name for name in data.ch_names if name in (*data.info["bads"], *bad)]
    stored = _describe_raw(data) if isinstance(data, mne.io.BaseRaw) else _describe_epochs(data)
    if reader == "fieldtrip":  # it states neither types nor units
        untyped = [replace(c, kind=type_by_name(c.label), unit="") for c in stored.channels]
        stored = replace(stored, channels=untyped)
    files = _other_files(path, reader, data)
    is_double = reader == "fif" and getattr(data, "orig_format", "") == "double"
    idle = sum(not projector["active"] for projector in data.info["projs"])
    if idle:
        data.load_data().apply_proj()
    return replace(
        stored,
        notes=[f"Applied {idle} projector(s) that the file held but had not applied."] * (idle > 0),
        files=files,
        precision="high" if is_double else "low",
    )


def _other_files(path: Path, reader: str, data: Any) -> list[Path]:
    """The files that are read with `path`, which must hold what its header declares."""
    files = [Path(name) for name in getattr(data, "filenames", ()) if name]
    if files and files[0].is_file() and not files[0].stat().st_size:
        raise InputError(f"its data file {files[0].name} is empty.", "copy or download it again.")
    files += marker_files(path) if reader == "brainvision" else []
    if path.is_file():
        size = sum(file.stat().st_size for file in {path, *files} if file.is_file())
        check_declared(len(data.ch_names), getattr(data, "n_times", 1), size)
    return [file for file in files if file.resolve() != path.resolve()]


def _literal(text: str) -> Any:
    try:
        return json.loads(text.lower() if text in ("True", "False") else text)
    except ValueError:
        return text


def _open_raw_or_epochs(path: Path, reader: str, arguments: dict[str, Any]) -> Any:
    check_header(path, reader)
    read_raw = getattr(mne.io, f"read_raw_{reader}") if reader else mne.io.read_raw
    try:
        return read_raw(path, **arguments)
    except (ValueError, TypeError, RuntimeError) as error:
        if reader not in _EPOCH_READERS or not re.search("No raw data|epoch", str(error)):
            raise
    arguments = {"proj": False} | arguments if reader == "fif" else arguments
    return getattr(mne, _EPOCH_READERS[reader])(path, **arguments)


def _channels(info: Any) -> list[Channel]:
    return [
        Channel(
            position=position,
            label=label,
            name=plain_name(label),
            kind=type_by_name(label) if kind == "eeg" else _KINDS.get(kind, kind),
            sfreq=float(info["sfreq"]),
            unit=_UNITS.get(kind, "V"),
            bad=label in info["bads"],
        )
        for position, (label, kind) in enumerate(
            zip(info["ch_names"], info.get_channel_types(), strict=True)
        )
    ]


def _samples(data: Any, channels: Sequence[Channel]) -> Array:
    values = data.get_data([channel.label for channel in channels])
    return np.concatenate(values, axis=1) if values.ndim == 3 else values


def _describe_raw(raw: Any) -> Stored:
    marks = raw.annotations
    onsets = marks.onset - raw.first_time
    events = map(Event, map(str, marks.description), onsets.tolist(), marks.duration.tolist())
    return Stored(
        channels=_channels(raw.info),
        samples=partial(_samples, raw),
        events=list(events),
        info=raw.info,
    )


def _describe_epochs(epochs: Any) -> Stored:
    seconds = len(epochs.times) / epochs.info["sfreq"]
    starts = (seconds * np.arange(len(epochs.events))).tolist()
    labels = {code: str(label) for label, code in epochs.event_id.items()}
    return Stored(
        channels=_channels(epochs.info),
        samples=partial(_samples, epochs),
        events=[
            Event(labels[code], start - float(epochs.tmin), seconds)
            for code, start in zip(epochs.events[:, 2], starts, strict=True)
        ],
        breaks=starts[1:],
        epoched=True,
        info=epochs.info,
    )


def _open_edf(path: Path, reader: str, arguments: dict[str, Any]) -> Stored:
    """MNE's options can name and type the signals, but it would resample them to one rate."""
    read_header(path, SAMPLE_BYTES[reader])  # refuses a false one before MNE believes it
    if chosen := {"include", "exclude", "units"} & set(arguments):
        raise InputError(
            f'the reader option "{chosen.pop()}" is not passed on.',
            "use --channels, --exclude or --unit.",
        )
    settings = {"encoding": "latin1", "exclude_after_unique": True} | arguments
    raw = getattr(mne.io, f"read_raw_{reader}")(path, preload=False, **settings)
    kinds = zip(raw.ch_names, raw.get_channel_types(), strict=True)
    coded = [label.lower() for label, kind in kinds if kind == "stim"]
    return open_edf(path, reader, _channels(raw.info), coded)
