"""One call of one stage, checked before any work."""

import glob
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from spdtool.errors import InputError, counted
from spdtool.options.base import Options
from spdtool.options.fields import build, options_of
from spdtool.options.runtime import Runtime
from spdtool.pipeline.catalog import SECOND_OUTPUT, Stage, Takes


@dataclass(frozen=True, kw_only=True)
class Job:
    stage: Stage
    inputs: tuple[str, ...]
    output: Path | None
    options: Options
    runtime: Runtime

    @property
    def path_options(self) -> dict[str, Path]:
        values = (
            (key, getattr(self.options, o.field))
            for key, o in options_of(type(self.options)).items()
        )
        return {key: value for key, value in values if isinstance(value, Path)}

    @property
    def outputs(self) -> list[Path]:
        return [path for path in (self.output, self.path_options.get(SECOND_OUTPUT)) if path]

    @property
    def figure_formats(self) -> tuple[str, ...]:
        return () if "none" in self.runtime.figures or not self.output else self.runtime.figures

    @property
    def is_report(self) -> bool:
        return self.stage.name == "report"

    def input_files(self) -> list[Path]:
        """The files that the arguments name. Globs are expanded here, for YAML and Windows."""
        if self.stage.takes in (Takes.NOTHING, Takes.NAME, Takes.RECORDINGS):
            return []
        return [path for pattern in self.inputs for path in expand(pattern)]

    def option_files(self) -> list[Path]:
        paths = {key: path for key, path in self.path_options.items() if key != SECOND_OUTPUT}
        for key, path in paths.items():
            if not path.is_file():
                raise InputError(f"{path}: there is no such file.", f"check --{key}.")
        return list(paths.values())


def expand(pattern: str) -> list[Path]:
    path = Path(pattern).expanduser()
    if path.is_file():
        return [path]
    search = str(Path(glob.escape(str(path))) / "*.npz" if path.is_dir() else path)
    if matches := sorted(glob.glob(search, recursive=True)):  # noqa: PTH207
        return [Path(match) for match in matches]
    found = "holds no .npz file" if path.is_dir() else "there is no such file"
    raise InputError(f"{pattern}: {found}.", "check the path.")


def make_job(stage: Stage, settings: Mapping[str, Any]) -> Job:
    """Check a stage's settings: its options, those of `Runtime`, `inputs` and `output`."""
    values = dict(settings)
    inputs = tuple(values.pop("inputs", ()))
    named_output = values.pop("output", stage.default_output)
    runtime = build(Runtime, {k: values.pop(k) for k in options_of(Runtime) if k in values})
    _check_inputs(stage, inputs)
    if named_output is None:
        raise InputError("no output is named.", f"add -o {stage.name}{stage.suffixes[0]}.")
    output = Path(named_output).expanduser() if named_output else None
    if output:
        _check_output(output, stage.suffixes)
        if len(stage.suffixes) > 1:
            values["format"] = output.suffix[1:].lower()
    options = build(stage.options, values)
    job = Job(stage=stage, inputs=inputs, output=output, options=options, runtime=runtime)
    if second := job.path_options.get(SECOND_OUTPUT):
        _check_output(second, (".npz",))
        if output and second.resolve() == output.resolve():
            raise InputError(f"{second}: is named for two outputs.", "give each its own name.")
    return job


def _check_inputs(stage: Stage, inputs: tuple[str, ...]) -> None:
    least = {Takes.NOTHING: 0, Takes.MODEL_AND_COHORT: 2}.get(stage.takes, 1)
    most = {Takes.NOTHING: 0, Takes.TABLE: 1, Takes.NAME: 1}.get(stage.takes, len(inputs))
    if not least <= len(inputs) <= most:
        raise InputError(
            f"{stage.name} was given {counted(len(inputs), 'input') if inputs else 'no input'}.",
            f"it takes: {stage.takes.value or 'nothing.'}",
        )


def _check_output(path: Path, suffixes: tuple[str, ...]) -> None:
    if path.suffix.lower() not in suffixes or path.is_dir():
        raise InputError(
            f"{path}: is not the name of a {' or '.join(suffixes)} file.",
            f"name the output as in {path.stem or 'result'}{suffixes[0]}.",
        )
    if blocker := next((parent for parent in path.parents if parent.is_file()), None):
        raise InputError(f"{path}: {blocker} is a file, not a folder.", "choose another output.")
