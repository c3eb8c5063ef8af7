"""The per-locus parts of a report, for the models that have them."""

import numpy as np
import polars as pl

from hess.report import sections
from hess.report.page import Section, Table
from hess.report.plots.manhattan import Track
from hess.summaries.formatting import format_count
from hess.summaries.loci import Loci


def build_headline(loci: Loci) -> str:
    top = loci.ranked_hotspots
    names = loci.associations.study.predictors.names[loci.leads[top]]
    return (
        f"{sections.describe_call_counts(loci.associations)} By locus: "
        f"{format_count(len(loci.called), 'association')} and {format_count(len(top), 'hotspot')}."
        f"{sections.describe_largest_hotspots(names, loci.n_responses[top])}"
    )


def build_tracks(loci: Loci) -> tuple[Track, Track]:
    """In each panel a label goes to the peak of its predictor's locus."""
    associations = loci.associations
    locus_labels, predictor_labels = {}, {}
    for predictor, label in associations.peak_labels.items():
        locus = loci.locus_of[predictor]
        members = np.flatnonzero(loci.locus_of == locus) if locus >= 0 else [predictor]
        locus_labels[loci.leads[locus] if locus >= 0 else predictor] = label
        predictor_labels[members[associations.n_responses[members].argmax()]] = label
    return (
        Track(
            "By locus",
            loci.scatter_to_leads(loci.n_responses),
            loci.scatter_to_leads(loci.is_hotspot),
            locus_labels,
        ),
        Track(
            "By predictor",
            associations.n_responses,
            associations.passes_hotspot_rule,
            predictor_labels,
        ),
    )


def list_called_links(loci: Loci) -> pl.DataFrame:
    """Return the rows of the gene search, in the order of `loci.called`."""
    labels, links = loci.associations.labels, loci.called
    response, top = loci.response[links], loci.associations.predictor[loci.top_pair[links]]
    table = labels.build_pair_table(response, top, probability=loci.probability[links])
    return table.rename({"predictor": "lead_predictor"}).with_columns(
        link=labels.classify_links(response, top, loci.is_cis(links)),
        locus=labels.predictors["predictor"].gather(loci.leads[loci.locus[links]]),
    )


def build_locus_section(tables: dict[str, pl.DataFrame]) -> Section:
    hotspots = tables["locus_hotspots"].filter(pl.col("n_responses") > 0).drop("genes")
    links = tables["loci"].filter("called").drop("called", "start", "end", "aliases")
    return Section(
        "Loci",
        [
            "Linkage disequilibrium can split a signal over neighbouring predictors so that none "
            "is called. A locus joins them, and is named after its lead predictor. A credible set "
            "holds a predictor of the response with probability 95% or more.",
            Table(hotspots, "Loci with a called response, hotspots first.", "locus_hotspots.tsv"),
            Table(links, "Called links between responses and loci.", "loci.tsv"),
        ],
    )
