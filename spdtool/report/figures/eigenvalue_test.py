"""Group spectra, p-values and effects of each eigenvalue, and the axes that they belong to."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from spdtool.artifacts.eigenvalue_test import EigenvalueTest
from spdtool.report.style import COLOURS, DIVERGING, GREY, level_style, named_places, panels


def figures(test: EigenvalueTest) -> dict[str, Figure]:
    names = [""] if test.bands is None else [f"{band}: " for band in test.bands]
    bands = dict(zip(names, np.split(np.arange(len(test.p_raw)), len(names)), strict=True))
    figure, axes = panels(len(bands), 3)
    for row, (band, tests) in enumerate(bands.items()):
        for draw, axis in zip((_spectra, _p_values, _effects), axes[3 * row :], strict=False):
            axis.set_title(band + draw(axis, test, tests))
            _number_eigenvalues(axis)
    drawn = {"eigenvalues": figure}
    if test.loadings is not None and test.concordance is not None:
        drawn["loadings"], axes = panels(len(bands), 2, (4.6, 4.2))
        for row, (band, tests) in enumerate(bands.items()):
            _loadings(axes[2 * row], test, test.loadings[:, tests], band)
            _concordance(axes[2 * row + 1], test, test.concordance[tests], tests)
    return drawn


def _number_eigenvalues(axis: Any) -> None:
    axis.set_xlabel("Eigenvalue, largest first")
    axis.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))


def _mark_significant(
    axis: Any, test: EigenvalueTest, tests: Any, heights: Any, **style: Any
) -> None:
    found = test.p_adjusted[tests] <= test.meta.details["alpha"]
    if found.any():
        places = test.eigenvalue[tests][found]
        style |= {"color": "black", "ms": 7, "label": "significant", "zorder": 3}
        axis.plot(places, heights[found], "*", **style)


def _legend(axis: Any, **style: Any) -> None:
    # Passed explicitly, since Matplotlib would hide a level whose name starts with "_".
    lines = [line for line in axis.lines if not line.get_label().startswith("_child")]
    if lines:
        axis.legend(lines, [line.get_label() for line in lines], **style)


def _spectra(axis: Any, test: EigenvalueTest, tests: Any) -> str:
    places = test.eigenvalue[tests]
    for index, level in enumerate(test.levels):
        mean, sd = test.level_mean[index, tests], test.level_sd[index, tests]
        style = level_style(index)
        axis.plot(places, mean, ms=2.5, lw=1, label=str(level), **style)
        axis.fill_between(places, mean - sd, mean + sd, color=style["color"], alpha=0.18, lw=0)
    _mark_significant(
        axis, test, tests, np.full(len(tests), 0.03), transform=axis.get_xaxis_transform()
    )
    _legend(axis, title=test.meta.details["label"], loc="upper right")
    relative = test.meta.details["separate_gain"]
    axis.set_ylabel("log eigenvalue" + (", less the gain" if relative else ""))
    return "Mean spectra ± 1 SD"


def _p_values(axis: Any, test: EigenvalueTest, tests: Any) -> str:
    places, alpha = test.eigenvalue[tests], test.meta.details["alpha"]
    adjusted = -np.log10(test.p_adjusted[tests])
    axis.plot(places, -np.log10(test.p_raw[tests]), ".", color=GREY, label="uncorrected")
    axis.plot(places, adjusted, "o-", ms=3, lw=1, color=COLOURS[0], label="corrected")
    axis.axhline(-np.log10(alpha), color=COLOURS[1], ls="--", lw=1, label=f"p = {alpha:g}")
    _mark_significant(axis, test, tests, adjusted)
    axis.set(ylabel="−log₁₀ p", ylim=(-0.05, 1.3 * axis.get_ylim()[1]))
    _legend(axis, ncols=2, loc="upper center")
    return f"Permutation p-values ({test.meta.details['correction']})"


def _effects(axis: Any, test: EigenvalueTest, tests: Any) -> str:
    places, size = test.eigenvalue[tests], test.effect_size[tests]
    axis.axhline(0, color=GREY, lw=0.8)
    axis.vlines(places, test.effect_low[tests], test.effect_high[tests], color=COLOURS[0], lw=1)
    axis.plot(places, size, "o", ms=3, color=COLOURS[0])
    _mark_significant(axis, test, tests, size)
    covariates = ", ".join(test.meta.details["design"]["covariates"])
    adjusted = f",\nadjusted for {covariates}" if covariates else ""
    axis.set_ylabel(test.meta.details["effect"] + adjusted)
    return f"Effects with uncorrected {100 * (1 - test.meta.details['alpha']):g}% intervals"


def _loadings(axis: Any, test: EigenvalueTest, loadings: Any, band: str) -> None:
    limit, (size, count) = np.abs(loadings).max(), loadings.shape
    extent = (0.5, count + 0.5, size - 0.5, -0.5)
    image = axis.imshow(loadings, DIVERGING, aspect="auto", vmin=-limit, vmax=limit, extent=extent)
    named = named_places(size)
    axis.set_yticks(named, test.channels[named], fontsize=7)
    axis.set(title=f"{band}Axes of the reference", ylabel="Channel or region")
    axis.figure.colorbar(image, ax=axis, label="Loading")
    _number_eigenvalues(axis)


def _concordance(axis: Any, test: EigenvalueTest, concordance: Any, tests: Any) -> None:
    axis.plot(test.eigenvalue[tests], concordance, "o-", ms=3, lw=1, color=COLOURS[0])
    _mark_significant(axis, test, tests, concordance)
    axis.set(title="How far the matrices share each axis", ylabel="Concordance", ylim=(0, 1.02))
    _legend(axis)
    _number_eigenvalues(axis)
