"""Figures of `hess diagnose`."""

import numpy as np
from matplotlib.figure import Figure

from hess.core.arrays import FloatArray
from hess.mcmc.samples import Samples
from hess.report.plots.style import GREY, MAX_VECTOR_POINTS, create_figure

MAX_LEGEND_ENTRIES = 7
MIN_PLOTTED_MPPI = 0.01


def plot_traces(samples: Samples, traces: dict[str, FloatArray]) -> Figure:
    """Each scalar that varies, by sweep, with its histogram for every chain."""
    traces = {name: draws for name, draws in traces.items() if np.ptp(draws) > 0} or traces
    figure = create_figure(0.6 + 1.05 * len(traces))
    grid = figure.subplots(len(traces), 2, squeeze=False, width_ratios=(6, 1), sharey="row")
    for (trace, histogram_axes), (name, draws) in zip(grid, traces.items(), strict=True):
        sweeps = samples.burn_in + 1 + samples.stride * np.arange(draws.shape[1])
        lines = trace.plot(sweeps, draws.T, linewidth=0.5, alpha=0.85)
        trace.set_ylabel(name)
        trace.margins(x=0.005)
        trace.ticklabel_format(axis="y", useOffset=False)
        trace.tick_params(labelbottom=trace is grid[-1, 0])
        edges = np.histogram_bin_edges(draws, 20)
        for chain in draws:
            histogram_axes.stairs(
                np.histogram(chain, edges)[0], edges, orientation="horizontal", lw=0.7
            )
        histogram_axes.set_axis_off()
    grid[-1, 0].set_xlabel("Sweep")
    figure.align_ylabels()
    if len(lines) <= MAX_LEGEND_ENTRIES:
        names = [f"Chain {number}" for number in samples.chains]
        legend = figure.legend(lines, names, loc="outside upper center", ncols=len(lines))
        for line in legend.get_lines():
            line.set_linewidth(1.5)
    return figure


def plot_chain_agreement(samples: Samples) -> Figure:
    """The MPPIs of one half of the chains against those of the other."""
    halves = np.array_split(samples.inclusion.by_chain, 2)
    x, y = (half.mean(axis=0) for half in halves)
    plotted = np.maximum(x, y) >= MIN_PLOTTED_MPPI
    rasterized = plotted.sum() > MAX_VECTOR_POINTS
    figure = create_figure(3.5, 3.5)
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], color=GREY, linewidth=0.6, zorder=0)
    axes.scatter(
        x[plotted],
        y[plotted],
        1.5 if rasterized else 6,
        linewidths=0,
        alpha=0.5,
        rasterized=rasterized,
    )
    first, second = (
        f"MPPI in chain {chains[0]}"
        if len(chains) == 1
        else f"MPPI in chains {chains[0]} to {chains[-1]}"
        for chains in np.array_split(samples.chains, 2)
    )
    axes.set(xlabel=first, ylabel=second, aspect="equal")
    return figure
