"""The null distributions before and after registration, and the test of each connection."""

from textwrap import fill
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from spdtool.artifacts.group_test import GroupTest
from spdtool.report.style import COLOURS, DIVERGING, GREY, SEQUENTIAL, named_places, panels


def figures(test: GroupTest) -> dict[str, Figure]:
    nulls, axes = panels(1, 2)
    _null(axes[0], test, "unregistered", "Before registration")
    _null(axes[1], test, "registered", "After registration")
    return {"nulls": nulls, "connections": _connections(test)}


def _null(axis: Any, test: GroupTest, side: str, title: str) -> None:
    null, observed = getattr(test, f"null_{side}"), getattr(test, f"statistic_{side}")
    about = " (approximate)" if side in test.meta.details["approximate_null"] else ""
    low, high = min(null.min(), observed), max(null.max(), observed)
    bins = np.linspace(low, max(high, low * 1.01 + 1e-300), 41)
    axis.hist(null, bins, color=GREY, label=f"relabelled{about}")
    axis.axvline(observed, color=COLOURS[1], lw=2, ymax=0.8, label="observed")
    name = test.meta.details["statistics"][side]
    axis.set(
        title=f"{title}: p = {getattr(test, f'p_{side}'):.2g}",
        xlabel=fill(name[0].upper() + name[1:], 42),
        ylabel="Relabellings",
        ylim=(0, 1.25 * axis.get_ylim()[1]),
    )
    axis.legend(loc="upper right")


def _connections(test: GroupTest) -> Figure:
    details, values = test.meta.details, test.connection_statistic
    levels, alpha = details["levels"], details["alpha"]
    signed, limit = len(levels) <= 2, np.abs(values).max() or 1
    direction = f', "{levels[0]}" minus "{levels[1]}"' if len(levels) == 2 else ""
    found = test.connection_p_adjusted <= alpha
    shown = {
        "Every connection": values,
        f"Significant at {alpha:g} ({details['correction']})": np.where(found, values, np.nan),
    }
    figure, axes = panels(1, 2, (4.8, 4.4))
    named = named_places(len(values))
    for axis, (title, matrix) in zip(axes, shown.items(), strict=True):
        colours = DIVERGING if signed else SEQUENTIAL
        image = axis.imshow(matrix, colours, vmin=-limit * signed, vmax=limit, interpolation="none")
        axis.set_xticks(named, test.channels[named], fontsize=7, rotation=90)
        axis.set_yticks(named, test.channels[named], fontsize=7)
        axis.set_title(title)
        axis.spines[:].set_visible(True)
    if not found.any():
        axes[1].text(0.5, 0.5, "none", ha="center", color=GREY, transform=axes[1].transAxes)
    if details["complex"]:
        figure.supxlabel("Real parts above the diagonal, imaginary parts below", fontsize=9)
    figure.colorbar(image, ax=axes, shrink=0.8, label=details["statistic"] + direction)
    return figure
