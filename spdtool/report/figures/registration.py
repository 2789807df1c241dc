"""Matrices before and after registration, and the Karcher mean beside the reference."""

from textwrap import fill

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.ticker import MaxNLocator

from spdtool.artifacts.base import Array
from spdtool.artifacts.columns import as_text
from spdtool.artifacts.registration import Registration
from spdtool.report.style import DIVERGING, named_places, panels

_SAMPLES = 4
_MOST_GROUPS = 4
_MOST_NAMED = 24


def figures(registration: Registration) -> dict[str, Figure]:
    drawn = {"matrices": _samples(registration)}
    if "karcher_mean" in registration.parts:
        drawn["reference"] = _references(registration)
    return drawn


def _samples(registration: Registration) -> Figure:
    rows = np.unique(np.linspace(0, len(registration) - 1, _SAMPLES).round().astype(int))
    figure, axes = panels(2, len(rows), (2.5, 2.6))
    for row, above, below in zip(rows, axes, axes[len(rows) :], strict=False):
        _matrix(above, registration.original[row])
        image = _matrix(below, registration.matrices[row])
        above.set_title(_name(registration, row), fontsize=9)
    for first, when in ((axes[0], "Before"), (axes[len(rows)], "After")):
        _name_channels(first, registration)
        first.set_ylabel(when)
    figure.colorbar(image, ax=axes, shrink=0.6, label=_scale_label(registration))
    return figure


def _references(registration: Registration) -> Figure:
    parts = registration.parts
    names = parts["groups"][:_MOST_GROUPS]
    references, concordances = (
        parts[key] if key in parts else [getattr(registration, key)]
        for key in ("reference", "concordance")
    )
    figure, axes = panels(len(names), 3, (3.6, 3.2))
    for group, name in enumerate(names):
        left, middle, right = axes[3 * group : 3 * group + 3]
        _matrix(left, parts["karcher_mean"][group])
        image = _matrix(middle, references[group])
        _name_channels(left, registration)
        left.set(title="Karcher mean", ylabel=name if len(names) > 1 else "")
        middle.set_title("Reference")
        figure.colorbar(image, ax=middle, shrink=0.8, label=_scale_label(registration))
        right.plot(np.arange(1, len(concordances[group]) + 1), concordances[group], ".-")
        right.set(xlabel="Axis of the reference", ylabel="Concordance", ylim=(0, 1.02))
        right.xaxis.set_major_locator(MaxNLocator(integer=True))
    if len(parts["groups"]) > len(names):
        figure.suptitle(f"The first {len(names)} of {len(parts['groups'])} groups")
    return figure


def _matrix(axes: Axes, matrix: Array) -> AxesImage:
    axes.set(xticks=[], yticks=[])
    axes.spines[:].set_visible(False)
    scaled = matrix.real / np.abs(matrix.real).max()
    return axes.imshow(scaled, cmap=DIVERGING, vmin=-1, vmax=1, interpolation="nearest")


def _scale_label(registration: Registration) -> str:
    what = "Real part" if np.iscomplexobj(registration.matrices) else "Entry"
    return f"{what} / largest in its matrix"


def _name_channels(axes: Axes, registration: Registration) -> None:
    names = registration.channel_names
    shown = named_places(len(names), _MOST_NAMED)
    axes.set_yticks(shown, [str(name)[:20] for name in names[shown]], fontsize=6)
    axes.tick_params(length=0)


def _name(registration: Registration, row: int) -> str:
    """The subject, with the columns that tell that subject's matrices apart."""
    own = registration.subjects == registration.subjects[row]
    texts = {name: as_text(column[own]) for name, column in registration.obs.items()}
    telling = [
        f"{name} {value}" if value.isdecimal() else value
        for name, column in texts.items()
        if name not in ("recording", "registration") and (column != column[0]).any()
        for value in [column[own[:row].sum()]]
    ]
    subject = texts["subject"][0] if "subject" in texts else f"matrix {row}"
    return fill(", ".join([subject, *telling]), 26, max_lines=2, placeholder="…")
