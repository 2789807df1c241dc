"""One look for every figure: labelled, colour-blind safe, and users' text drawn as typed."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from numpy.typing import NDArray

# The Okabe-Ito palette. Markers cycle at another period, so that many levels stay distinct.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = ("o", "s", "^", "D", "v", "P")
SEQUENTIAL = "viridis"
DIVERGING = "RdBu_r"
GREY = "#777777"

_STYLE: Any = {
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "figure.dpi": 150,
    "font.size": 9,
    "legend.frameon": False,
    "pdf.fonttype": 42,
    "savefig.dpi": "figure",
    "svg.hashsalt": "spdtool",
    "text.parse_math": False,
    "text.usetex": False,
}


@contextmanager
def styled() -> Iterator[None]:
    """The context in which figures are drawn and saved."""
    with mpl.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


def panels(rows: int = 1, columns: int = 1, size: tuple[float, float] = (4.0, 3.2)) -> Any:
    """A figure and its flat list of axes, each of `size` inches."""
    figure = Figure(figsize=(size[0] * columns, size[1] * rows), layout="constrained")
    FigureCanvasAgg(figure)  # keeps one renderer, and so the sizes of texts, until the save
    grid = list(figure.subplots(rows, columns, squeeze=False).flat)
    for axes in grid:
        axes.spines[:].set_in_layout(False)  # they take no room, and are slow to measure
    return figure, grid


def named_places(count: int, most: int = 32) -> NDArray[np.intp]:
    """Evenly spaced places along an axis, few enough for their names to be read."""
    return np.arange(0, count, -(-count // most))


def level_style(index: int) -> dict[str, Any]:
    """The colour and marker of a label's level, the same in every figure."""
    return {"color": COLOURS[index % len(COLOURS)], "marker": MARKERS[index % len(MARKERS)]}
