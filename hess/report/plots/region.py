"""The figure of `hess plot`: one region, with expression by genotype and effects by condition."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import BoundaryNorm, ListedColormap
from matplotlib.figure import Figure

from hess.core.arrays import BoolArray, FloatArray, StringArray
from hess.core.features import Features
from hess.report.plots.conditions import (
    draw_effect_strips,
    format_effect_label,
    label_condition_axis,
)
from hess.report.plots.gene_track import draw_gene_track
from hess.report.plots.style import (
    BLUE,
    GREY,
    HOTSPOT_COLOUR,
    MAX_VECTOR_POINTS,
    PALETTE,
    create_figure,
    truncate_label,
)

LD_COLOURS = ListedColormap(["#B9C0C8", "#56B4E9", "#009E73", "#E69F00", "#D55E00"])
LD_BINS = BoundaryNorm(np.linspace(0, 1, 6), 5, clip=True)
SET_MARKERS = "osD^v"
BP_PER_MB = 1e6
MAX_GENOTYPE_LEVELS = 5
MIN_LEVEL_FRACTION = 0.02


@dataclass(frozen=True)
class Region:
    """What is drawn for one response, or for the responses of one locus."""

    title: str
    points: pl.DataFrame  # predictor, chrom, pos, r2, neg_log10_p, mppi and signal
    x: FloatArray  # of each point, in bp; or its number in the input, without positions
    limits: tuple[float, float]  # of the axis, in the units of `x`
    lead: Features  # one predictor
    condition: str  # of the association and the expression; empty if the study has only one
    set_labels: dict[int, str]  # by the `signal` of `points`
    interval: tuple[float, float] | None  # of a hotspot's position
    genes: Features
    highlighted_genes: dict[int, str]  # by index in `genes`, what follows its name
    expression_name: str
    genotypes: FloatArray  # of the lead, in the samples of `expression`
    expression: FloatArray
    conditions: StringArray
    effects: FloatArray  # (responses, conditions)
    effect_sd: FloatArray
    is_active: BoolArray


def plot_region(region: Region) -> Figure:
    has_position = bool(np.isfinite(region.lead.pos[0]))
    figure = create_figure(7.3 if has_position else 6.3)
    grid = figure.add_gridspec(2, height_ratios=(4.9 if has_position else 3.9, 2.4))
    upper, lower = figure.add_subfigure(grid[0]), figure.add_subfigure(grid[1])
    heights = (1.7, 1.2, 1.1)[: 2 + has_position]
    panels = upper.subplots(len(heights), sharex=True, height_ratios=heights)
    unit = BP_PER_MB if has_position else 1
    _draw_points(panels[0], panels[1], region, region.x / unit)
    low, high = np.divide(region.limits, unit)
    margin = 0.02 * (high - low) or 0.5
    panels[0].set_xlim(low - margin, high + margin)
    upper.colorbar(
        ScalarMappable(LD_BINS, LD_COLOURS),
        ax=panels[0],
        label="r² with the lead",
        aspect=12,
        pad=0.01,
    )
    if has_position:
        draw_gene_track(panels[2], region.genes, region.highlighted_genes, region.lead.pos[0], unit)
        chrom = truncate_label(region.lead.chrom[0])
        panels[2].set_xlabel(f"Position on chromosome {chrom} (Mb)")
    else:
        panels[1].set_xlabel("Predictor, in the input's order")
        panels[1].xaxis.get_major_locator().set_params(integer=True)
    panels[-1].ticklabel_format(axis="x", useOffset=False, style="plain")
    upper.align_ylabels()
    by_genotype, by_condition = lower.subplots(1, 2, width_ratios=(2, 3))
    _draw_expression(by_genotype, region)
    _draw_effects(by_condition, region)
    return figure


def _draw_points(association_axes: Axes, mppi_axes: Axes, region: Region, x: FloatArray) -> None:
    points, is_mean = region.points, len(region.effects) > 1
    r2, size = points["r2"].to_numpy(), 16 if len(points) < 500 else 7
    order, rasterized = np.argsort(r2, kind="stable"), len(x) > MAX_VECTOR_POINTS
    lead = points["predictor"].index_of(str(region.lead.names[0]))
    condition = f"\nin {truncate_label(region.condition)}" * bool(region.condition)
    for axes, column, label in (
        (association_axes, "neg_log10_p", f"−log₁₀ P{condition}"),  # noqa: RUF001
        (mppi_axes, "mppi", "MPPI"),
    ):
        y = points[column].to_numpy()
        colours = LD_COLOURS(LD_BINS(r2[order]))
        axes.scatter(x[order], y[order], size, colours, linewidths=0, rasterized=rasterized)
        axes.scatter(x[lead], y[lead], 24, "#7B3294", marker="D", lw=0, zorder=4)
        top = max(y.max(), 0.05 if axes is mppi_axes else 1)
        axes.set(ylabel="Mean " * is_mean + label, ylim=(-0.05 * top, 1.1 * top))
    name = f"Lead: {truncate_label(region.lead.names[0], 40)}"
    association_axes.collections[-1].set_label(name)
    association_axes.set_title(region.title, pad=14)
    mppi = points["mppi"].to_numpy()
    for index, (signal, label) in enumerate(region.set_labels.items()):
        members = points["signal"].eq_missing(signal).to_numpy()
        mppi_axes.scatter(
            x[members],
            mppi[members],
            size + 24,
            marker=SET_MARKERS[index % len(SET_MARKERS)],
            facecolors="none",
            edgecolors=PALETTE[-1 - 3 * (index % 3)],
            linewidths=0.5,
            label=label,
            zorder=5,
        )
    if region.interval:
        low, high = np.divide(region.interval, BP_PER_MB)
        for axes in (association_axes, mppi_axes):
            span = axes.axvspan(low, high, color=HOTSPOT_COLOUR, alpha=0.14, lw=0.8, zorder=0)
        span.set_label("95% interval of the position")
    for axes in (association_axes, mppi_axes):
        if axes.get_legend_handles_labels()[0]:
            axes.legend(
                loc="lower left",
                bbox_to_anchor=(0, 1),
                ncols=3,
                borderpad=0,
                borderaxespad=0.2,
                handletextpad=0.3,
            )


def _group_genotypes(genotypes: FloatArray) -> FloatArray | None:
    """Round dosages and imputed values to genotypes; None if the predictor is continuous."""
    if genotypes.min() >= 0 and 1.5 < genotypes.max() <= 2:
        return genotypes.round()
    values, counts = np.unique(genotypes, return_counts=True)
    levels = values[counts >= max(2, MIN_LEVEL_FRACTION * len(genotypes))]
    if 1 < len(levels) <= MAX_GENOTYPE_LEVELS and np.isin(genotypes, levels).mean() > 0.5:
        return levels[abs(genotypes[:, None] - levels).argmin(axis=1)]
    return None


def _draw_expression(axes: Axes, region: Region) -> None:
    x, y, lead = region.genotypes, region.expression, region.lead
    groups, allele = _group_genotypes(x), truncate_label(lead.counted_allele[0], 8)
    if groups is not None:
        levels, index, counts = np.unique(groups, return_inverse=True, return_counts=True)
        axes.boxplot(
            [y[groups == level] for level in levels],
            positions=range(len(levels)),
            tick_labels=[f"{v:.3g}\nn = {n:,}" for v, n in zip(levels, counts, strict=True)],
            widths=0.6,
            showfliers=False,
            showcaps=False,
            medianprops={"color": "black"},
            boxprops={"linewidth": 0.6},
            whiskerprops={"linewidth": 0.6},
        )
        x = index + np.random.default_rng(0).uniform(-0.22, 0.22, len(y))
    axes.scatter(x, y, 4, BLUE, linewidths=0, alpha=0.55, rasterized=len(y) > MAX_VECTOR_POINTS)
    condition = f" in {truncate_label(region.condition, 16)}" * bool(region.condition)
    axes.set_title(truncate_label(region.expression_name, 20) + condition)
    axes.set_xlabel(f"Copies of {allele} at the lead" if allele else "Genotype of the lead")
    axes.set_ylabel("Adjusted expression")


def _draw_effects(axes: Axes, region: Region) -> None:
    effects, conditions, inches = region.effects, region.conditions, 3.6
    axes.set_ylabel(format_effect_label(region.lead.counted_allele[0]))
    if len(effects) > 1:
        draw_effect_strips(axes, effects, region.is_active, conditions, inches)
        axes.set_title("Effects on its responses, and the number active (blue)")
    elif np.isnan(effects).all():
        axes.set_axis_off()
        message = "No probable signal here,\nso no effect is estimated"
        axes.text(0.5, 0.5, message, ha="center", transform=axes.transAxes)
    else:
        axes.axhline(0, color=GREY, linewidth=0.6)
        errors = 1.96 * region.effect_sd[0]
        axes.errorbar(range(len(conditions)), effects[0], errors, fmt="o", ms=3.5, color=BLUE)
        label_condition_axis(axes, conditions, inches)
        axes.set_title("Effect of the lead, ± 1.96 posterior SD")
