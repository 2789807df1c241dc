"""Work on each recording: spread over workers, and reused while nothing it depends on changes."""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, cast

from spdtool.artifacts.base import Artifact
from spdtool.artifacts.recording import Source
from spdtool.errors import InputError, SpdtoolError, listed, located
from spdtool.io.atomic import write_files
from spdtool.io.finding.lookups import Answers, noting
from spdtool.io.npz import load, write_npz
from spdtool.options.base import Options
from spdtool.options.reading import ReadingOptions
from spdtool.pipeline.provenance import content_hashes, text_hash, versions
from spdtool.work import distribute

A = TypeVar("A", bound=Artifact)

log = logging.getLogger(__name__)


@dataclass
class RecordingWork:
    """The runner's `Recordings`. With a `store` folder, each result is kept there."""

    patterns: tuple[str, ...]
    store: Path | None = None
    hashes: dict[str, str] = field(default_factory=dict)
    """Of every file read so far."""
    lookups: dict[str, str] = field(default_factory=dict)
    """The side files that readers looked for, and what they found."""
    had_failures: bool = False
    _used: set[Path] = field(default_factory=set)
    _answers: Answers = field(default_factory=Answers)

    def each(
        self,
        function: Callable[[Source, Any], A],
        sources: Sequence[Source],
        options: ReadingOptions,
        label: str,
    ) -> list[A | SpdtoolError]:
        from spdtool.io.recordings import is_thread_safe

        self._hash(source.path for source in sources)
        entries = [self._entry(function, source, options) for source in sources]
        results: list[Any] = [self._stored(entry) for entry in entries]
        todo = [index for index, result in enumerate(results) if result is None]
        if self.store:
            names = listed((sources[index].path.name for index in todo), 4)
            why = f"; new, changed or with other options: {names}" if todo else ""
            log.info("  %s: reused %d of %d%s", label, len(sources) - len(todo), len(sources), why)
        task = partial(_attempt, function, options)
        waiting = [sources[index] for index in todo]
        on_threads = all(is_thread_safe(source, options) for source in waiting)
        fresh = distribute(task, waiting, label, processes=not on_threads)
        for (result, lookups), index in zip(fresh, todo, strict=True):
            self.lookups |= lookups
            if isinstance(result, Artifact):
                result = self._keep(result, sources[index], lookups, entries[index])
            else:
                self.had_failures = True
            results[index] = result
        return cast(list[A | SpdtoolError], results)

    def forget_unused(self) -> None:
        """Delete stored results that this run had no use for."""
        if self.store:
            for entry in set(self.store.glob("*.npz")) - self._used:
                entry.unlink()

    def _hash(self, paths: Iterable[Path]) -> dict[str, str]:
        paths = list(paths)
        self.hashes |= content_hashes(path for path in paths if str(path) not in self.hashes)
        return {str(path): self.hashes[str(path)] for path in paths}

    def _entry(self, function: Any, source: Source, options: Options) -> Path | None:
        if not self.store:
            return None
        identity = (
            f"{function.__module__}.{function.__qualname__}",
            options.model_dump_json(),
            str(source.path),
            dict(source.columns),
            versions(),
        )
        entry = self.store / f"{text_hash(repr(identity))}.npz"
        self._used.add(entry)
        return entry

    def _keep(self, result: A, source: Source, lookups: dict[str, str], entry: Path | None) -> A:
        inputs = self._hash([source.path, *map(Path, result.meta.inputs)])
        result = replace(result, meta=replace(result.meta, inputs=inputs))
        if entry:
            noted = replace(result.meta, details={**result.meta.details, "lookups": lookups})
            write_files({entry: partial(write_npz, replace(result, meta=noted))}, durable=False)
        return result

    def _stored(self, entry: Path | None) -> Artifact | None:
        if not (entry and entry.exists()):
            return None
        try:
            result = load(entry)
        except InputError:  # cut short by a power failure: compute it again
            return None
        details = dict(result.meta.details)
        lookups, inputs = details.pop("lookups"), result.meta.inputs
        if self._answers.to(lookups) != lookups or content_hashes(map(Path, inputs)) != inputs:
            return None
        self.lookups |= lookups
        self.hashes |= inputs
        return replace(result, meta=replace(result.meta, details=details))


def _attempt(
    function: Callable[[Source, Any], A], options: Options, source: Source
) -> tuple[A | SpdtoolError, dict[str, str]]:
    with noting() as lookups:
        try:
            with located(source.path):
                return function(source, options), lookups
        except SpdtoolError as error:
            # Its traceback would keep the recording in memory.
            return type(error)(error.message, error.hint), lookups
