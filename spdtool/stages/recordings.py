"""What a stage that reads recordings is given."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeVar

from spdtool.artifacts.base import Artifact
from spdtool.artifacts.recording import Source
from spdtool.errors import SpdtoolError
from spdtool.options.reading import ReadingOptions

A = TypeVar("A", bound=Artifact)


class Recordings(Protocol):
    patterns: tuple[str, ...]
    """Files, folders, globs and patterns, as the user typed them."""

    def each(
        self,
        function: Callable[[Source, Any], A],
        sources: Sequence[Source],
        options: ReadingOptions,
        label: str,
    ) -> list[A | SpdtoolError]:
        """`function(source, options)` for each source, or the error that it raised.

        Results may come from workers or from an earlier run, so `function` is pure and lists
        any other file that it reads in its result's `meta.inputs`.
        """
        ...
