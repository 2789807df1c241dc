"""The signals of an EDF or BDF file, each at its own rate.

They are decoded here because importing MNE takes as long as reading and filtering a small study.
"""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from spdtool.artifacts.base import Array
from spdtool.errors import InputError, listed
from spdtool.io.eeg.edf import Header, Signal, read_header, read_timeline
from spdtool.io.eeg.names import plain_name, type_by_name
from spdtool.io.eeg.stored import Channel, Stored
from spdtool.io.eeg.units import si_unit

SAMPLE_BYTES = {"edf": 2, "bdf": 3}
_BIOSEMI_TRIGGERS = ("status", "trigger")
_BLOCK_BYTES = 2**19


def open_edf(
    path: Path, reader: str, typed: Sequence[Channel] = (), coded: Sequence[str] = _BIOSEMI_TRIGGERS
) -> Stored:
    """Open a file without reading its samples. `typed` overrides each signal's label and type.

    A BDF's `coded` channels, named in lower case, hold bits whatever range its header states.
    """
    header = read_header(path, SAMPLE_BYTES[reader])
    labels = [channel.label for channel in typed] or _distinct([s.label for s in header.signals])
    kinds = [channel.kind for channel in typed] or [type_by_name(label) for label in labels]
    states_volts = any(si_unit(s.unit) for s in header.signals if type_by_name(s.label) == "eeg")
    channels = []
    for position, (signal, label, kind) in enumerate(
        zip(header.signals, labels, kinds, strict=True)
    ):
        unit, factor = si_unit(signal.unit) or ("", 1.0)
        is_other = states_volts and signal.unit and not unit and kind == "eeg"  # mmHg, %, bpm
        channels.append(
            Channel(
                position=position,
                label=label,
                name=plain_name(label),
                kind="auxiliary" if is_other else kind,
                sfreq=signal.samples / header.record_seconds,
                unit=unit,
                factor=factor,
            )
        )
    events, breaks = read_timeline(path, header)
    return Stored(
        channels=channels,
        samples=partial(_samples, path, header, coded if reader == "bdf" else ()),
        events=events,
        breaks=breaks,
        notes=[
            *[f"Split at {len(breaks)} gap(s) between records."] * bool(breaks),
            *_doubts(header),
        ],
    )


def _distinct(labels: list[str]) -> list[str]:
    """Number repeated labels as MNE does: Fz-0 and Fz-1."""
    return [
        f"{label}-{labels[:place].count(label)}" if labels.count(label) > 1 else label
        for place, label in enumerate(labels)
    ]


def _doubts(header: Header) -> list[str]:
    notes = []
    if header.records != header.declared_records:
        notes.append(
            f"The header's number of records does not match the file size; read {header.records:,}."
        )
    counts = Counter(signal.label for signal in header.signals)
    if repeated := [label for label, count in counts.items() if count > 1]:
        notes.append(f"Numbered the channels whose labels are not unique: {listed(repeated)}.")
    if unscaled := [signal.label for signal in header.signals if not all(_ranges(signal)[2:])]:
        notes.append(f"The header gives no range, and so no scale, for {listed(unscaled)}.")
    return notes


def _ranges(signal: Signal) -> tuple[float, float, float, float]:
    """The physical and the digital minimum, then the width of each range, or 0 if it has none."""
    try:
        low, high, least, most = (float(text.replace(",", ".")) for text in signal.limits)
    except ValueError:
        raise InputError(
            f"its header gives the range of {signal.label} as {list(signal.limits)}.",
            "copy or export the file again.",
        ) from None
    return low, least, high - low, most - least if np.isfinite(most - least) else 0


@np.errstate(all="ignore")  # an infinite range gives NaN, which screening reports
def _samples(
    path: Path, header: Header, coded: Sequence[str], channels: Sequence[Channel]
) -> Array:
    """Physical values, decoded a few records at a time so that they stay in cache."""
    signals = [header.signals[channel.position] for channel in channels]
    count, width = signals[0].samples, header.sample_bytes
    low, least, physical, digital = np.array([_ranges(signal) for signal in signals]).T[..., None]
    steps = np.where(physical == 0, 1, physical) / np.where(digital == 0, 1, digital)
    zeros = low - least * steps
    is_code = [channel.label.lower() in coded for channel in channels]
    steps[is_code], zeros[is_code] = 1, 0
    data = np.empty((len(signals), header.records * count))
    per_block = max(1, _BLOCK_BYTES // header.record_bytes)
    with path.open("rb") as file:
        file.seek(header.length)
        for first in range(0, header.records, per_block):
            records = min(per_block, header.records - first)
            digits = _digits(file.read(records * header.record_bytes), width).reshape(records, -1)
            block = data[:, first * count : (first + records) * count]
            starts = (signal.offset // width for signal in signals)
            picked = np.array([digits[:, start : start + count] for start in starts])
            np.multiply(picked.reshape(block.shape), steps, out=block)
            block += zeros
    return data


def _digits(block: bytes, width: int) -> Array:
    if width == 2:
        return np.frombuffer(block, "<i2")
    # Each three bytes, with the byte before them, are a 32-bit number whose shift keeps the sign.
    return np.ndarray(len(block) // 3, "<i4", b"\0" + block, strides=3) >> 8
