"""The genes of a region, with as many names as fit."""

import numpy as np
from matplotlib.axes import Axes

from hess.core.arrays import FloatArray
from hess.core.features import Features
from hess.report.plots.style import GREY, HOTSPOT_COLOUR, truncate_label
from hess.summaries.labels import get_display_names

ROW_COUNT = 4
CHARACTER_WIDTH = 0.0088  # of a name, as a fraction of the axis
MIN_GENE_WIDTH = 0.003


def draw_gene_track(
    axes: Axes, genes: Features, highlighted: dict[int, str], center: float, unit: float
) -> None:
    """Name the `highlighted` genes first, then those nearest `center`. The axis is in `unit` bp.

    Every gene has a mark in the top row, whether or not its name fits. The values of
    `highlighted` follow their genes' names.
    """
    left, right = axes.get_xlim()
    axes.set(ylim=(ROW_COUNT + 0.8, -0.5), yticks=[], ylabel="Genes")
    axes.spines["left"].set_visible(False)
    if not len(genes):
        axes.text(0.5, 0.5, "No analysed gene lies here", ha="center", transform=axes.transAxes)
    start: FloatArray = (np.fmin(genes.pos, genes.end) / unit).clip(left, right)
    end = (np.fmax(genes.pos, genes.end) / unit).clip(left, right)
    end = np.maximum(end, start + MIN_GENE_WIDTH * (right - left))
    axes.hlines(np.zeros(len(genes)), start, end, GREY, linewidth=3)
    middle, names = (start + end) / 2, get_display_names(genes).tolist()
    rows: list[list[tuple[float, float]]] = [[] for _ in range(ROW_COUNT)]
    named = set()
    for gene in dict.fromkeys([*highlighted, *np.argsort(abs(middle - center / unit))]):
        name = truncate_label(names[gene]) + highlighted.get(gene, "")
        half_width = CHARACTER_WIDTH * (len(name) + 1) / 2 * (right - left)
        x = np.clip(middle[gene], left + half_width, right - half_width)
        low, high = min(x - half_width, start[gene]), max(x + half_width, end[gene])
        free = [i for i, row in enumerate(rows) if all(high < a or low > b for a, b in row)]
        if free and names[gene] not in named:
            named.add(names[gene])
            rows[free[0]].append((low, high))
            colour, y = HOTSPOT_COLOUR if gene in highlighted else "#39424C", free[0] + 0.75
            axes.hlines(y, start[gene], end[gene], colour, linewidth=1.8)
            axes.text(
                x, y + 0.17, name, size=6, ha="center", va="top", color=colour, style="italic"
            )
