"""Draw any artifact's figures, and save them reproducibly."""

import io
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from spdtool.artifacts.base import Artifact
from spdtool.work.standby import hand_over, standing_by

if TYPE_CHECKING:
    from matplotlib.figure import Figure

R = TypeVar("R")

# No dates, so that equal results give equal files.
_SAVING: dict[str, Any] = {
    "png": {"pil_kwargs": {"compress_level": 3}},
    "svg": {"metadata": {"Date": None}},
    "pdf": {"metadata": {"CreationDate": None}},
}
_MOST_BYTES_COPIED = 2**26


class Rendering(NamedTuple):
    inches: float
    """The figure's width."""
    files: dict[str, bytes]
    """By format."""


def draw(artifact: Artifact) -> dict[str, "Figure"]:
    """The artifact's figures by name, the main one first."""
    module = f"spdtool.report.figures.{artifact.kind.replace('-', '_')}"
    if not find_spec(module):
        return {}
    from spdtool.report.style import styled

    with styled():
        figures = dict(import_module(module).figures(artifact))
        for figure in figures.values():
            # Left to itself, every save would draw the figure an extra time to lay it out.
            figure.get_layout_engine().execute(figure)
            figure.set_layout_engine(None)
    return figures


def render(artifact: Artifact, formats: Sequence[str]) -> dict[str, Rendering]:
    """The artifact's figures as files in memory."""
    return {
        name: Rendering(figure.get_figwidth(), {kind: _saved(figure, kind) for kind in formats})
        for name, figure in (draw(artifact) if formats else {}).items()
    }


def drawing_aside() -> AbstractContextManager[None]:
    """A block in which `render_aside` uses other processes, since Matplotlib holds the GIL."""
    return standing_by("spdtool.report.style")


def render_aside(
    artifact: Artifact, formats: Sequence[str], then: Callable[[dict[str, Rendering]], R]
) -> Future[R]:
    """`then(render(...))`, which inside `drawing_aside` goes on while the caller does."""
    is_large = sum(array.nbytes for array in artifact.arrays().values()) > _MOST_BYTES_COPIED
    return hand_over(partial(render, artifact, formats), then, here=is_large)


def _saved(figure: "Figure", kind: str) -> bytes:
    from spdtool.report.style import styled

    stream = io.BytesIO()
    with styled():
        figure.savefig(stream, format=kind, **_SAVING[kind])
    return stream.getvalue()
