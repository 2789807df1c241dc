"""A cohort at a glance: its mean correlations, and each matrix's eigenvalues."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from spdtool.artifacts.base import Array
from spdtool.artifacts.covariances import Covariances
from spdtool.linalg import eigvalsh, trace
from spdtool.report.style import COLOURS, DIVERGING, named_places, panels

_MOST_MATRICES = 100
_FLOOR = 1e-16  # of the trace; all below is rounding error


def figures(data: Covariances) -> dict[str, Figure]:
    figure, (left, right) = panels(1, 2, (4.2, 3.6))
    bands = data.obs.get("band", np.full(len(data), ""))
    shown = {band: _sample(data, bands == band) for band in dict.fromkeys(bands.tolist())}
    first = next(iter(shown))
    _correlations(left, shown[first], data.channel_names)
    left.set_title("Correlations of the mean matrix" + f", {first}" * bool(first))
    _spectra(right, shown)
    count = sum(map(len, shown.values()))
    right.set_title("Each matrix" if count == len(data) else f"{count} of {len(data):,} matrices")
    return {"overview": figure}


def _sample(data: Covariances, rows: Array) -> Array:
    """Evenly spaced matrices, each divided by its trace so that no recording outweighs another."""
    picked = np.flatnonzero(rows)
    matrices = data.matrices[picked[:: -(-len(picked) // _MOST_MATRICES)]]
    traces = trace(matrices)
    return matrices / np.where(traces > 0, traces, 1)[:, None, None]


def _correlations(axes: Axes, matrices: Array, names: Array) -> None:
    mean = matrices.mean(axis=0).real
    spread = np.sqrt(np.maximum(mean.diagonal(), _FLOOR))
    image = axes.imshow(
        mean / np.outer(spread, spread), cmap=DIVERGING, vmin=-1, vmax=1, interpolation="nearest"
    )
    axes.figure.colorbar(image, ax=axes, shrink=0.8, ticks=[-1, 0, 1])
    named = named_places(len(names))
    axes.set_yticks(named, [str(name)[:20] for name in names[named]], fontsize=6)
    axes.set_xticks([])
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def _spectra(axes: Axes, shown: dict[str, Array]) -> None:
    """A lost rank shows as a line that falls away from the others."""
    for index, matrices in enumerate(shown.values()):
        logs = np.log10(np.maximum(eigvalsh(matrices), _FLOOR))
        lines = [np.column_stack([np.arange(1, len(row) + 1), row]) for row in logs]
        colour = COLOURS[index % len(COLOURS)]
        axes.add_collection(LineCollection(lines, color=colour, alpha=0.5, lw=0.7))
    axes.autoscale_view()
    axes.set(xlabel="Eigenvalue, largest first", ylabel="log₁₀ share of the trace")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    if len(shown) > 1:
        axes.legend(axes.collections, list(shown), loc="lower left")
