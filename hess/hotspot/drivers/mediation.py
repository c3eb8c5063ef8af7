"""Rank the genes near each hotspot as mediators of its trans effects."""

import numpy as np
import polars as pl
from scipy.special import logsumexp, softmax

from hess.core.arrays import FloatArray, IntArray
from hess.hotspot.drivers.evidence import Background, compute_fisher_z, compute_log_bayes_factors
from hess.hotspot.drivers.intervals import PositionInterval
from hess.hotspot.drivers.scores import ConditionScore, HotspotScorer, build_genotype_terms
from hess.stats.linear import extend_basis, normalize_rows, project_and_normalize, project_out
from hess.summaries.formatting import format_count
from hess.summaries.genome import compute_default_cis_window
from hess.summaries.loci import Loci

GOOD_PROBABILITY = 0.8
NO_MEDIATOR_PRIOR = 0.5
MAX_LOCAL_PREDICTORS = 8
SAMPLES_PER_LOCAL_PREDICTOR = 20
MIN_OWN_VARIANT_Z = 4.0
MIN_OUTLIER_Z, OUTLIER_PASSES, MAD_TO_SD = 3.5, 3, 1.4826
MIN_BACKGROUND_GENES, MAX_BACKGROUND_GENES = 20, 200
MAX_TARGET_PROBABILITY = 0.1
SCHEMA = {
    "locus": pl.String,
    "rank": pl.Int64,
    "mediator": pl.String,
    "name": pl.String,
    "condition": pl.String,
    "probability": pl.Float64,
    "log_bayes_factor": pl.Float64,
    "cis_r2": pl.Float64,
    "residual_correlation": pl.Float64,
    "mediated_fraction": pl.Float64,
    "distance": pl.Int64,
    "no_mediator_probability": pl.Float64,
}


def _remove_own_variants(genes: FloatArray, X: FloatArray, basis_rank: int) -> FloatArray:
    """Remove from each gene its best row of `X`, if significant. All rows have unit norm.

    That variant may affect the score by a route of its own.
    """
    correlations = genes @ X.T
    best = abs(correlations).argmax(axis=1)
    slopes = correlations[np.arange(len(genes)), best]
    slopes[slopes**2 * (genes.shape[1] - basis_rank) < MIN_OWN_VARIANT_Z**2] = 0
    return normalize_rows(genes - slopes[:, None] * X[best])


def _exclude_outliers(score: ConditionScore, X: FloatArray) -> FloatArray:
    """Return the score's basis, with indicators of the samples that contradict the genotypes `X`.

    A mislabelled sample would correlate the score with every gene that has a cis effect.
    """
    basis, is_outlier = score.basis, np.zeros(len(score.values), bool)
    for _ in range(OUTLIER_PASSES):
        residuals = abs(project_out(score.values, extend_basis(basis, X)))
        is_new = residuals > MIN_OUTLIER_Z * MAD_TO_SD * np.median(residuals[~is_outlier])
        if not is_new.any() or 2 * (is_outlier | is_new).sum() > score.df - len(X):
            break
        is_outlier |= is_new
        basis = extend_basis(basis, 1.0 * (np.flatnonzero(is_new)[:, None] == range(len(is_new))))
    return basis


class MediatorRanker:
    def __init__(self, scorer: HotspotScorer, window: float) -> None:
        """Candidates are the genes within `window` bp of a hotspot's interval."""
        self.scorer, self.study, self.window = scorer, scorer.study, window
        self.prior_distance = max(compute_default_cis_window(self.study.predictors), 1)

    def _measure_distances(self, interval: PositionInterval) -> FloatArray:
        """Return each response's distance from `interval`; NaN if unknown or not comparable."""
        genes, chrom = self.study.responses, self.study.predictors.chrom[interval.predictors[0]]
        start, end = np.fmin(genes.pos, genes.end), np.fmax(genes.pos, genes.end)
        distances = np.maximum(interval.low - end, start - interval.high).clip(0)
        return np.where(genes.chrom == chrom, distances, np.nan)

    def _assess_condition(
        self,
        score: ConditionScore,
        interval: PositionInterval,
        candidates: IntArray,
        distant: IntArray,
        target_probability: float,
    ) -> FloatArray:
        """Return the four statistics of `SCHEMA`, as rows; NaN for a gene without values."""
        # The next most probable predictors absorb what the best one misses of the causal variant.
        local_count = min(MAX_LOCAL_PREDICTORS, 1 + score.df // SAMPLES_PER_LOCAL_PREDICTOR)
        X = self.study.X[interval.predictors[:local_count]][:, score.samples]
        additive, dominance = build_genotype_terms(X, score.basis)
        # Expression on a log scale shows dominance that the score need not share.
        marginal_basis = _exclude_outliers(score, np.vstack([additive, dominance[:1]]))
        marginal_basis = extend_basis(
            marginal_basis, build_genotype_terms(X, marginal_basis)[1][:1]
        )
        basis = extend_basis(marginal_basis, additive)
        x, values = project_and_normalize(np.array([additive[0], score.values]), marginal_basis)
        count = len(candidates)
        genes = self.scorer.get_responses(np.append(candidates, distant), score.condition)
        rows = project_and_normalize(genes, basis)
        genes = project_and_normalize(genes[:count], marginal_basis)
        linked = self.study.X[interval.predictors][:, score.samples].astype(float)
        rows[:count] = _remove_own_variants(
            rows[:count], project_and_normalize(linked, basis), len(basis)
        )
        residual = rows @ project_and_normalize(score.values[None], basis)[0]
        null_z = compute_fisher_z(residual[count:][residual[count:] != 0])
        null_sd = float(np.sqrt(np.mean(null_z**2))) if len(null_z) >= MIN_BACKGROUND_GENES else 0
        cis, total = genes @ x, max(float(values @ x), 1e-6)
        background = Background(
            basis.shape[1] - len(basis),
            total,
            null_sd,
            score.target_correlations,
            target_probability,
        )
        direct = (total - cis * (genes @ values)) / (1 - cis**2).clip(1e-6)
        statistics = [
            compute_log_bayes_factors(cis, residual[:count], background),
            cis**2,
            residual[:count] * np.sign(cis),
            1 - direct / total,
        ]
        return np.where(genes.any(axis=1), statistics, np.nan)

    def rank_candidates(self, interval: PositionInterval, targets: IntArray) -> pl.DataFrame:
        """Return one hotspot's rows of the table, without the `locus` column."""
        genes, distances = self.study.responses, self._measure_distances(interval)
        candidates = np.flatnonzero(distances <= self.window)
        targets = np.setdiff1d(targets, candidates)
        scores = self.scorer.compute_scores(interval.predictors[0], targets, interval.cofactors)
        if not scores or not len(candidates):
            return pl.DataFrame(schema=SCHEMA).drop("locus")
        distant = np.setdiff1d(np.arange(len(genes)), np.append(candidates, targets))
        distant = distant[:: len(distant) // MAX_BACKGROUND_GENES + 1]
        target_probability = min(len(targets) / len(genes), MAX_TARGET_PROBABILITY)
        statistics = np.stack(
            [
                self._assess_condition(score, interval, candidates, distant, target_probability)
                for score in scores
            ],
            axis=2,
        )
        is_measured = ~np.isnan(statistics[0]).all(axis=1)
        candidates, statistics = candidates[is_measured], statistics[:, is_measured]
        # The conditions share samples and residuals, so their Bayes factors are averaged.
        weights = np.array([score.information for score in scores])
        terms = np.nan_to_num(statistics[0], nan=-np.inf) + np.log(weights / weights.sum())
        best, log_bayes_factors = terms.argmax(axis=1), logsumexp(terms, axis=1)
        prior = 1 / (1 + (distances[candidates] / self.prior_distance) ** 2)
        prior *= (1 - NO_MEDIATOR_PRIOR) / max(prior.sum(), 1)
        log_odds = np.log(prior) + log_bayes_factors
        probabilities = softmax(np.append(log_odds, np.log(1 - prior.sum())))
        _, cis_r2, residual, fraction = statistics[:, np.arange(len(best)), best]
        conditions = self.study.conditions[[score.condition for score in scores]]
        table = pl.DataFrame(
            {
                "mediator": genes.names[candidates],
                "name": pl.Series(genes.symbol[candidates]).replace("", None),
                "condition": conditions[best],
                "probability": probabilities[:-1],
                "log_bayes_factor": log_bayes_factors,
                "cis_r2": cis_r2,
                "residual_correlation": residual,
                "mediated_fraction": fraction,
                "distance": distances[candidates].round().astype(np.int64),
                "no_mediator_probability": np.full(len(best), probabilities[-1]),
            }
        )
        return table[np.argsort(-log_odds, kind="stable")].with_row_index("rank", 1)


def build_mediation_table(
    scorer: HotspotScorer,
    loci: Loci,
    intervals: dict[int, PositionInterval],
    window: float | None = None,
) -> pl.DataFrame:
    """One row per hotspot and nearby gene, largest hotspot first. `window` defaults to cis."""
    window = loci.associations.labels.cis_window if window is None else window
    ranker, names = MediatorRanker(scorer, window), scorer.study.predictors.names
    tables = [
        ranker.rank_candidates(intervals[locus], scorer.select_targets(loci, locus))
        .with_columns(locus=pl.lit(str(names[loci.leads[locus]])))
        .select(pl.col(name).cast(dtype) for name, dtype in SCHEMA.items())
        for locus in loci.ranked_hotspots.tolist()
    ]
    return pl.concat([pl.DataFrame(schema=SCHEMA), *tables])


def describe_candidates(table: pl.DataFrame, locus: str) -> str:
    """Return the verdict on one hotspot of the mediation table, as a sentence."""
    rows = table.filter(pl.col("locus") == locus)
    if rows.is_empty():
        return "No gene near it could be tested."
    best = rows.row(0, named=True)
    gene = f"{best['name'] or best['mediator']} in {best['condition']}"
    gene += f" (probability {best['probability']:.2f})"
    if best["probability"] >= GOOD_PROBABILITY:
        return f"The candidate mediator is {gene}."
    return f"No good candidate among {format_count(len(rows), 'gene')}; the best is {gene}."
