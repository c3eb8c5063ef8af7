"""Gene set over-representation among the responses of a hotspot."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl
from scipy.stats import hypergeom

from hess.core.errors import InputError
from hess.core.features import Features
from hess.readers.gene_sets import GeneSet
from hess.summaries.associations import AssociationResults
from hess.summaries.fdr import adjust_benjamini_hochberg
from hess.summaries.labels import SEPARATOR, find_predictors
from hess.summaries.loci import Loci

MIN_SET_SIZE = 3
COLUMNS = (
    *("predictor", "gene_set", "p_value", "adjusted_p", "overlap", "expected", "set_size"),
    *("n_genes", "universe", "genes", "description", "aliases"),
)


def get_predictor_responses(
    associations: AssociationResults, names: Sequence[str] = ()
) -> dict[int, list[int]]:
    """The called responses of the named predictors, or else of every hotspot."""
    hotspots, called = associations.ranked_hotspots.tolist(), associations.called
    response, predictor = associations.response[called], associations.predictor[called]
    return {
        index: response[predictor == index].tolist()
        for index in find_predictors(associations.study, names) or hotspots
    }


def get_locus_responses(loci: Loci, names: Sequence[str] = ()) -> dict[int, list[int]]:
    """The called responses of the loci containing `names`, or of every hotspot locus, by lead."""
    hotspots = loci.leads[loci.ranked_hotspots].tolist()
    responses: dict[int, list[int]] = {}
    for predictor in find_predictors(loci.associations.study, names) or hotspots:
        locus = loci.locus_of[predictor]
        responses[int(loci.leads[locus]) if locus >= 0 else predictor] = loci.response[
            loci.get_called_links(locus)
        ].tolist()
    return responses


def compute_enrichment_table(
    associations: AssociationResults,
    responses: Mapping[int, Sequence[int]],
    gene_sets: Sequence[GeneSet],
    gene_of: Mapping[str, str] | None = None,
) -> pl.DataFrame:
    """One-sided hypergeometric tests against the analysed genes, adjusted within each predictor.

    `responses` maps predictors to their responses, as indices. Responses of one gene count once,
    and letter case is ignored, since the sets may be for another species.
    """
    names = associations.study.responses.names.tolist()
    if gene_of is None:
        genes = _choose_gene_labels(associations.study.responses, gene_sets)
    else:
        genes = [gene_of.get(name, "") for name in names]
    analysed = pl.DataFrame({"gene": genes}).with_columns(key=pl.col("gene").str.to_lowercase())
    universe = analysed.filter(pl.col("key") != "").unique("key", keep="first", maintain_order=True)
    if not len(universe):
        raise InputError(f"The --genes file has none of the run's responses, such as {names[0]}.")
    members = _build_membership_table(gene_sets, universe)
    n_sets = members["set"].n_unique()
    predictor_table = associations.labels.predictors

    def compute_enrichment(predictor: int, called: Sequence[int]) -> pl.DataFrame:
        hits = universe.join(analysed[list(called)], "key", "semi")
        overlaps = members.join(hits, "key", "semi", maintain_order="left")
        table = overlaps.group_by("set", maintain_order=True).agg(
            pl.first("set_size"), overlap=pl.len(), genes=pl.col("gene").sort().str.join(SEPARATOR)
        )
        counts = table["overlap", "set_size"].to_numpy().astype(int)
        cases, inverse = np.unique(counts, axis=0, return_inverse=True)
        p_value = hypergeom.sf(cases[:, 0] - 1, len(universe), cases[:, 1], len(hits))[inverse]
        row = np.full(len(table), predictor)
        return table.with_columns(
            predictor_table["predictor"].gather(row),
            predictor_table["aliases"].gather(row),
            p_value=p_value,
            adjusted_p=adjust_benjamini_hochberg(p_value, n_sets),  # the other sets have p = 1
            expected=counts[:, 1] * len(hits) / len(universe),
            n_genes=len(hits),
        )

    table = pl.concat(
        [compute_enrichment(*item) for item in responses.items()] or [compute_enrichment(0, [])]
    )
    descriptions = pl.Series(
        [gene_set.description or None for gene_set in gene_sets], dtype=pl.String
    )
    table = table.with_columns(
        gene_set=pl.Series([gene_set.name for gene_set in gene_sets]).gather(table["set"]),
        description=descriptions.gather(table["set"]),
        universe=len(universe),
    )
    return table.select(COLUMNS).sort("adjusted_p", "p_value", maintain_order=True)


def _choose_gene_labels(responses: Features, gene_sets: Sequence[GeneSet]) -> list[str]:
    """Return the responses' names, or their symbols if the sets have more of those."""
    members = {gene.lower() for gene_set in gene_sets for gene in gene_set.genes}
    options = responses.names.tolist(), responses.symbol.tolist()
    return max(options, key=lambda labels: len(members.intersection(map(str.lower, labels))))


def _build_membership_table(gene_sets: Sequence[GeneSet], universe: pl.DataFrame) -> pl.DataFrame:
    """A row for each analysed gene of each set that has enough of them."""
    keys = pl.Series([gene for gene_set in gene_sets for gene in gene_set.genes], dtype=pl.String)
    set_index = np.repeat(
        np.arange(len(gene_sets)), [len(gene_set.genes) for gene_set in gene_sets]
    )
    members = (
        pl.DataFrame({"set": set_index, "key": keys.str.to_lowercase()})
        .join(universe, "key", maintain_order="left")
        .unique(["set", "key"], maintain_order=True)
        .with_columns(set_size=pl.len().over("set"))
        .filter(pl.col("set_size") >= MIN_SET_SIZE)
    )
    if not len(members):
        raise InputError(
            f"No gene set has {MIN_SET_SIZE} analysed genes. The run has "
            f"{', '.join(universe['gene'][:3])}; the sets have {', '.join(keys[:3])}. "
            "--genes takes a table that gives each response's gene."
        )
    return members
