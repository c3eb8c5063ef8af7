"""The headline and the report section of a run whose findings are signals."""

from functools import partial

import polars as pl

from hess.core.arrays import BoolArray
from hess.report import sections
from hess.report.page import Picture, Section, Table
from hess.report.plots.links import plot_bfdr_curve, plot_link_map
from hess.report.plots.style import FigureFactory
from hess.summaries.formatting import format_count
from hess.summaries.signals.loci import SignalLoci
from hess.summaries.signals.tables import MAX_ACTIVE_LFSR, SignalTables


def build_headline(results: SignalTables) -> str:
    loci, facts = results.loci, results.collect_facts()
    hotspots = format_count(len(loci.ranked_hotspots), "hotspot")
    if not results.labels.has_positions:
        counts = f"{format_count(facts['n_signals'], 'signal')} and {hotspots}"
    else:
        counts = (
            f"{format_count(facts['n_cis_responses'], 'response')} with a cis effect, "
            f"{format_count(facts['n_cis_signals'], 'cis signal')}"
        )
        if results.has_trans_pairs:
            counts += f", {format_count(facts['n_trans_signals'], 'trans signal')} and {hotspots}"
    rule = sections.describe_calling_rule(results.associations, results.calls, "probability")
    names = results.study.predictors.names[loci.leads[loci.ranked_hotspots]]
    largest = sections.describe_largest_hotspots(names, loci.n_responses[loci.ranked_hotspots])
    return f"{counts} at {rule}.{largest}"


def build_figures(loci: SignalLoci) -> dict[str, FigureFactory]:
    """The link map and the bFDR curve of signals, which replace those of pairs."""
    signals, calls, associations = loci.signals, loci.signal_calls, loci.associations
    figures: dict[str, FigureFactory] = {
        "bfdr_curve": partial(plot_bfdr_curve, signals.probability, calls, "Probability", "signals")
    }
    if associations.labels.has_positions:
        figures["link_map"] = partial(
            plot_link_map,
            associations.study,
            signals.response[calls.called],
            signals.lead[calls.called],
            loci.signal_is_cis[calls.called],
            loci.is_hotspot[loci.signal_locus[calls.called]],
            loci.leads[loci.ranked_hotspots],
        )
    return figures


def list_called_signals(
    results: SignalTables, tables: dict[str, pl.DataFrame]
) -> tuple[pl.DataFrame, BoolArray]:
    """Return the called rows of signals.tsv, and the conditions in which each is active."""
    return tables["signals"].filter("called"), results.lfsr[results.calls.called] <= MAX_ACTIVE_LFSR


def build_effect_table(tables: dict[str, pl.DataFrame]) -> Table:
    caption = (
        "Effects of the called signals. The false sign rate is the probability that an effect is "
        f"zero or has the other sign; at {MAX_ACTIVE_LFSR} or less, the signal is active."
    )
    return Table(tables["signal_effects"], caption, "signal_effects.tsv")


def build_signal_section(results: SignalTables, tables: dict[str, pl.DataFrame]) -> Section:
    classes = (
        "Cis and trans signals are called apart."
        if results.labels.has_positions
        else "Without positions, signals are not classified by their distance from the response."
    )
    called = tables["signals"].filter("called").drop("called", "aliases")
    called = called.select(pl.exclude("credible_set"), "credible_set")
    responses = tables["responses"].filter(
        (pl.col("n_signals") > 0) | pl.col("cis_called") | ~pl.col("converged")
    )
    return Section(
        "Signals",
        [
            "A signal is one independent effect on one response. Its probability is that of a "
            "causal predictor with r² ≥ 0.5 to the lead. If the signal exists, its credible set "
            f"holds that predictor with probability 95%. {classes}",
            *sections.build_link_map_pictures(results.labels, "signals"),
            Table(
                called.sort("probability", descending=True, maintain_order=True),
                "Called signals, most probable first.",
                "signals.tsv",
            ),
            Table(responses, "Responses with a call, or whose chains disagree.", "responses.tsv"),
            Picture("bfdr_curve", "The Bayesian FDR at each threshold. The dot marks these calls."),
        ],
    )
