"""The figures of a pleiotropy run."""

import numpy as np
import polars as pl
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import LogLocator

from hess.core.arrays import BoolArray, StringArray
from hess.pleiotropy.results.estimates import Results
from hess.pleiotropy.studies import Studies
from hess.report.plots.style import BLUE, GREY, PALETTE, RED, create_figure, truncate_label

MAX_BARS = 15
MAX_EFFECTS = 30
MAX_PANEL_COLUMNS = 3
STATUS_COLOURS = {"Selected": RED, "In the fit only": BLUE, "Not in the fit": GREY}
MARKERS = "os^Dv<>"


def _format_labels(rows: pl.DataFrame) -> list[str]:
    if "predictor" not in rows.columns:
        return [truncate_label(group) for group in rows["group"]]
    return [
        truncate_label(name)
        if name == group
        else f"{truncate_label(name)} ({truncate_label(group)})"
        for name, group in rows.select("predictor", "group").iter_rows()
    ]


def _get_status_colours(selected: BoolArray, in_fit: BoolArray) -> StringArray:
    return np.where(selected, RED, np.where(in_fit, BLUE, GREY))


def _add_status_legend(figure: Figure, *extra_handles: Artist) -> None:
    handles = [
        *(Patch(color=colour, label=label) for label, colour in STATUS_COLOURS.items()),
        *extra_handles,
    ]
    figure.legend(handles=handles, loc="outside upper center", ncols=len(handles))


def plot_selection_rates(predictors: pl.DataFrame, groups: pl.DataFrame) -> Figure:
    """The highest rates in the tables of predictor and group selection."""
    figure = create_figure(1.1 + 0.17 * min(len(predictors), MAX_BARS))
    panels = {"Predictors": predictors.head(MAX_BARS), "Groups": groups.head(MAX_BARS)}
    for axes, (title, rows) in zip(figure.subplots(1, 2), panels.items(), strict=True):
        colours = _get_status_colours(rows["selected"].to_numpy(), rows["in_fit"].to_numpy())
        axes.barh(
            range(len(rows)), rows["selection_rate"], color=colours, tick_label=_format_labels(rows)
        )
        axes.set(title=title, xlim=(0, 1), xlabel="Share of bootstrap refits")
        axes.set_ylim(min(len(predictors), MAX_BARS) - 0.4, -0.6)
    _add_status_legend(figure)
    return figure


def plot_effects(studies: Studies, results: Results, predictors: pl.DataFrame) -> Figure:
    """Each study's coefficient of the leading predictors in the fit."""
    rows = predictors.filter("in_fit").head(MAX_EFFECTS)
    index = {name: j for j, name in enumerate(studies.predictors.names.tolist())}
    values = results.estimate.coefficients[:, [index[name] for name in rows["predictor"]]]
    figure = create_figure(1.1 + 0.17 * len(rows))
    axes, positions = figure.subplots(), np.arange(len(rows))
    axes.axvline(0, color=GREY, linewidth=0.6)
    axes.hlines(positions, values.min(axis=0), values.max(axis=0), GREY, linewidth=0.6)
    handles = []
    for k, series in enumerate(values):
        colour, marker = PALETTE[k % len(PALETTE)], MARKERS[k % len(MARKERS)]
        handles.append(axes.scatter(series, positions, 18, color=colour, marker=marker, zorder=3))
    axes.set_yticks(positions, _format_labels(rows))
    for label, selected in zip(axes.get_yticklabels(), rows["selected"], strict=True):
        label.set_fontweight("bold" if selected else "normal")
    axes.set(ylim=(len(rows) - 0.4, -0.6), xlabel="Penalised log odds ratio")
    names = [truncate_label(name) for name in studies.names]
    figure.legend(handles, names, loc="outside upper center", ncols=min(len(names), 5))
    return figure


def _configure_lambda_axis(axes: Axes, chosen: float) -> None:
    axes.axvline(chosen, color="black", linewidth=0.7, linestyle="--", label="Chosen lambda")
    axes.set(xscale="log", xlabel="Lambda")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.invert_xaxis()


def plot_cross_validation(results: Results) -> Figure:
    figure = create_figure(3)
    axes, label = figure.subplots(), "Other alphas"
    for curve in results.curves:
        if curve.alpha != results.estimate.alpha:
            axes.plot(curve.lambdas, curve.deviance, ".-", color=GREY, lw=0.6, ms=2, label=label)
            label = "_"
    chosen = next(curve for curve in results.curves if curve.alpha == results.estimate.alpha)
    axes.errorbar(
        chosen.lambdas,
        chosen.deviance,
        chosen.se,
        fmt="o-",
        color=RED,
        markersize=2.5,
        elinewidth=0.5,
        label=f"Alpha {chosen.alpha:g}, with standard errors",
    )
    _configure_lambda_axis(axes, results.estimate.lambda_)
    axes.set_ylabel("Held-out deviance per person")
    figure.legend(loc="outside upper center", ncols=3)
    return figure


def plot_path(studies: Studies, results: Results) -> Figure:
    path, n_studies = results.estimate.path, len(studies.cohorts)
    column_count = min(n_studies, MAX_PANEL_COLUMNS)
    row_count = -(-n_studies // column_count)
    figure = create_figure(0.5 + 2.3 * row_count)
    colours = _get_status_colours(results.selection.selected, results.estimate.in_fit)[
        path.predictors
    ]
    for k, name in enumerate(studies.names):
        axes = figure.add_subplot(
            row_count, column_count, k + 1, sharey=figure.axes[0] if k else None
        )
        lines = np.stack(np.broadcast_arrays(path.lambdas, path.coefficients[:, k].T), axis=-1)
        _configure_lambda_axis(axes, results.estimate.lambda_)
        for colour, width in ((GREY, 0.4), (BLUE, 0.6), (RED, 0.9)):
            series = list(lines[colours == colour])
            axes.add_collection(LineCollection(series, colors=colour, lw=width))
        axes.autoscale_view()
        axes.set(title=truncate_label(name), ylabel="Coefficient" if k % column_count == 0 else "")
    _add_status_legend(figure, *figure.axes[0].lines)
    return figure
