"""`spdtool covariances`: from a cohort's recordings to its matrices."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from statistics import median
from typing import Any

import numpy as np

from spdtool.artifacts.base import Meta
from spdtool.artifacts.channels import channel_key
from spdtool.artifacts.covariances import Covariances
from spdtool.artifacts.merge import merge
from spdtool.errors import InputError, SpdtoolWarning, listed, unknown
from spdtool.io.matrices import is_matrix
from spdtool.io.separate_jobs import AVERAGE
from spdtool.options.covariances import CovariancesOptions
from spdtool.stages.measuring import sentences
from spdtool.stages.measuring.cohort import measure_cohort
from spdtool.stages.measuring.quality import MUCH_SHORTER, Facts, decisions_of, quality_table
from spdtool.stages.measuring.roster import Roster, find, per_recording, require_known_names
from spdtool.stages.measuring.spans import event_name, fits
from spdtool.stages.recordings import Recordings

_MUCH_LOUDER = 30


def run(recordings: Recordings, options: CovariancesOptions) -> Covariances:
    roster = find(recordings.patterns, options)
    is_set = options.duration or options.volumes or options.epoch
    if any(is_matrix(source.path, options) for source in roster.sources):
        work = options.model_copy(update={"equal_length": False})  # a stack joins the table itself
    else:
        equal_length = options.equal_length and not is_set
        work = per_recording(options).model_copy(update={"equal_length": equal_length})
    roster, parts, work = measure_cohort(recordings, roster, work, options.skip_bad)
    records = [part.meta.details for part in parts]
    require_known_names(records, options)
    merged = _merged(parts, roster)
    notes = [*(merged.meta.decisions if len(parts) > 1 else ())]
    mixing = _mixing(records, options)
    if mixing and (lost := _lost_channels(records, merged)):
        work = work.model_copy(update={"exclude": (*work.exclude, *lost)})
        roster, parts, work = measure_cohort(recordings, roster, work, options.skip_bad)
        records, merged = [part.meta.details for part in parts], _merged(parts, roster)
    _require_events(merged, records, options)
    _advise(roster.names, records, work)
    details = {
        "modality": records[0]["modality"],
        "precision": "low" if any(facts["precision"] == "low" for facts in records) else "high",
        "sfreq": merged.meta.details.get("sfreq"),
        "filter": sentences.filter_of(records[0]["modality"], options),
        "mixing": mixing,
        "quality": quality_table(roster.names, records),
    }
    meta = Meta(
        summary=sentences.summary(merged, records, options),
        decisions=(
            *roster.notes,
            *decisions_of(roster.names, records),
            *notes,
            *sentences.pooled_events(records, options),
            *sentences.lengths(records, work),
        ),
        methods=sentences.methods(records[0]["modality"], work),
        details=details,
    )
    return replace(merged, meta=meta)


def _merged(parts: Sequence[Covariances], roster: Roster) -> Covariances:
    labelled = []
    for part, columns in zip(parts, roster.columns, strict=True):
        if clash := [name for name in columns if name in part.obs and name != "subject"]:
            raise InputError(
                f'the pattern or table gives a column "{clash[0]}", which this stage fills.',
                "give yours another name.",
            )
        obs = {name: np.full(len(part), value) for name, value in columns.items()}
        labelled.append(replace(part, obs=obs | dict(part.obs)))
    return merge(labelled, roster.names)


def _lost_channels(records: Sequence[Facts], merged: Covariances) -> list[str]:
    common = set(map(channel_key, merged.channel_names.tolist()))
    names = {name for facts in records for name in facts["channels"]}
    return sorted(name for name in names if channel_key(name) not in common)


def _mixing(records: Sequence[Facts], options: CovariancesOptions) -> list[str]:
    """What makes an entry of a matrix depend on channels other than its own two."""
    is_averaged = any(facts["averaged"] for facts in records)
    is_pairwise = options.estimator in ("sample", "cross-spectrum") or (
        options.estimator == "correlation" and not is_averaged
    )
    causes = {
        AVERAGE: is_averaged,
        "the rejection of artefacts": options.rejects,
        f"--estimator {options.estimator}": not is_pairwise,
    }
    return [cause for cause, applies in causes.items() if applies]


def _require_events(
    data: Covariances, records: Sequence[Facts], options: CovariancesOptions
) -> None:
    found = set(data.obs["event"].tolist()) if options.events else set()
    labels = sorted({label for facts in records for label in facts["events"]})
    for request in options.events:
        if event_name(request) not in found or not any(fits(label, request) for label in labels):
            raise unknown("usable event", request.rpartition("=")[0] or request, labels)


def _advise(names: Sequence[str], records: Sequence[Facts], options: CovariancesOptions) -> None:
    def warn(text: str) -> None:
        warnings.warn(text, SpdtoolWarning, stacklevel=1)

    def relative(value: Callable[[Facts], Any]) -> dict[str, float]:
        values = [value(facts) for facts in records]
        return {name: one / (median(values) or 1) for name, one in zip(names, values, strict=True)}

    levels = relative(lambda facts: facts["amplitude"])
    if odd := [n for n, level in levels.items() if not 1 / _MUCH_LOUDER < level < _MUCH_LOUDER]:
        warn(f"the amplitude of {listed(odd, 4)} is far from the others'; check their scale.")
    if options.equal_length:
        lengths = relative(lambda facts: facts["available"] / (facts["sfreq"] or 1))
        if short := [name for name, length in lengths.items() if length < MUCH_SHORTER]:
            warn(f"{listed(short, 4)} cut all others to a fraction; consider leaving it out.")
