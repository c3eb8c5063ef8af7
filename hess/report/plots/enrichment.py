"""The figure of `hess enrich`."""

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from hess.report.plots.style import BLUE, GREY, create_figure, truncate_label

MAX_PLOTTED_SETS = 15
MAX_SET_NAME_LENGTH = 48


def plot_enrichment(table: pl.DataFrame) -> Figure:
    """Plot the fraction of a predictor's genes, and of all genes, in the most significant sets."""
    top = table.head(MAX_PLOTTED_SETS)
    y = np.arange(len(top))
    figure = create_figure(0.9 + 0.33 * max(len(top), 2))
    axes = figure.subplots()
    predictor_bars = axes.barh(y - 0.19, 100 * top["overlap"] / top["n_genes"], 0.38, color=BLUE)
    background_bars = axes.barh(y + 0.19, 100 * top["set_size"] / top["universe"], 0.38, color=GREY)
    axes.bar_label(predictor_bars, [f"P = {p:.2g}" for p in top["adjusted_p"]], padding=3, size=6.5)
    names = [
        f"{truncate_label(name, MAX_SET_NAME_LENGTH)}\n{truncate_label(predictor)}"
        for name, predictor in top["gene_set", "predictor"].rows()
    ]
    axes.set_yticks(y, names)
    axes.set(
        xlabel="Genes in the set (%), with the adjusted P", ylim=(max(len(top), 1) - 0.4, -0.6)
    )
    axes.margins(x=0.2)
    axes.set_xticks([tick for tick in axes.get_xticks() if tick <= min(100, axes.get_xlim()[1])])
    if len(top):
        predictor_bars.set_label("The predictor's genes")
        background_bars.set_label("All analysed genes")
        figure.legend(loc="outside upper right", ncols=2)
    return figure
