"""Scores with confusion matrices, null distributions, and patterns."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from spdtool.artifacts.base import Array
from spdtool.artifacts.classification import Classification
from spdtool.artifacts.columns import as_text
from spdtool.report.style import COLOURS, DIVERGING, GREY, named_places, panels

_SCORES = {"balanced_accuracy": "Balanced accuracy", "r2": "R²"}
_MOST_PATTERNS = 12
_MOST_COUNTED_CLASSES = 8


def figures(result: Classification) -> dict[str, Figure]:
    drawn = {"scores": _overview(result)}
    if result.null is not None and result.null.size:
        drawn["null"] = _nulls(result, result.null)
    if patterns := result.parts_named("pattern"):
        drawn["patterns"] = _patterns(result, patterns)
    return drawn


def _grid(count: int, size: tuple[float, float] = (3.4, 3.0)) -> tuple[Figure, list[Any]]:
    rows = -(-count // 4)
    figure, axes = panels(rows, -(-count // rows), size)
    for spare in axes[count:]:
        spare.remove()
    return figure, axes[:count]


def _overview(result: Classification) -> Figure:
    figure, (first, *others) = _grid(1 + len(result.models))
    _scores(first, result)
    for index, ax in enumerate(others):
        if result.confusion is None or result.classes is None:
            _against_truth(ax, result, index)
        else:
            _confusion(ax, result.confusion[index], as_text(result.classes))
        ax.set_title(result.models[index])
    return figure


def _scores(ax: Any, result: Classification) -> None:
    score = result.meta.details["score"]
    values, places = getattr(result, score), np.arange(len(result.models))
    title = "Bars: 95% interval"
    by_subject = result.subject_accuracy
    if by_subject is not None and 1 < len(result.subjects) <= (result.fold >= 0).sum() / 4:
        offsets = places[:, None] + np.linspace(0.12, 0.36, len(result.subjects))
        ax.scatter(by_subject, offsets, s=7, color=GREY, alpha=0.6, linewidths=0, clip_on=False)
        title += "; grey: subjects"
    ax.hlines(places, *result.parts[f"interval/{score}"].T, color=COLOURS[0])
    ax.plot(values, places, "o", color=COLOURS[0], clip_on=False)
    ax.axvline(0 if result.classes is None else 1 / len(result.classes), color=GREY, linestyle=":")
    ax.set_yticks(places, result.models)
    ax.xaxis.set_major_locator(MaxNLocator(5))
    ax.set(xlabel=f"{_SCORES[score]} (dotted: chance)", ylim=(len(places) - 0.4, -0.6), title=title)
    if result.classes is not None:
        ax.set_xlim(0, 1)


def _confusion(ax: Any, counts: Array, classes: Array) -> None:
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    ax.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    if len(classes) <= _MOST_COUNTED_CLASSES:
        for (row, column), count in np.ndenumerate(counts):
            colour = "white" if shares[row, column] > 0.6 else "black"
            ax.text(column, row, f"{count:,}", ha="center", va="center", color=colour)
    _name_axes(ax, classes)
    ax.set(xlabel="Predicted", ylabel="True")


def _against_truth(ax: Any, result: Classification, index: int) -> None:
    label = result.meta.details["label"]
    truth, predicted = result.truth, result.predicted[index]
    ax.scatter(truth, predicted, s=10, alpha=0.6, linewidths=0, rasterized=len(truth) > 2000)
    ends = [np.nanmin(truth), np.nanmax(truth)]
    ax.plot(ends, ends, color=GREY, linestyle=":")
    ax.set(xlabel=f"True {label}", ylabel=f"Predicted {label}")


def _nulls(result: Classification, null: Array) -> Figure:
    assert result.p_value is not None
    score = result.meta.details["score"]
    figure, axes = _grid(len(null), (3.4, 2.4))
    for index, ax in enumerate(axes):
        ax.hist(null[index], bins=min(30, len(np.unique(null[index]))), color=GREY)
        ax.axvline(getattr(result, score)[index], color=COLOURS[1])
        ax.yaxis.set_major_locator(MaxNLocator(5, integer=True))
        ax.set_title(f"{result.models[index]}: p = {result.p_value[index]:.3g}")
        ax.set(xlabel=f"{_SCORES[score]} (line: observed)", ylabel="Relabellings")
    return figure


def _patterns(result: Classification, patterns: dict[str, Array]) -> Figure:
    shown = [
        (f"{model}: towards {name}", change.real)
        for model, changes in patterns.items()
        for name, change in zip(result.pattern_names(), changes, strict=True)
    ][:_MOST_PATTERNS]
    figure, axes = _grid(len(shown), (4.4, 3.6))
    for ax, (title, change) in zip(axes, shown, strict=True):
        limit = np.abs(change).max() or 1
        image = ax.imshow(change, cmap=DIVERGING, vmin=-limit, vmax=limit)
        figure.colorbar(image, ax=ax, shrink=0.8, label="Change in standardised covariance")
        _name_axes(ax, result.channels)
        ax.set_title(title)
    return figure


def _name_axes(ax: Any, names: Array) -> None:
    places = named_places(len(names))
    size = 9 if len(names) <= _MOST_COUNTED_CLASSES else 6
    crowded = sum(len(name) + 2 for name in names[places]) > 32
    ax.set_xticks(places, names[places], rotation=90 * crowded, fontsize=size)
    ax.set_yticks(places, names[places], fontsize=size)
