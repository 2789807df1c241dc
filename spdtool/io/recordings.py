"""Read any recording, whatever its modality and format."""

from dataclasses import replace

import numpy as np

from spdtool.artifacts.recording import Recording, Source
from spdtool.errors import InputError
from spdtool.io.channels import constant_channels, require_named, unwanted, without
from spdtool.io.eeg.readers import is_plain_edf
from spdtool.io.eeg.recording import read_meeg
from spdtool.io.eeg.spatial import rereferenced
from spdtool.io.fmri import is_fmri, read_fmri
from spdtool.io.signals import is_signals, read_stored
from spdtool.io.text import reading
from spdtool.options.reading import ReadingOptions


def read_recording(source: Source, options: ReadingOptions, *, events: bool = True) -> Recording:
    """A recording's wanted, live channels. A sample is NaN in all of them or in none."""
    with reading(source.path, "a recording"):
        if is_signals(source.path):
            recording = read_stored(source)
        elif options.modality in (None, "fmri") and is_fmri(source.path, options):
            recording = _live_regions(read_fmri(source, options, events=events))
        elif options.confounds or options.scrub or options.drop_volumes or options.detrend:
            raise InputError(
                "it is read as M/EEG, and confounds, scrubbing and detrending are for fMRI.",
                "leave them out; or, for parcel series, give --layout time-by-regions or "
                "regions-by-time.",
            )
        else:
            return read_meeg(source.path, options, events=events)
        require_named(options.channels, [*recording.channels, *recording.dropped])
        recording = without(recording, [unwanted(name, options) for name in recording.channels])
        reference = options.reference or ["average"] * recording.averaged  # of the channels left
        return rereferenced(recording, reference) if reference else recording


def is_thread_safe(source: Source, options: ReadingOptions) -> bool:
    """Whether reading it neither holds the GIL for long nor changes MNE's global settings."""
    return is_plain_edf(source.path, options) and not options.interpolate


def _live_regions(recording: Recording) -> Recording:
    usable = np.isfinite(recording.data.sum(axis=0))
    recording = replace(recording, data=np.where(usable, recording.data, np.nan))
    return without(
        recording, np.where(constant_channels(recording.data, usable), "empty", "").tolist()
    )
