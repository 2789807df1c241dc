"""The outputs of separate `covariances` jobs, held to what one call would have given."""

import shlex
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from spdtool.artifacts.channels import channel_key
from spdtool.artifacts.covariances import Covariances
from spdtool.errors import InputError, listed, located
from spdtool.io.eeg.units import in_other_units
from spdtool.linalg import congruence

AVERAGE = "--reference average"


def as_one_call(
    cohort: Covariances, parts: Sequence[Covariances], names: Sequence[str]
) -> Covariances:
    """`cohort`, the merged `parts`, with any average reference moved to the channels it kept."""
    _require_one_unit(parts)
    kept = set(map(channel_key, cohort.channel_names.tolist()))
    every = {channel_key(name): name for part in parts for name in part.channel_names.tolist()}
    lost = [name for key, name in every.items() if key not in kept]
    stale = []
    for part, name in zip(parts, names, strict=True):
        mixing = part.meta.details.get("mixing", []) if len(part.channel_names) > len(kept) else []
        if causes := [cause for cause in mixing if cause != AVERAGE]:
            raise InputError(
                f"{name}: {causes[0]} drew on channels that not all files have: {listed(lost)}.",
                f"compute all files in one call, or each with --channels "
                f"{shlex.quote(','.join(cohort.channel_names))}.",
            )
        stale += [bool(mixing)] * len(part)
    if not any(stale):
        return cohort
    centring = np.eye(len(kept)) - 1 / len(kept)
    matrices = cohort.matrices.copy()
    matrices[stale] = congruence(centring, matrices[stale])
    decisions = (*cohort.meta.decisions, "Took the average reference over the channels kept.")
    return replace(cohort, matrices=matrices, meta=replace(cohort.meta, decisions=decisions))


def _require_one_unit(parts: Sequence[Covariances]) -> None:
    tables = [
        part.meta.details["quality"]
        for part in parts
        if part.meta.stage == "covariances" and part.meta.details["modality"] in ("eeg", "meg")
    ]
    amplitudes = {
        file: level
        for table in tables
        for file, level in zip(table["file"], table["amplitude"], strict=True)
        if level
    }
    for file, error in in_other_units(amplitudes).items():
        with located(file):
            raise error
