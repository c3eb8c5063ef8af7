"""The paper's Figures 2 and 3."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure

from hess.core.arrays import BoolArray, FloatArray
from hess.core.features import Features
from hess.family.problem import Problem
from hess.report.plots.genome_axis import argsort_by_position, label_ordinal_axis
from hess.report.plots.style import BLUE, GREY, RED, create_figure, truncate_label

MAX_HEATMAP_CELLS = 300  # per side; beyond it a cell shows the maximum of a block
MIN_MPPI_FOR_SIGN = 0.1


def _max_pool(values: FloatArray | BoolArray) -> FloatArray:
    pooled = values.astype(float)
    for axis, length in enumerate(values.shape):
        starts = (
            np.arange(min(length, MAX_HEATMAP_CELLS)) * length // min(length, MAX_HEATMAP_CELLS)
        )
        pooled = np.maximum.reduceat(pooled, starts, axis=axis)
    return pooled


def _draw_heatmap(
    axes: Axes, values: FloatArray, columns: Features, axis_label: str, title: str
) -> None:
    order = argsort_by_position(columns)
    image = axes.imshow(
        _max_pool(values[:, order]),
        cmap="Greys",
        norm=PowerNorm(0.7, 0, max(values.max(), 0.1)),
        extent=(0.5, len(columns) + 0.5, 0.5, len(values) + 0.5),
        origin="lower",
        aspect="auto",
        interpolation="none",
    )
    axes.set_title(title)
    axes.spines[:].set_visible(True)
    label_ordinal_axis(axes, "x", columns.select_features(order), axis_label)
    axes.figure.colorbar(image, ax=axes, location="bottom", shrink=0.7, aspect=30, pad=0.02)


def plot_association_and_linkage(
    problem: Problem, mppi: FloatArray, locus_probability: FloatArray
) -> Figure:
    study, loci = problem.study, problem.sibships.loci
    rows = argsort_by_position(study.responses)
    figure = create_figure(4.8)
    panels = figure.subplots(1, 1 + bool(len(loci)), sharey=True, squeeze=False)[0]
    _draw_heatmap(panels[0], mppi[rows], study.predictors, "Predictors", "Association: MPPI")
    cis = _max_pool(problem.design.cis[rows][:, argsort_by_position(study.predictors)])
    if min(cis.shape) > 1 and 0 < cis.mean() < 1:
        extent = panels[0].images[0].get_extent()
        panels[0].contour(cis, [0.5], colors=BLUE, linewidths=0.5, origin="lower", extent=extent)
    if len(loci):
        title = "Residual linkage: probability of the locus"
        _draw_heatmap(panels[1], locus_probability[rows], loci, "IBD markers", title)
    label_ordinal_axis(panels[0], "y", study.responses.select_features(rows), "Responses")
    return figure


def plot_predictor_profile(
    problem: Problem, predictor: int, mppi: FloatArray, effect: FloatArray
) -> Figure:
    study = problem.study
    order = argsort_by_position(study.responses)
    mppi, sign = mppi[order, predictor], np.sign(effect[order, predictor])
    x, shown = np.arange(1, len(order) + 1), mppi >= MIN_MPPI_FOR_SIGN
    colours = np.where(shown, np.where(sign > 0, RED, BLUE), GREY)
    figure = create_figure(3.2)
    top, bottom = figure.subplots(2, sharex=True, height_ratios=(1, 3))
    top.scatter(
        x[shown],
        sign[shown],
        s=8,
        c=colours[shown].tolist(),
        alpha=mppi[shown] if shown.any() else 1,
        lw=0,
    )
    top.axhline(0, color=GREY, lw=0.5)
    allele = study.predictors.counted_allele[predictor] or "the counted allele"
    top.set(ylim=(-1.6, 1.6), yticks=(-1, 1), yticklabels=("Lowers", "Raises"))
    top.set_title(
        f"{truncate_label(study.predictors.names[predictor])}: the effect of "
        f"{truncate_label(allele)}"
    )
    bottom.vlines(x, 0, mppi, colors=colours.tolist(), lw=np.clip(250 / len(x), 0.4, 4))
    bottom.set(ylabel="MPPI", ylim=(0, 1.02), xlim=(0, len(x) + 1))
    label_ordinal_axis(bottom, "x", study.responses.select_features(order), "Responses")
    return figure
