"""Associations and hotspots by locus, which LD does not split as it does those by predictor."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from hess.core.arrays import BoolArray, FloatArray, IntArray
from hess.core.registry import load_outputs
from hess.mcmc.samples import Samples
from hess.store.run import Run
from hess.study.cis_window import is_within_cis_window
from hess.study.study import Study
from hess.summaries.annotation import annotate_study
from hess.summaries.associations import MPPI_DECIMALS, AssociationResults
from hess.summaries.clumps import Clumps, clump_predictors, standardize_rows
from hess.summaries.counts import count_responses, summarize_counts
from hess.summaries.credible_sets import LEVEL, MIN_SET_PROBABILITY, CredibleSet, SelectionMatrix
from hess.summaries.draws import Models, ResponseDraws
from hess.summaries.fdr import MIN_CALLED_PROBABILITY, Calls, make_calls
from hess.summaries.genome import has_position
from hess.summaries.hotspot_counts import HotspotCounts
from hess.summaries.labels import join_by_group
from hess.summaries.options import SummaryOptions
from hess.summaries.threads import limit_blas_threads

MIN_LEAD_EVIDENCE = 0.01  # expected responses, for a predictor to lead a locus


@dataclass(frozen=True)
class Links:
    """The links between responses and loci."""

    top_pair: IntArray  # the index in `samples.inclusion` of the pair that represents each
    probability: FloatArray
    calls: Calls
    sets: Models  # the candidate predictors; empty below MIN_SET_PROBABILITY
    set_probability: FloatArray
    purity: FloatArray


class Loci(HotspotCounts):
    """A link joins a response to a locus. Link indices refer to `response`, `locus` and so on.

    `associations` also flags the lead of each hotspot locus that contains no hotspot predictor.
    """

    def __init__(self, associations: AssociationResults, clumps: Clumps, links: Links) -> None:
        self.associations, self._links = associations, links
        self.leads, self.locus_of = clumps.leads, clumps.locus_of
        self.top_pair, self.probability, self.calls = links.top_pair, links.probability, links.calls
        self.credible_sets = links.sets
        self.response: IntArray = associations.response[self.top_pair]
        self.locus: IntArray = self.locus_of[associations.predictor[self.top_pair]]
        n_outside_loci = int((self.locus_of < 0).sum())
        super().__init__(self.locus, self.probability, len(self.leads), n_outside_loci)
        self.associations = associations.copy_with_hotspots(self._flag_hotspot_predictors())

    def _flag_hotspot_predictors(self) -> BoolArray:
        by_rule = self.associations.passes_hotspot_rule
        is_represented = np.isin(np.arange(len(self.leads)), self.locus_of[by_rule])
        return by_rule | self.scatter_to_leads(self.is_hotspot & ~is_represented)

    @cached_property
    def called(self) -> IntArray:
        return np.flatnonzero(self.calls.called)

    def count_cross_mapped(self) -> int:
        """Return the number of probable links that are not called because of cross-mapping."""
        is_flagged = self.associations.is_cross_mapped[self.top_pair]
        return int((is_flagged & (self.probability >= MIN_CALLED_PROBABILITY)).sum())

    @cached_property
    def span(self) -> tuple[FloatArray, FloatArray]:
        """The first and last position of each locus, with the aliases on its chromosome."""
        study = self.associations.study
        same_chromosome = study.aliases.chrom == study.predictors.chrom[study.alias_of]
        locus = np.concatenate([self.locus_of, self.locus_of[study.alias_of[same_chromosome]]])
        pos = np.concatenate([study.predictors.pos, study.aliases.pos[same_chromosome]])
        start, end = np.full((2, len(self.leads) + 1), np.nan)
        np.fmin.at(start, locus, pos)
        np.fmax.at(end, locus, pos)
        return start[:-1], end[:-1]

    def _is_within_window(self, response: IntArray, locus: IntArray, window: float) -> BoolArray:
        study = self.associations.study
        start, end = self.span
        interval = start[locus], end[locus]
        return is_within_cis_window(
            study.responses,
            response,
            study.predictors,
            self.leads[locus],
            window,
            interval=interval,
        )

    def is_cis(self, links: IntArray) -> BoolArray:
        labels, response = self.associations.labels, self.response[links]
        top = self.associations.predictor[self.top_pair[links]]
        near_span = self._is_within_window(response, self.locus[links], labels.cis_window)
        return near_span | labels.is_cis(response, top)

    def get_called_links(self, locus: int) -> IntArray:
        """The called links of a locus, most probable first."""
        links = self.called[self.locus[self.called] == locus]
        return links[np.argsort(-self.probability[links], kind="stable")]

    def scatter_to_leads(self, values: IntArray | BoolArray) -> np.ndarray:
        """Return an array over predictors with `values` at the leads and zero elsewhere."""
        by_predictor = np.zeros(len(self.locus_of), values.dtype)
        by_predictor[self.leads] = values
        return by_predictor

    @cached_property
    def _position_table(self) -> pl.DataFrame:
        predictor_table = self.associations.labels.predictors[self.leads]
        start, end = (
            pl.Series(bound.round(), nan_to_null=True).cast(pl.Int64) for bound in self.span
        )
        return pl.DataFrame(
            {
                "locus": predictor_table["predictor"],
                "chrom": predictor_table["chrom"],
                "start": start,
                "end": end,
            }
        )

    def _build_set_columns(self, links: IntArray) -> pl.DataFrame:
        names, sizes = self.associations.labels.format_sets(self.credible_sets.take(links))
        credible = pl.col("set_probability") >= LEVEL
        return pl.DataFrame(
            {
                "names": names,
                "set_size": sizes,
                "set_probability": self._links.set_probability[links],
                "purity": self._links.purity[links],
            },
            nan_to_null=True,
        ).select(
            pl.when(credible).then("names").alias("credible_set"),
            pl.exclude("names"),
            pl.when(~credible).then("names").alias("candidates"),
        )

    def build_link_table(self) -> pl.DataFrame:
        """The links with at least the minimum probability, most probable first."""
        associations, labels = self.associations, self.associations.labels
        links = np.flatnonzero(
            (self.probability >= associations.options.min_mppi) | self.calls.called
        )
        links = links[
            np.lexsort((-associations.mppi[self.top_pair[links]], -self.probability[links]))
        ]
        response, top = self.response[links], associations.predictor[self.top_pair[links]]
        positions = self._position_table[self.locus[links]]
        return pl.DataFrame(
            {
                "response": labels.responses["response"].gather(response),
                "locus": positions["locus"],
                "probability": self.probability[links],
                "bfdr": self.calls.entry_bfdr[links],
                "called": self.calls.called[links],
                "top_predictor": labels.predictors["predictor"].gather(top),
                "top_mppi": associations.mppi[self.top_pair[links]],
                **self._build_set_columns(links).to_dict(),
                **positions.drop("locus").to_dict(),
                "link": labels.classify_links(response, top, self.is_cis(links)),
                "aliases": labels.predictors["aliases"].gather(top),
            }
        )

    def _list_overlapping_genes(self) -> dict[str, pl.Series]:
        study = self.associations.study
        genes = np.flatnonzero(has_position(study.responses))
        genes = genes[np.argsort(study.responses.pos[genes], kind="stable")]
        locus_chrom = study.predictors.chrom[self.leads]
        overlaps = [np.empty((2, 0), int)]
        for chrom in np.unique(study.responses.chrom[genes]):
            chromosome_genes = genes[study.responses.chrom[genes] == chrom]
            loci = np.flatnonzero(locus_chrom == chrom)
            locus, gene = np.nonzero(
                self._is_within_window(chromosome_genes[None], loci[:, None], 0)
            )
            overlaps.append(np.stack([loci[locus], chromosome_genes[gene]]))
        locus, gene = np.hstack(overlaps)
        labels = self.associations.labels
        return {
            column: join_by_group(names.gather(gene), locus, len(self.leads))
            for column, names in (
                ("genes", labels.responses["response"]),
                ("gene_names", labels.display_names),
            )
        }

    def build_hotspot_table(self, **columns: IntArray | pl.Series) -> pl.DataFrame:
        """One row per locus, hotspots first. `columns` hold a value per locus."""
        associations, labels, n_loci = self.associations, self.associations.labels, len(self.leads)
        counts = count_responses(associations.samples.gamma, len(self.locus_of), self.locus_of)
        members = np.flatnonzero(self.locus_of >= 0)
        locus, genes = self.locus_of[members], self._list_overlapping_genes()
        table = pl.DataFrame(
            {
                **self._position_table.to_dict(),
                "n_responses": self.n_responses,
                "expected_responses": self.expected_responses,
                "is_hotspot": self.is_hotspot,
                "n_trans": self.n_trans if labels.has_positions else [None] * n_loci,
                **columns,
                **summarize_counts(counts, associations.options.hotspot_size),
                "n_predictors": np.bincount(locus, 1 + labels.n_aliases[members]).astype(int),
                "genes": genes["genes"],
                "predictors": join_by_group(labels.with_aliases.gather(members), locus, n_loci),
                "gene_names": genes["gene_names"],
            }
        )
        return table[self.ranking]


@limit_blas_threads()
def _compute_links(
    associations: AssociationResults, draws: ResponseDraws, locus_of: IntArray
) -> Links:
    study, options = associations.study, associations.options
    normalized_X = standardize_rows(study.X)
    chromosome = np.unique(study.predictors.chrom, return_inverse=True)[1]
    top_pairs: list[IntArray] = [np.empty(0, int)]
    probabilities: list[FloatArray] = [np.empty(0)]
    sets: list[CredibleSet] = []
    no_set = CredibleSet(np.empty(0, int), np.nan, np.nan)
    edges = np.searchsorted(associations.response, np.arange(len(study.responses) + 1))
    for response in np.flatnonzero(np.diff(edges)).tolist():
        pairs = np.arange(edges[response], edges[response + 1])
        pairs = pairs[np.argsort(-associations.mppi[pairs], kind="stable")]
        predictors = associations.predictor[pairs]
        selections = SelectionMatrix(
            predictors, associations.mppi[pairs], draws[response], normalized_X, chromosome
        )
        locus = locus_of[predictors]
        first, probability = selections.compute_locus_probabilities(locus)
        first, probability = first[locus[first] >= 0], probability[locus[first] >= 0]
        sets += [
            selections.build_credible_set(locus == locus[row]) if has_set else no_set
            for row, has_set in zip(first, probability >= MIN_SET_PROBABILITY, strict=True)
        ]
        top_pairs.append(pairs[first])
        probabilities.append(probability)
    probability = np.concatenate(probabilities).round(MPPI_DECIMALS)
    top_pair = np.concatenate(top_pairs)
    return Links(
        top_pair,
        probability,
        make_calls(
            probability * ~associations.is_cross_mapped[top_pair], options.bfdr, options.threshold
        ),
        Models(
            np.array([len(credible_set.members) for credible_set in sets], int),
            np.concatenate([no_set.members, *(credible_set.members for credible_set in sets)]),
        ),
        np.array([credible_set.probability for credible_set in sets], float),
        np.array([credible_set.purity for credible_set in sets], float),
    )


def find_loci(
    study: Study, samples: Samples, draws: ResponseDraws, options: SummaryOptions
) -> Loci:
    """Call pairs and links by the rule of the published model."""
    associations = AssociationResults(study, samples, options)
    clumps = clump_predictors(
        study, associations.expected_responses, MIN_LEAD_EVIDENCE, options.locus_r2
    )
    return Loci(associations, clumps, _compute_links(associations, draws, clumps.locus_of))


def read_loci(run: Run, options: SummaryOptions) -> Loci:
    """Return the loci of a stored run, by the rule of `find_loci`."""
    study = annotate_study(run.read("data/study", Study), options)
    samples = run.read_results(Samples)
    if options.cis_window is None:  # the family model's prior has a window of its own
        options = replace(options, cis_window=run.spec["prior"].get("cis_window"))
    draws = ResponseDraws(samples.gamma, len(study.responses), len(study.predictors))
    return find_loci(study, samples, draws, options)


def load_loci(run: Run, options: SummaryOptions) -> Loci:
    """Return the loci of a stored run by its own model's rule, as in `hess summarize`."""
    loci: Loci = load_outputs(run.model).read_loci(run, options)
    return loci
