"""One M/EEG file as a recording: chosen channels, in SI units, NaN where they cannot be used."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np

from spdtool.artifacts.recording import Event, Recording
from spdtool.errors import InputError, listed
from spdtool.io.channels import is_named, without
from spdtool.io.eeg import sidecars
from spdtool.io.eeg.choice import MEG_KINDS, renamed, signal_channels, trigger_channels
from spdtool.io.eeg.edf_signals import open_edf
from spdtool.io.eeg.events import is_mark, marked, step_events
from spdtool.io.eeg.exports import is_export, open_export
from spdtool.io.eeg.readers import is_plain_edf, reader_of
from spdtool.io.eeg.screening import screen
from spdtool.io.eeg.spatial import interpolate, is_average, rereferenced
from spdtool.io.eeg.stored import Channel, Stored
from spdtool.io.eeg.units import to_si
from spdtool.io.finding.bids import find_sidecars
from spdtool.io.sidecars import read_events
from spdtool.options.reading import ReadingOptions

_BIOSEMI_CODES = 2**16  # higher bits tell the amplifier's state


def read_meeg(path: Path, options: ReadingOptions, *, events: bool = True) -> Recording:
    """Read a file with its BIDS sidecars. Without `events`, trigger channels are not read."""
    tables = find_sidecars(path, "channels.tsv")[:1]
    rows = sidecars.read_rows(tables[0]) if tables else []
    warned: list[str] = []
    with ExitStack() as guard:
        if is_export(path, options):
            stored = open_export(path, options)
        elif is_plain_edf(path, options):
            stored = open_edf(path, reader_of(path, options))
        else:
            from spdtool.io.eeg.formats import open_file
            from spdtool.io.eeg.guard import guarded

            guard.enter_context(guarded(warned))
            stored = open_file(path, options, sidecars.bad_labels(rows))
        channels = sidecars.described([renamed(c, options) for c in stored.channels], rows)
        stored = replace(stored, channels=channels, files=[*stored.files, *tables])
        recording = _signals(_with_events(path, stored, options, events), options)
    notes = [*recording.notes, *warned]
    if options.sfreq and not np.isclose(options.sfreq, own := recording.sfreq or 0, rtol=0.01):
        notes.append(f"The rates disagree (--sfreq and the file); used the file's {own:g} Hz.")
    return replace(recording, notes=tuple(dict.fromkeys(notes)))


def _with_events(path: Path, stored: Stored, options: ReadingOptions, wanted: bool) -> Stored:
    """BIDS events replace the file's own, but bad spans and breaks count from both."""
    if stored.epoched:
        return stored
    if tables := find_sidecars(path, "events.tsv")[:1]:
        listed_events = read_events(tables[0], options.event_column)
        events = [*filter(is_mark, stored.events), *listed_events]
        stored = replace(stored, events=events, files=[*stored.files, *tables])
    if not wanted or (tables and not options.triggers):
        return stored
    triggers = trigger_channels(stored.channels, options)
    found: list[Event] = []
    for trigger in triggers:
        codes = stored.samples([trigger])[0]
        if codes.dtype.kind == "f":
            codes = np.round(np.nan_to_num(codes))
        if path.suffix.lower() == ".bdf":
            codes %= _BIOSEMI_CODES
        found += step_events(codes, trigger.sfreq, f"{trigger.name}/" * (len(triggers) > 1))
    return replace(stored, events=[*stored.events, *found])


def _signals(stored: Stored, options: ReadingOptions) -> Recording:
    """The wanted channels, on the wanted reference, whose own leads may be among the unwanted."""
    channels, dropped = signal_channels(stored.channels, options)
    leads = () if is_average(options.reference) else options.reference
    borrowed = [
        lead
        for lead in stored.channels
        if lead.name in dropped and lead.sfreq == channels[0].sfreq and is_named(lead.name, leads)
    ]
    unwanted = {lead.name: dropped.pop(lead.name) for lead in borrowed}
    recording = _read(stored, [*channels, *borrowed], dropped, options)
    if options.reference:
        recording = rereferenced(recording, options.reference)
    return without(recording, [unwanted.get(name, "") for name in recording.channels])


def _read(
    stored: Stored, channels: Sequence[Channel], dropped: dict[str, str], options: ReadingOptions
) -> Recording:
    data, sfreq = stored.samples(channels), channels[0].sfreq
    if data.dtype.kind != "f":
        raise InputError("some of --channels hold text.", "name only columns of numbers.")
    marks = [] if stored.epoched else list(filter(is_mark, stored.events))
    bad, breaks = marked(marks, sfreq, data.shape[1])
    usable, reasons, notes = screen(data, channels, bad)
    lost = np.array(reasons) != ""
    if options.interpolate and lost.any() and not lost.all():
        interpolate(data, channels, lost, stored.info)
        names = [channel.name for channel, why in zip(channels, reasons, strict=True) if why]
        notes.append(f"Interpolated {listed(names, 30)}, which lowers the rank by {len(names)}.")
        reasons = [""] * len(channels)
    unit, unit_notes = to_si(data, channels, options)
    data[:, np.flatnonzero(~usable)] = np.nan
    is_meg = options.modality == "meg" or channels[0].kind in MEG_KINDS
    recording = Recording(
        data=data,
        channels=tuple(channel.name for channel in channels),
        modality="meg" if is_meg else "eeg",
        sfreq=sfreq,
        events=tuple(e for e in stored.events if stored.epoched or not is_mark(e)),
        breaks=tuple(sorted({*breaks, *(round(time * sfreq) for time in stored.breaks)})),
        epoched=stored.epoched,
        precision=stored.precision,
        unit=unit,
        dropped=dropped,
        notes=(*stored.notes, *notes, *unit_notes),
        files=tuple(stored.files),
    )
    return without(recording, reasons)
