"""Lay chromosomes end to end along an axis."""

from typing import Literal

import numpy as np
from matplotlib.axes import Axes

from hess.core.arrays import FloatArray, IntArray
from hess.core.features import Features
from hess.report.plots.style import GREY, truncate_label
from hess.study.genome import sort_chromosomes
from hess.summaries.genome import index_chromosomes
from hess.summaries.labels import get_display_names

GAP_FRACTION = 0.004  # between chromosomes, as a fraction of the genome
LABEL_CHARACTER_WIDTH = 0.011  # the fraction of the axis that one character of a label needs
LABEL_HEIGHT = 0.02  # likewise, on a vertical axis
MAX_FEATURE_LABELS = 30  # an ordinal axis with more features labels chromosomes instead


class GenomeAxis:
    """Maps features to axis coordinates by bp, or else by cM, or else by input order."""

    def __init__(self, *features: Features) -> None:
        chrom = np.concatenate([group.chrom for group in features])
        self.unit = "pos" if any(np.isfinite(group.pos).any() for group in features) else "cm"
        position = np.concatenate([getattr(group, self.unit) for group in features])
        is_known = ~np.isnan(position) & (chrom != "")
        names, index = index_chromosomes(chrom[is_known])
        self.chromosomes = sort_chromosomes(names)
        self.n_unpositioned = int((~is_known).sum())
        position = position[is_known]
        spans = [position[index == k] for k in np.searchsorted(names, self.chromosomes)]
        self.first = np.array([span.min() for span in spans])
        self.lengths = np.array([np.ptp(span) or 1.0 for span in spans])
        self.gap = GAP_FRACTION * self.lengths.sum()
        self.starts = np.cumsum([0, *(self.lengths + self.gap)])
        # Features without a position go in an extra segment at the end.
        self.unpositioned_length = (
            max(self.n_unpositioned / max(is_known.sum(), 1), 0.02) * self.starts[-1]
        )

    def compute_coordinates(self, features: Features) -> FloatArray:
        if not self.chromosomes:
            return np.arange(1.0, len(features) + 1)
        offset_of = dict(zip(self.chromosomes, self.starts[:-1] - self.first, strict=True))
        names, index = index_chromosomes(features.chrom)
        offsets = np.array([offset_of.get(name, np.nan) for name in names.tolist()])
        coordinates: FloatArray = getattr(features, self.unit) + offsets[index]
        unpositioned = np.isnan(coordinates)
        coordinates[unpositioned] = self.starts[-1] + np.linspace(
            0, self.unpositioned_length, unpositioned.sum()
        )
        return coordinates

    def configure_axis(
        self, axes: Axes, side: Literal["x", "y"] = "x", title: str = "Chromosome"
    ) -> None:
        """Set the limits, shade every other chromosome and add the labels that fit."""
        axis = getattr(axes, f"{side}axis")
        if not self.chromosomes:
            axis.set_label_text("Predictor, in the input's order")
            axis.get_major_locator().set_params(integer=True)
            return
        spans = list(zip(self.chromosomes, self.starts, self.lengths, strict=False))
        if self.n_unpositioned:
            spans.append(("?", self.starts[-1], self.unpositioned_length))
        end = spans[-1][1] + spans[-1][2]
        shade = axes.axvspan if side == "x" else axes.axhspan
        for _, start, length in spans[1::2][:100]:
            shade(
                start - self.gap / 2,
                start + length + self.gap / 2,
                color=GREY,
                alpha=0.09,
                lw=0,
                zorder=0,
            )
        axes.set(**{f"{side}lim": (-2 * self.gap, end + 2 * self.gap)})
        if len(spans) == 1:
            self._show_positions(axes, side)
            return
        # A label that would overlap the previous one goes in a second row, as a minor tick.
        rows: tuple[dict[float, str], ...] = {}, {}
        row_ends = [-np.inf, -np.inf]
        for name, start, length in spans:
            label, middle = truncate_label(name), start + length / 2
            extent = LABEL_CHARACTER_WIDTH * (len(label) + 0.2) if side == "x" else LABEL_HEIGHT
            for index, row in enumerate(rows):
                if middle - end * extent / 2 >= row_ends[index]:
                    row[middle], row_ends[index] = label, middle + end * extent / 2
                    break
        axis.set_ticks(list(rows[0]), list(rows[0].values()))
        axis.set_ticks(list(rows[1]), list(rows[1].values()), minor=True)
        offset = 8 if side == "x" else 2 + 4.6 * max(map(len, rows[0].values()))  # points
        axis.set_tick_params(which="both", length=0)
        axis.set_tick_params(which="minor", pad=3.5 + offset)
        axis.set_label_text(title)

    def _show_positions(self, axes: Axes, side: str) -> None:
        axis = getattr(axes, f"{side}axis")
        unit, scale = ("Mb", 1e6) if self.unit == "pos" else ("cM", 1)
        first, last = self.first[0], self.first[0] + self.lengths[0]
        ticks = [
            tick
            for tick in axis.get_major_locator().tick_values(first, last)
            if first <= tick <= last
        ]
        axis.set_ticks(np.subtract(ticks, first), [f"{tick / scale:g}" for tick in ticks])
        axis.set_label_text(
            f"Position on chromosome {truncate_label(self.chromosomes[0])} ({unit})"
        )


def argsort_by_position(features: Features) -> IntArray:
    """Return the indices that put `features` in genome order, unknown positions last."""
    return np.argsort(GenomeAxis(features).compute_coordinates(features), kind="stable")


def label_ordinal_axis(axes: Axes, side: Literal["x", "y"], features: Features, title: str) -> None:
    """Label an axis that has `features`, sorted in genome order, at coordinates 1, 2, ..."""
    axis = getattr(axes, f"{side}axis")
    starts = np.flatnonzero(np.r_[True, features.chrom[1:] != features.chrom[:-1]])
    has_chromosomes = (features.chrom != "").any()
    axis.set_label_text(f"{title}, in genome order" if has_chromosomes else title)
    if len(features) <= MAX_FEATURE_LABELS:
        names = [truncate_label(name) for name in get_display_names(features).tolist()]
        axis.set_ticks(np.arange(1, len(names) + 1), names, rotation=90 * (side == "x"))
    elif len(starts) > 1:
        edges = np.r_[starts, len(features)] + 0.5
        label_fits = np.diff(edges) > len(features) / MAX_FEATURE_LABELS
        names = [
            truncate_label(name) or "?" for name in features.chrom[starts[label_fits]].tolist()
        ]
        axis.set_ticks(((edges[1:] + edges[:-1]) / 2)[label_fits], names)
        axis.set_tick_params(length=0)
        axis.set_label_text(f"{title}, by chromosome")
        for edge in edges[1:-1]:
            (axes.axvline if side == "x" else axes.axhline)(edge, color=GREY, lw=0.3)
