"""Figures by condition: the Manhattan plot of cis and trans links, and strips of effects."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from hess.core.arrays import BoolArray, FloatArray, IntArray, StringArray
from hess.report.plots.genome_axis import GenomeAxis
from hess.report.plots.manhattan import Track, draw_stems, label_peaks, set_genome_limits
from hess.report.plots.style import (
    BLUE,
    CIS_COLOUR,
    GREY,
    HOTSPOT_COLOUR,
    MAX_LABEL_LENGTH,
    MAX_VECTOR_POINTS,
    TRANS_COLOUR,
    create_figure,
    truncate_label,
)
from hess.summaries.loci import Loci

MAX_STEM_CONDITIONS = 8  # with more, each condition is a row of dots
MAX_CONNECTED_RESPONSES = 60  # with more, the lines that join their effects hide the points
TICK_COUNTS = (1, 5, 20, 50, 100, 200, 500, 1000, 2000, 5000, 10_000, 20_000)
MIN_TICK_SPACING = 0.13  # inches
OVERVIEW_HEIGHT, PANEL_HEIGHT, ROW_HEIGHT = 1.9, 0.72, 0.13  # inches
MAX_DOT_AREA = 60
CHARACTERS_PER_INCH = 16  # of tick labels


def plot_manhattan_by_condition(loci: Loci, is_active: BoolArray, labels: dict[int, str]) -> Figure:
    """Called links by locus, trans upwards and cis downwards on a square-root scale.

    `is_active` is (called links, conditions). `labels`, by predictor, replace the leads' names.
    """
    study, locus_count = loci.associations.study, len(loci.leads)
    has_positions = loci.associations.labels.has_positions
    genome = GenomeAxis(study.predictors)
    all_x = genome.compute_coordinates(study.predictors)
    x, locus, is_cis = all_x[loci.leads], loci.locus[loci.called], loci.is_cis(loci.called)
    masks = [np.ones(len(locus), bool), *(is_active.T if len(study.conditions) > 1 else ())]
    trans, cis = (
        np.array([np.bincount(locus[mask & of_class], minlength=locus_count) for mask in masks])
        for of_class in (~is_cis, is_cis)
    )
    uses_dots = len(study.conditions) > MAX_STEM_CONDITIONS
    heights = [OVERVIEW_HEIGHT] + (
        [ROW_HEIGHT * len(study.conditions)] if uses_dots else [PANEL_HEIGHT] * (len(masks) - 1)
    )
    figure = create_figure(0.75 + sum(heights) + 0.1 * len(heights))
    panels = figure.subplots(len(heights), squeeze=False, height_ratios=heights)[:, 0]
    titles = ["Any condition" * (len(masks) > 1), *study.conditions.tolist()]
    for index, axes in enumerate(panels):
        set_genome_limits(axes, genome, all_x)
        if index and uses_dots:
            _draw_dot_rows(axes, x, trans[1:], loci.is_hotspot, study.conditions)
        else:
            _draw_mirrored_stems(axes, x, trans[index], cis[index], loci.is_hotspot)
            rows = slice(bool(index), None)  # the conditions share one scale
            _configure_count_axis(
                axes, trans[rows].max(initial=0), cis[rows].max(initial=0), heights[index]
            )
            axes.text(
                1.008, 0.5, truncate_label(titles[index], 14), va="center", transform=axes.transAxes
            )
        if axes is not panels[-1]:
            axes.set_xlabel("")
            axes.tick_params(which="both", labelbottom=not index, bottom=False)
    peaks = {
        int(np.flatnonzero(loci.leads == lead)[0]): name
        for lead, name in labels.items()
        if lead in loci.leads
    }
    outside = {lead: name for lead, name in labels.items() if lead not in loci.leads}
    peaks |= {locus_count + index: name for index, name in enumerate(outside.values())}
    padding = (0, len(outside))
    track = Track("", np.pad(trans[0] ** 0.5, padding), np.pad(loci.is_hotspot, padding), peaks)
    indices = np.append(loci.leads, list(outside)).astype(int)
    label_peaks(panels[0], all_x[indices], track, study.predictors.names[indices])
    if not len(locus):
        panels[0].text(0.5, 0.6, "Nothing is called", ha="center", transform=panels[0].transAxes)
    figure.supylabel("Called responses (square-root scale)", size=8)
    classes = {"Hotspot": HOTSPOT_COLOUR, "Other trans" if has_positions else "Other": TRANS_COLOUR}
    classes |= {"Cis (downwards)": CIS_COLOUR} if has_positions else {}
    handles = [Line2D([], [], marker="o", ms=3.5, lw=0, color=c) for c in classes.values()]
    figure.legend(handles, classes, loc="outside upper center", ncols=3, handletextpad=0)
    return figure


def _draw_mirrored_stems(
    axes: Axes, x: FloatArray, trans: IntArray, cis: IntArray, is_hotspot: BoolArray
) -> None:
    draw_stems(axes, x, -np.sqrt(cis), CIS_COLOUR, size=2)
    draw_stems(axes, x[~is_hotspot], np.sqrt(trans[~is_hotspot]), TRANS_COLOUR, size=2)
    draw_stems(axes, x[is_hotspot], np.sqrt(trans[is_hotspot]), HOTSPOT_COLOUR, size=8)
    axes.axhline(0, color="black", linewidth=0.4)


def _configure_count_axis(axes: Axes, max_trans: int, max_cis: int, inches: float) -> None:
    """Coordinates are signed square roots, and ticks are the counts that fit in `inches`."""
    top, bottom = max(max_trans, 2) ** 0.5, max_cis**0.5
    margin = top + bottom
    low, high = -bottom - 0.05 * margin * bool(max_cis), top + 0.16 * margin
    axes.set_ylim(low, high)
    spacing, ticks = MIN_TICK_SPACING * (high - low) / inches, {0.0: "0"}
    for count in sorted((2, 10, *TICK_COUNTS), reverse=True):
        for tick in (count**0.5, -(count**0.5)):
            if low <= tick <= high and all(abs(tick - other) >= spacing for other in ticks):
                ticks[tick] = f"{count:,}"
    axes.set_yticks(list(ticks), list(ticks.values()))


def _draw_dot_rows(
    axes: Axes, x: FloatArray, counts: IntArray, is_hotspot: BoolArray, conditions: StringArray
) -> None:
    row, locus = np.nonzero(counts)
    axes.scatter(
        x[locus],
        row,
        (MAX_DOT_AREA * counts[row, locus] / counts.max(initial=1)).clip(0.5),
        np.where(is_hotspot[locus], HOTSPOT_COLOUR, TRANS_COLOUR),
        linewidths=0,
        alpha=0.8,
        rasterized=len(row) > MAX_VECTOR_POINTS,
    )
    axes.set_yticks(range(len(conditions)), map(truncate_label, conditions.tolist()), size=6)
    axes.set_ylim(len(conditions) - 0.3, -0.7)
    title = f"Trans links, by area: at most {counts.max(initial=0):,}"
    axes.set_title(title, size=7)


def label_condition_axis(
    axes: Axes, conditions: StringArray, inches: float, counts: IntArray | None = None
) -> None:
    """Label 0, 1, ... on an x axis that is `inches` wide; turned if the labels would overlap."""
    max_length = max(MAX_LABEL_LENGTH, int(CHARACTERS_PER_INCH * inches / len(conditions)) - 4)
    labels = [truncate_label(name, max_length) for name in conditions.tolist()]
    if counts is not None:
        labels = [f"{label}\n{count:,}" for label, count in zip(labels, counts, strict=True)]
    longest = max(len(line) for label in labels for line in label.split("\n"))
    if (longest + 1) * len(labels) <= CHARACTERS_PER_INCH * inches:
        axes.set_xticks(range(len(labels)), labels)
    else:
        size = min(7, 62 * inches / len(labels))
        labels = [label.replace("\n", ": ") for label in labels]
        axes.set_xticks(range(len(labels)), labels, rotation=90, size=size)
    axes.set_xlim(-0.5, len(labels) - 0.5)


def draw_effect_strips(
    axes: Axes, effects: FloatArray, is_active: BoolArray, conditions: StringArray, inches: float
) -> None:
    """Draw a point per response and condition, and count the active ones under each condition."""
    jitter = np.random.default_rng(0).uniform(-0.24, 0.24, (len(effects), 1))
    x = np.arange(len(conditions)) + jitter
    if len(effects) <= MAX_CONNECTED_RESPONSES:
        lines = list(np.stack([x, effects], axis=2))
        axes.add_collection(LineCollection(lines, colors=GREY, linewidths=0.3, alpha=0.5))
    size, rasterized = float(np.clip(900 / len(effects), 2.5, 10)), x.size > MAX_VECTOR_POINTS
    for mask, colour in ((~is_active, GREY), (is_active, BLUE)):
        axes.scatter(
            x[mask], effects[mask], size, colour, lw=0, alpha=0.8, zorder=3, rasterized=rasterized
        )
    axes.axhline(0, color="black", linewidth=0.5)
    label_condition_axis(axes, conditions, inches, is_active.sum(axis=0))


def format_effect_label(counted_allele: str) -> str:
    return f"Effect per {truncate_label(counted_allele, 8)} allele" if counted_allele else "Effect"
