"""The header of an EDF or BDF file, its annotations, and the gaps between its records.

The layout is that of Kemp and Olivan (2003).
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from spdtool.artifacts.recording import Event
from spdtool.errors import InputError
from spdtool.io.eeg.stored import check_declared
from spdtool.io.text import decode

_ANNOTATION_LABELS = ("EDF Annotations", "BDF Annotations")
_ANNOTATION_LIST = re.compile(rb"([+-]\d+\.?\d*)(?:\x15(\d+\.?\d*))?\x14([^\x00]*)")
_HINT = "copy or export the file again."


class Signal(NamedTuple):
    label: str
    unit: str
    samples: int
    """In one record."""
    offset: int
    """Bytes from the start of a record."""
    limits: tuple[str, ...]
    """The least and greatest physical value, and the digits that stand for them."""


@dataclass(frozen=True)
class Header:
    signals: list[Signal]
    annotations: list[Signal]
    sample_bytes: int
    record_bytes: int
    record_seconds: float
    records: int
    declared_records: int
    length: int


def read_header(path: Path, sample_bytes: int) -> Header:
    try:
        with path.open("rb") as file:
            fixed = file.read(256)
            count = max(int(_text(fixed[252:256])), 0)
            table = file.read(256 * count)
        if int(_text(fixed[184:192])) != 256 * (count + 1):
            raise ValueError
        declared, seconds = int(_text(fixed[236:244])), float(_text(fixed[244:252]))
        samples = [int(text) for text in _column(table, count, 216, 8)]
    except ValueError:
        raise InputError("its header is not that of an EDF or BDF file.", _HINT) from None
    offsets = (sample_bytes * np.cumsum([0, *samples])).tolist()
    labels, units = _column(table, count, 0, 16), _column(table, count, 96, 8)
    limits = zip(*(_column(table, count, before, 8) for before in range(104, 136, 8)), strict=True)
    every = list(map(Signal, labels, units, samples, offsets, limits))
    signals = [signal for signal in every if signal.label not in _ANNOTATION_LABELS]
    if not signals:
        raise InputError(
            "it holds annotations but no signals.", "leave it out, with a narrower pattern."
        )
    if min(samples) < 1 or not 0 < seconds < 1e8 or (fixed[0] == 255) != (sample_bytes == 3):
        raise InputError(
            "its header gives no valid rate, or is BDF under the name of EDF or the reverse.",
            "check the extension, or " + _HINT,
        )
    length = 256 * (count + 1)
    stored = path.stat().st_size - length
    check_declared(count, max(declared, 1) * sum(samples) // count, stored)
    if stored < offsets[-1]:
        raise InputError("it ends before its first record does.", _HINT)
    annotations = [signal for signal in every if signal.label in _ANNOTATION_LABELS]
    records = stored // offsets[-1]
    return Header(
        signals, annotations, sample_bytes, offsets[-1], seconds, records, declared, length
    )


def read_timeline(path: Path, header: Header) -> tuple[list[Event], list[float]]:
    """The annotations and the gaps, in seconds of the records laid end to end."""
    clock = np.full(header.records, np.nan)
    onsets, durations, texts = [], [], []
    for record, onset, duration, labels in _annotation_lists(path, header):
        if np.isnan(clock[record]) and not labels[0]:  # a record's first list tells its start
            clock[record] = onset
        for label in filter(None, labels):
            onsets.append(onset)
            durations.append(duration)
            texts.append(label.partition(b"@@")[0])  # MNE appends the channel
    seconds = header.record_seconds
    glued = seconds * np.arange(header.records)
    if not (np.diff(clock) > 0).all() or np.isnan(clock[0]):  # its writer kept no time
        clock = glued
    half_sample = seconds / max(signal.samples for signal in header.signals) / 2
    jumps = np.abs(np.diff(clock) - seconds) > max(half_sample, 1e-4)

    def place(times: np.ndarray) -> np.ndarray:
        records = np.maximum(np.searchsorted(clock, times, "right") - 1, 0)
        room = np.where(records < header.records - 1, seconds, np.inf)
        return glued[records] + np.minimum(times - clock[records], room)

    starts, ends = place(np.array(onsets)), place(np.add(onsets, durations))
    names = decode(b"\n".join(text.replace(b"\n", b" ") for text in texts)).split("\n")
    events = list(map(Event, names, starts.tolist(), (ends - starts).tolist()))
    return events, glued[1:][jumps].tolist()


def _annotation_lists(
    path: Path, header: Header
) -> Iterator[tuple[int, float, float, list[bytes]]]:
    with path.open("rb", buffering=0) as file:
        for record in range(header.records if header.annotations else 0):
            for signal in header.annotations:
                file.seek(header.length + record * header.record_bytes + signal.offset)
                block = file.read(signal.samples * header.sample_bytes)
                for onset, duration, labels in _ANNOTATION_LIST.findall(block):
                    yield record, float(onset), float(duration or 0), labels.split(b"\x14")


def _text(field: bytes) -> str:
    return field.partition(b"\x00")[0].strip().decode("latin-1")


def _column(table: bytes, count: int, before: int, width: int) -> list[str]:
    """One field of every signal. `before` is the bytes per signal of the fields in front."""
    start = before * count
    return [_text(table[at : at + width]) for at in range(start, start + width * count, width)]
