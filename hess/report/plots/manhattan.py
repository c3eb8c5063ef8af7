"""Manhattan plots: how many responses each position in the genome acts on."""

from dataclasses import dataclass, field
from itertools import product
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from hess.core.arrays import BoolArray, FloatArray, IntArray, StringArray
from hess.core.features import Features
from hess.report.plots.genome_axis import GenomeAxis
from hess.report.plots.style import (
    BLUE,
    GREY,
    MAX_VECTOR_POINTS,
    PALETTE,
    RED,
    create_figure,
    truncate_label,
)

if TYPE_CHECKING:
    from hess.summaries.comparison import Comparison

MAX_PEAK_LABELS = 10
MAX_LABEL_OFFSETS = 4  # text lines by which a user's label may be raised
CHARACTER_WIDTH = 0.0095  # of a peak's name, as a fraction of the axis
LINE_HEIGHT = 0.07
Y_LIMIT_FACTOR = 1.14
MARKERS = "os^Dv<>"


@dataclass(frozen=True)
class Track:
    """A height for every predictor."""

    title: str
    heights: IntArray | FloatArray
    is_hotspot: BoolArray
    labels: dict[int, str] = field(default_factory=dict)  # by predictor; else the tallest are named


def plot_manhattan(
    predictors: Features, tracks: list[Track], y_label: str = "Called responses"
) -> Figure:
    """One panel per track, with the hotspots in red and the tallest of them named."""
    genome = GenomeAxis(predictors)
    x = genome.compute_coordinates(predictors)
    figure = create_figure(0.6 + 2 * len(tracks))
    for axes, track in zip(figure.subplots(len(tracks), squeeze=False)[:, 0], tracks, strict=True):
        draw_stems(axes, x[~track.is_hotspot], track.heights[~track.is_hotspot], BLUE, size=5)
        draw_stems(
            axes, x[track.is_hotspot], track.heights[track.is_hotspot], RED, "Hotspot", size=12
        )
        _configure_axes(axes, genome, x, track.heights.max(), y_label)
        axes.set_title(track.title)
        label_peaks(axes, x, track, predictors.names)
    marked = [
        axes for axes, track in zip(figure.axes, tracks, strict=True) if track.is_hotspot.any()
    ]
    if marked:
        marked[0].legend(loc="lower right", bbox_to_anchor=(1, 0.97), handletextpad=0, borderpad=0)
    return figure


def plot_run_comparison(comparison: "Comparison") -> Figure:
    """All runs in one panel, each with its own colour and symbol."""
    predictors, table = comparison.predictors, comparison.hotspots
    tracks = [
        Track(
            label,
            table[f"n_responses_{label}"].fill_null(0).to_numpy(),
            table[f"is_hotspot_{label}"].fill_null(False).to_numpy(),
        )
        for label in comparison.runs["run"]
    ]
    genome = GenomeAxis(predictors)
    x = genome.compute_coordinates(predictors)
    figure = create_figure(3.2)
    axes = figure.subplots()
    handles = []
    for index, track in enumerate(tracks):
        colour, marker = PALETTE[index % len(PALETTE)], MARKERS[index % len(MARKERS)]
        draw_stems(axes, x, track.heights, colour, marker=marker, size=18, unfilled=True)
        handles.append(axes.collections[-1])
    max_height = np.max([track.heights for track in tracks], axis=0)
    _configure_axes(axes, genome, x, max_height.max(), "Called responses")
    marked = np.any([track.is_hotspot for track in tracks], axis=0)
    label_peaks(axes, x, Track("", max_height, np.asarray(marked)), predictors.names)
    titles = [truncate_label(track.title) for track in tracks]
    figure.legend(handles, titles, loc="outside upper center", ncols=min(len(tracks), 5))
    return figure


def draw_stems(
    axes: Axes,
    x: FloatArray,
    heights: IntArray | FloatArray,
    colour: str,
    label: str | None = None,
    *,
    size: float,
    marker: str = "o",
    unfilled: bool = False,
) -> None:
    x, heights = x[heights != 0], heights[heights != 0]
    rasterized = len(x) > MAX_VECTOR_POINTS
    axes.vlines(x, 0, heights, colour, linewidth=0.6, alpha=0.55, rasterized=rasterized)
    axes.scatter(
        x,
        heights,
        size,
        marker=marker,
        facecolors="none" if unfilled else colour,
        edgecolors=colour,
        linewidths=0.8 if unfilled else 0,
        label=label,
        rasterized=rasterized,
        zorder=3,
    )


def set_genome_limits(axes: Axes, genome: GenomeAxis, x: FloatArray) -> None:
    margin = 0.5 + 0.01 * np.ptp(x)
    axes.set_xlim(x.min() - margin, x.max() + margin)
    genome.configure_axis(axes)


def _configure_axes(
    axes: Axes, genome: GenomeAxis, x: FloatArray, max_height: float, y_label: str
) -> None:
    axes.set(ylabel=y_label, ylim=(0, max(max_height, 1) * Y_LIMIT_FACTOR))
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
    set_genome_limits(axes, genome, x)
    if max_height == 0:
        axes.text(0.5, 0.5, "Nothing is called", ha="center", transform=axes.transAxes)


def label_peaks(axes: Axes, x: FloatArray, track: Track, names: StringArray) -> None:
    """Annotate peaks at positions that overlap no stem or other label.

    Labels in `track.labels` may be raised to avoid an overlap, and are drawn even if none is free.
    """
    (left, right), (bottom, top) = axes.get_xlim(), axes.get_ylim()
    x_fraction, y_fraction = (x - left) / (right - left), (track.heights - bottom) / (top - bottom)
    peaks = np.array(list(track.labels)) if track.labels else np.flatnonzero(track.is_hotspot)
    y_offsets = LINE_HEIGHT * np.arange(MAX_LABEL_OFFSETS if track.labels else 1)
    occupied: list[tuple[float, float, float]] = []

    def is_free(middle: float, half_width: float, height: float) -> bool:
        crosses_stem = (
            (abs(x_fraction - middle) < half_width) & (y_fraction > height + 0.01)
        ).any()
        return not crosses_stem and not any(
            abs(middle - other) < half_width + other_half_width
            and abs(height - other_height) < LINE_HEIGHT
            for other, other_half_width, other_height in occupied
        )

    for peak in peaks[np.argsort(-y_fraction[peaks], kind="stable")]:
        name = truncate_label(track.labels.get(peak, str(names[peak])))
        half_width = CHARACTER_WIDTH * len(name) / 2
        positions = [
            (
                float(np.clip(x_fraction[peak] + shift, half_width, 1 - half_width)),
                half_width,
                y_fraction[peak] + y_offset,
            )
            for y_offset, shift in product(y_offsets, (0, half_width, -half_width))
        ]
        positions = [position for position in positions if is_free(*position)] + positions * bool(
            track.labels
        )
        if not positions:
            continue
        occupied.append(positions[0])
        middle, _, height = positions[0]
        leader = {"arrowstyle": "-", "linewidth": 0.4, "color": GREY, "shrinkA": 0}
        axes.annotate(
            name,
            (x_fraction[peak], y_fraction[peak]),
            (middle, height + 0.03),
            "axes fraction",
            arrowprops=None if (middle, height) == (x_fraction[peak], y_fraction[peak]) else leader,
            size=6.5,
            ha="center",
        )
        if len(occupied) == MAX_PEAK_LABELS and not track.labels:
            break
