"""Figures of the called links: where they lie, and how many each bFDR allows."""

import numpy as np
from matplotlib.figure import Figure

from hess.core.arrays import BoolArray, FloatArray, IntArray
from hess.report.plots.genome_axis import GenomeAxis
from hess.report.plots.style import (
    CIS_COLOUR,
    GREY,
    HOTSPOT_COLOUR,
    MAX_VECTOR_POINTS,
    RED,
    TRANS_COLOUR,
    create_figure,
)
from hess.study.study import Study
from hess.summaries.fdr import Calls

CURVE_POINTS = 1000
DEFAULT_MAX_BFDR = 0.3  # the largest bFDR drawn, unless the calls go further


def plot_link_map(
    study: Study,
    response: IntArray,
    predictor: IntArray,
    is_cis: BoolArray,
    is_in_hotspot: BoolArray,
    hotspot_leads: IntArray,
) -> Figure:
    """Each link at its predictor's and its response's position, and a line at each hotspot."""
    x_genome, y_genome = GenomeAxis(study.predictors), GenomeAxis(study.responses)
    if x_genome.chromosomes == y_genome.chromosomes:  # one scale puts cis links on the diagonal
        x_genome = y_genome = GenomeAxis(study.predictors, study.responses)
    all_x = x_genome.compute_coordinates(study.predictors)
    x, y = all_x[predictor], y_genome.compute_coordinates(study.responses)[response]
    size = float(np.clip(4000 / max(len(x), 1), 1.6, 9))

    figure = create_figure(5.8, 5.8)
    axes = figure.subplots()
    axes.vlines(
        all_x[hotspot_leads],
        0,
        1,
        HOTSPOT_COLOUR,
        lw=1.5,
        alpha=0.12,
        transform=axes.get_xaxis_transform(),
    )
    for mask, colour, name in (
        (is_cis, CIS_COLOUR, "Cis"),
        (~is_cis & ~is_in_hotspot, TRANS_COLOUR, "Other trans"),
        (~is_cis & is_in_hotspot, HOTSPOT_COLOUR, "Trans, in a hotspot"),
    ):
        label, rasterized = f"{name} ({mask.sum():,})", len(x) > MAX_VECTOR_POINTS
        axes.scatter(
            x[mask], y[mask], size, colour, lw=0, label=label, rasterized=rasterized, zorder=3
        )
    x_genome.configure_axis(axes, "x", "Predictor position (chromosome)")
    y_genome.configure_axis(axes, "y", "Response position (chromosome)")
    figure.legend(loc="outside upper right", ncols=3, markerscale=4 / size**0.5, handletextpad=0)
    return figure


def plot_bfdr_curve(
    probability: FloatArray, calls: Calls, quantity: str = "MPPI", noun: str = "associations"
) -> Figure:
    """The bFDR against the threshold on `probability`, and the calls that each bFDR allows."""
    descending = np.sort(probability)[::-1]
    bfdr = np.cumsum(1 - descending) / np.arange(1, len(descending) + 1)
    max_bfdr = min(1, max(DEFAULT_MAX_BFDR, 1.2 * calls.bfdr))

    figure = create_figure(2.5)
    by_threshold, by_bfdr = figure.subplots(1, 2)
    thresholds = np.linspace(0, 1, CURVE_POINTS)
    by_threshold.plot(thresholds, np.r_[0, bfdr][np.searchsorted(-descending, -thresholds)])
    by_threshold.set(
        xlabel=f"{quantity} threshold", ylabel="Bayesian FDR", xlim=(0, 1), ylim=(0, None)
    )
    rates = np.linspace(0, max_bfdr, CURVE_POINTS)
    allowed = np.searchsorted(np.sort(calls.entry_bfdr), rates, side="right")
    by_bfdr.plot(rates, allowed)
    by_bfdr.set(xlabel="Bayesian FDR", ylabel=f"Called {noun}", xlim=(0, max_bfdr))
    by_bfdr.set_ylim(0, max(1, allowed[-1]) * 1.05)
    by_bfdr.yaxis.get_major_locator().set_params(integer=True)
    points = [(by_bfdr, calls.bfdr, calls.called.sum())]
    if not calls.class_thresholds:  # classes that are called apart have no common threshold
        points.append((by_threshold, calls.threshold, calls.achieved))
    for axes, x, y in points:
        axes.plot([x, x, 0], [0, y, y], color=GREY, linestyle=":", linewidth=0.8)
        axes.plot(x, y, "o", color=RED, markersize=4, clip_on=False)
    return figure
