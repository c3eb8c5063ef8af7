"""Effect and correlation figures of the largest hotspots."""

import numpy as np
from matplotlib.figure import Figure

from hess.hotspot.results.analysis import Analysis
from hess.hotspot.results.locus_effects import collect_locus_effects
from hess.report.plots.conditions import draw_effect_strips, format_effect_label
from hess.report.plots.style import BLUE, GREY, PAGE_WIDTH, create_figure, truncate_label
from hess.summaries.formatting import format_count

MAX_PANELS = 6
MAX_CONDITIONS = 3
STAGE_TITLES = ("Expression", "After the hotspot alone", "After each best model")


def plot_effects_by_condition(analysis: Analysis) -> Figure:
    """A panel per hotspot locus, and a point per called response and condition."""
    study, loci = analysis.study, analysis.loci
    top = analysis.top_loci[:MAX_PANELS]
    n_conditions = len(study.conditions)
    n_columns = min(len(top), 3 if n_conditions <= 3 else 2 if n_conditions <= 8 else 1)
    n_rows = -(-len(top) // n_columns)
    width = PAGE_WIDTH if n_conditions > 8 else min(3.6 * n_columns, PAGE_WIDTH)
    figure = create_figure(0.4 + 2.1 * n_rows, width)
    for panel, locus in enumerate(top, 1):
        axes = figure.add_subplot(n_rows, n_columns, panel)
        effects, lead = collect_locus_effects(analysis, locus), loci.leads[locus]
        inches = width / n_columns - 0.55
        draw_effect_strips(axes, effects.mean, effects.is_active, study.conditions, inches)
        name = truncate_label(study.predictors.names[lead], 16 if n_columns > 2 else 32)
        axes.set_title(f"{name}: {format_count(len(effects.links), 'target')}")
        axes.set_ylabel(format_effect_label(study.predictors.counted_allele[lead]))
    for label, colour in (("Active", BLUE), ("Not active", GREY)):
        figure.axes[0].scatter([], [], 14, colour, linewidths=0, label=label)
    figure.legend(loc="outside upper right", ncols=2, handletextpad=0)
    return figure


def plot_correlation_heatmaps(analysis: Analysis) -> Figure:
    """For the largest hotspot: a column per stage, in the conditions where it explains most."""
    lead = analysis.correlations[0].predictor
    plotted = sorted(
        (correlation for correlation in analysis.correlations if correlation.predictor == lead),
        key=lambda correlation: correlation.mean_absolute[1] - correlation.mean_absolute[0],
    )[:MAX_CONDITIONS]
    figure = create_figure(0.15 + 2.35 * len(plotted))
    grid = figure.subplots(len(plotted), len(STAGE_TITLES), squeeze=False)
    for row, correlation in zip(grid, plotted, strict=True):
        vectors = np.linalg.eigh(correlation.matrices[0]).eigenvectors
        order = np.argsort(
            np.arctan2(vectors[:, -2], vectors[:, -1] * np.sign(vectors[:, -1].sum()))
        )
        for axes, title, matrix, mean in zip(
            row, STAGE_TITLES, correlation.matrices, correlation.mean_absolute, strict=True
        ):
            image = axes.imshow(
                matrix[np.ix_(order, order)], cmap="RdBu_r", vmin=-1, vmax=1, interpolation="none"
            )
            axes.set(xticks=[], yticks=[], xlabel=f"mean |r| = {mean:.2f}")
            axes.spines[:].set_visible(True)
            if correlation is plotted[0]:
                axes.set_title(title)
        condition = truncate_label(analysis.study.conditions[correlation.condition])
        prefix = f"{condition}\n" * (len(analysis.study.conditions) > 1)
        row[0].set_ylabel(prefix + format_count(len(order), "response"))
    figure.colorbar(image, ax=grid, label="Correlation", shrink=0.75 / len(plotted), aspect=14)
    return figure
