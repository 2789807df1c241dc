"""The one runner: read, call the stage, record provenance, write."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from operator import methodcaller
from pathlib import Path
from typing import Any

from spdtool.artifacts.base import Artifact, Columns, Meta
from spdtool.artifacts.document import Document
from spdtool.errors import InputError, SpdtoolWarning, listed, located
from spdtool.io.atomic import Writer, write_files
from spdtool.io.cohort import load_cohort
from spdtool.io.npz import load, write_npz
from spdtool.io.tsv import write_table
from spdtool.pipeline.catalog import Takes
from spdtool.pipeline.executors import workers
from spdtool.pipeline.job import Job
from spdtool.pipeline.provenance import (
    content_hashes,
    protect_inputs,
    require_one_generation,
    versions,
)
from spdtool.pipeline.recordings import RecordingWork
from spdtool.report.drawing import Rendering, drawing_aside, render

Result = Artifact | Document


@dataclass(frozen=True)
class Outcome:
    result: Result
    written: list[Path]

    @property
    def main_table(self) -> Columns:
        tables = self.result.tables() if isinstance(self.result, Artifact) else {}
        return next(iter(tables.values()), {})


def execute(job: Job) -> Outcome:
    """Run one stage and write its outputs."""
    with workers(job.runtime), drawing_aside() if job.is_report else nullcontext():
        results = compute(job, RecordingWork(job.inputs))
    main = results[0]
    figures = render(main, job.figure_formats) if isinstance(main, Artifact) else {}
    return Outcome(main, publish(job, results, figures))


def compute(job: Job, recordings: RecordingWork) -> list[Result]:
    """A stage's results, with their provenance."""
    files = job.input_files()
    hashes = content_hashes([*files, *job.option_files()])
    protect_inputs(job.outputs, hashes.values())
    arguments, inherited = _read(job, files, recordings)
    place = located(listed(files, 3)) if files else nullcontext()
    with place, _advice() as advice:
        results = job.stage.run(*arguments, job.options)
    options = job.options.model_dump(mode="json")
    record: dict[str, Any] = {
        "stage": job.stage.name,
        "options": options,
        "seed": options.get("seed"),
        "inputs": dict(sorted(recordings.hashes.items())) | hashes,
        "versions": versions(),
        "history": inherited.history,
    }

    def stamp(result: Result) -> Result:
        decisions = dict.fromkeys([*inherited.decisions, *result.meta.decisions, *advice])
        return replace(result, meta=replace(result.meta, decisions=tuple(decisions), **record))

    return [stamp(result) for result in (results if isinstance(results, tuple) else [results])]


def publish(job: Job, results: list[Result], figures: Mapping[str, Rendering]) -> list[Path]:
    """Write results with their tables and figures. The main output takes its name last."""
    if not job.output:
        return []
    main = results[0]
    tables = _named(main.tables() if isinstance(main, Artifact) else {}, job.output, "tsv")
    writers: dict[Path, Writer] = {path: partial(write_table, table) for path, table in tables}
    writers |= _figure_writers(job, figures)
    for path, result in reversed(list(zip(job.outputs, results, strict=True))):
        writers[path] = result.write if isinstance(result, Document) else partial(write_npz, result)
    return sorted(_write(writers, main.meta), key=lambda path: path != job.output)


def publish_figures(job: Job, meta: Meta, figures: Mapping[str, Rendering]) -> list[Path]:
    """Write the figures of a result that was published without them."""
    return _write(_figure_writers(job, figures), meta)


def _write(writers: dict[Path, Writer], meta: Meta) -> list[Path]:
    sources = [meta.inputs, *(record.get("inputs", {}) for record in meta.history)]
    protect_inputs(writers, {digest for inputs in sources for digest in inputs.values()})
    write_files(writers)
    return list(writers)


def _read(job: Job, files: list[Path], recordings: RecordingWork) -> tuple[list[Any], Meta]:
    """A stage's arguments, and what its record inherits from them."""
    match job.stage.takes:
        case Takes.RECORDINGS:
            return [recordings], Meta()
        case Takes.COHORT:
            data = load_cohort(files)
            return [data], data.meta
        case Takes.MODEL_AND_COHORT:
            model, data = load(files[0]), load_cohort(files[1:])
            if model.kind != "model":
                raise InputError(
                    f"{files[0]}: is a {model.kind} artifact, not a model.",
                    "give first the file that `spdtool classify --save-model` wrote.",
                )
            return [model, data], replace(data.meta, history=(*model.lineage(), *data.meta.history))
        case Takes.ARTIFACTS:
            artifacts = {path: load(path) for path in files}
            made_from = {str(path): artifact.meta.inputs for path, artifact in artifacts.items()}
            require_one_generation(content_hashes(files), made_from)
            return [artifacts], Meta()
        case _:
            return [*(files or job.inputs)], Meta()


@contextmanager
def _advice() -> Iterator[list[str]]:
    """Collect our own warnings, to be printed and recorded with the result."""
    advice: list[str] = []
    with warnings.catch_warnings():
        show_other = warnings.showwarning

        def show(message: Any, category: type[Warning], *place: Any, **more: Any) -> None:
            if issubclass(category, SpdtoolWarning):
                advice.append(f"Warning: {message}")
            else:
                show_other(message, category, *place, **more)

        warnings.simplefilter("always", SpdtoolWarning)
        warnings.showwarning = show
        yield advice


def _figure_writers(job: Job, figures: Mapping[str, Rendering]) -> dict[Path, Writer]:
    return {
        path: methodcaller("write", figure.files[suffix])
        for suffix in job.figure_formats
        for path, figure in _named(figures, job.outputs[0], suffix)
    }


def _named(items: Mapping[str, Any], output: Path, suffix: str) -> Iterator[tuple[Path, Any]]:
    """`x.tsv` and `x.png` for the main table and figure, `x.<name>.tsv` for the others."""
    for index, (name, item) in enumerate(items.items()):
        yield output.with_suffix(f".{name}.{suffix}" if index else f".{suffix}"), item
