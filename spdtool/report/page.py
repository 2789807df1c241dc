"""The HTML report: a section per result, between the cohort and the methods."""

import base64
import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import PurePath
from typing import Any

import jinja2
import numpy as np

from spdtool.artifacts.base import Artifact
from spdtool.artifacts.columns import cell_text
from spdtool.artifacts.embedding import Embedding
from spdtool.report.drawing import Rendering, render_aside
from spdtool.report.methods import methods_paragraph, references_in
from spdtool.report.scatter import Scatter, scatter_of
from spdtool.work import track

_MOST_ROWS, _MOST_QUALITY_ROWS = 200, 5000
_MEDIA = {"svg": "image/svg+xml", "pdf": "application/pdf"}
_TITLES = {
    "inspection": "Inspection",
    "registration": "Registration",
    "eigenvalue-test": "Eigenvalue tests",
    "group-test": "Group test",
    "classification": "Classification",
    "prediction": "Prediction",
    "embedding": "Embedding",
}


@dataclass(frozen=True)
class Table:
    name: str
    header: list[str]
    rows: list[list[str]]
    length: int


@dataclass(frozen=True)
class Picture:
    name: str
    width: int
    addresses: dict[str, str]
    """A `data:` address per format."""


@dataclass(frozen=True, kw_only=True)
class Section:
    title: str
    file: str
    summary: Sequence[str]
    decisions: Sequence[str]
    tables: list[Table]
    pictures: list[Picture] = field(default_factory=list)
    scatter: Scatter | None = None
    open_tables: bool = False


def render_page(title: str, artifacts: Sequence[tuple[str, Artifact]]) -> str:
    """The page for artifacts, each with the name of its file."""
    records = _distinct(record for _, artifact in artifacts for record in artifact.lineage())
    results = [(name, artifact) for name, artifact in artifacts if artifact.kind != "covariances"]
    cohorts = [(name, artifact) for name, artifact in artifacts if artifact.kind == "covariances"]
    drawn = [*results, *(cohorts if len(cohorts) == 1 else [])]
    pending = [render_aside(one, list(_MEDIA), _pictures) for _, one in track(drawn, "Figures")]
    pictures = [future.result() for future in pending]
    sections = _cohort_section(records, cohorts, pictures.pop() if len(cohorts) == 1 else [])
    sections += [_result_section(*pair, own) for pair, own in zip(results, pictures, strict=True)]
    methods = methods_paragraph(records)
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("spdtool.report"),
        autoescape=True,
        finalize=_without_folders(records),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("report.html").render(
        title=title, sections=sections, methods=methods, references=references_in(methods)
    )


def _without_folders(records: Sequence[Mapping[str, Any]]) -> Callable[[Any], Any]:
    """A filter that cuts the data's folder from paths: the page is for handing to others."""
    paths = (
        name
        for record in records
        if record.get("stage") in ("covariances", "inspect")
        for name in record["inputs"]
        if PurePath(name).is_absolute()
    )
    # The folder of most inputs, so that an atlas kept elsewhere does not widen it.
    ancestors = Counter(folder for name in paths for folder in PurePath(name).parents[:-1])
    most = max(ancestors.values(), default=0)
    common = (folder for folder, count in ancestors.items() if 2 * count > most)
    prefix = max((f"{folder}{os.sep}" for folder in common), key=len, default="")

    return lambda value: value.replace(prefix, "") if isinstance(value, str) else value


def _distinct(records: Iterable[Mapping[str, Any]]) -> list[Mapping[str, Any]]:
    """Results of one cohort all carry its record."""
    keys = ("stage", "options", "inputs")
    return list({repr([record.get(key) for key in keys]): record for record in records}.values())


def _cohort_section(
    records: Sequence[Mapping[str, Any]],
    cohorts: Sequence[tuple[str, Artifact]],
    pictures: list[Picture],
) -> list[Section]:
    """What was read, from the history, so that it shows even if only results are given."""
    makers = [record for record in records if record.get("stage") in ("covariances", "simulate")]
    if not makers and not cohorts:
        return []
    quality: dict[str, list[Any]] = {}
    for part in (record["details"].get("quality", {}) for record in makers):
        known = len(next(iter(quality.values()), ()))
        added = len(next(iter(part.values()), ()))
        for name in quality | part:
            quality.setdefault(name, [""] * known).extend(part.get(name, [""] * added))
    summary = [line for record in makers for line in record["summary"]]
    if len(makers) != 1:
        count = sum(len(artifact.arrays()["matrices"]) for _, artifact in cohorts)
        summary = [f"{count} matrices in {len(cohorts)} files."] if cohorts else summary[:5]
    section = Section(
        title="Cohort",
        file=cohorts[0][0] if len(cohorts) == 1 else "",
        summary=summary,
        decisions=list(dict.fromkeys(line for record in makers for line in record["decisions"])),
        tables=[_table("quality", quality, _MOST_QUALITY_ROWS)] if quality else [],
        pictures=pictures,
        open_tables=True,
    )
    return [section]


def _result_section(file: str, artifact: Artifact, pictures: list[Picture]) -> Section:
    return Section(
        title=_TITLES.get(artifact.kind, artifact.kind.capitalize()),
        file=file,
        summary=artifact.meta.summary,
        decisions=artifact.meta.decisions,
        tables=[_table(name, columns, _MOST_ROWS) for name, columns in artifact.tables().items()],
        pictures=pictures,
        scatter=scatter_of(artifact) if isinstance(artifact, Embedding) else None,
    )


def _table(name: str, columns: Mapping[str, Any], most: int) -> Table:
    values = [c.tolist() if isinstance(c, np.ndarray) else c for c in columns.values()]
    rows = [list(map(cell_text, row)) for row in islice(zip(*values, strict=True), most)]
    return Table(name, list(columns), rows, len(values[0]) if values else 0)


def _pictures(figures: Mapping[str, Rendering]) -> list[Picture]:
    def address(suffix: str, content: bytes) -> str:
        return f"data:{_MEDIA[suffix]};base64,{base64.b64encode(content).decode()}"

    return [
        Picture(name, round(110 * inches), {kind: address(kind, files[kind]) for kind in files})
        for name, (inches, files) in figures.items()
    ]
