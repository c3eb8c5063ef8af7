"""The 95% interval of a hotspot's position, from the fine-mapping of its score."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import softmax

from hess.core.arrays import FloatArray, IntArray
from hess.hotspot.drivers.scores import ConditionScore, HotspotScorer, build_genotype_terms
from hess.stats.linear import normalize_rows
from hess.study.study import Study
from hess.summaries.clumps import standardize_rows
from hess.summaries.credible_sets import LEVEL
from hess.summaries.genome import has_position
from hess.summaries.loci import Loci

MAX_CANDIDATES = 2000  # predictors, by their r^2 with the lead
MIN_CANDIDATE_R2 = 0.1
MIN_FLANK_R2 = 0.25
MIN_TAG_R2 = 0.8  # for two predictors to tag one variant; below it, they have separate effects
MIN_LD_RECOVERY = 0.2  # of r^2, over its minimum between two predictors; it never occurs in a cross
MAX_HAPLOTYPE_BP = 1_000_000
MIN_LEAD_R2 = 0.5  # of the causal variant
MAX_COFACTORS, SAMPLES_PER_COFACTOR = 6, 20
RESIDUAL_DF = 8  # of Student's t, so that one mislabelled sample cannot decide the position
MIN_DOMINANCE_Z = 4.0
MIN_LOG_BAYES_FACTOR = 3.0  # of a further predictor, less the log of the number tried


@dataclass(frozen=True)
class PositionInterval:
    low: float  # bp; NaN if the lead has no position
    high: float
    predictors: IntArray  # the candidates for the causal variant, most probable first
    probabilities: FloatArray
    cofactors: list[int]  # linked predictors with effects of their own on the targets


def _combine_conditions(
    study: Study, scores: list[ConditionScore], candidates: IntArray
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return one score over all samples, and each candidate's additive and dominance terms.

    A sample is scaled by its information, which depends on the conditions that it has.
    """
    sample_count = len(study.samples)
    combined, information = np.zeros((2, sample_count))
    additive, dominance = np.zeros((2, len(candidates), sample_count))
    for score in scores:
        weight, scale = score.information, np.sqrt(score.df)
        terms = build_genotype_terms(study.X[candidates][:, score.samples], score.basis)
        combined[score.samples] += weight * scale / score.correlation * score.values
        additive[:, score.samples] += weight * scale * terms[0]
        dominance[:, score.samples] += weight * scale * terms[1]
        information[score.samples] += weight
    used = information > 0
    combined, additive, dominance = (
        rows[..., used] / np.sqrt(information[used]) for rows in (combined, additive, dominance)
    )
    return combined, normalize_rows(additive), normalize_rows(dominance)


def _count_residual_df(scores: list[ConditionScore], sample_count: int) -> float:
    return sample_count * float(np.mean([(score.df - 1) / len(score.values) for score in scores]))


def _regress_out(rows: FloatArray, regressors: FloatArray) -> FloatArray:
    """Remove each unit-norm regressor from its own row; the two arrays broadcast."""
    return rows - np.vecdot(rows, regressors)[..., None] * regressors


def _compute_log_likelihoods(residuals: FloatArray, df: float) -> FloatArray:
    """The residual variance is that of the best row, which has `df` degrees of freedom."""
    variance = max(np.vecdot(residuals, residuals).min() / df, 1e-12)
    terms = np.log1p(residuals**2 / ((RESIDUAL_DF - 2) * variance))
    return -(RESIDUAL_DF + 1) / 2 * terms.sum(axis=1) * df / residuals.shape[1]


def _select_cofactors(
    study: Study, scores: list[ConditionScore], candidates: IntArray
) -> list[int]:
    """Select forwards, from the lead, `candidates[0]`, the further loci that affect the score.

    In a cross, the targets of a large hotspot have many other effects along its chromosome.
    """
    if not scores:
        return []
    score, additive, _ = _combine_conditions(study, scores, candidates)
    is_tag = (additive @ additive[0]) ** 2 >= MIN_LEAD_R2
    partial, selected = additive, []
    df = _count_residual_df(scores, len(score))
    for step in range(1 + min(MAX_COFACTORS, int(df) // SAMPLES_PER_COFACTOR)):
        r2 = (partial @ score) ** 2 / (score @ score)
        best = np.where(is_tag | (step > 0), r2, -1).argmax()
        log_ratio = -df / 2 * np.log1p(-min(r2[best], 1 - 1e-12))
        if step and log_ratio < MIN_LOG_BAYES_FACTOR + np.log(len(candidates)):
            break
        selected.append(int(candidates[best]))
        score = _regress_out(score, partial[best])
        partial = normalize_rows(_regress_out(partial, partial[best]))
        partial[(additive @ additive[best]) ** 2 >= MIN_TAG_R2] = 0
        partial[(additive @ additive[0]) ** 2 >= MIN_TAG_R2] = 0
    return selected[1:]


def _fine_map_score(
    study: Study, scores: list[ConditionScore], candidates: IntArray
) -> tuple[FloatArray, FloatArray | None]:
    """Return each candidate's log likelihood, and that as a second tag if one is not enough."""
    if not scores:
        return np.zeros(len(candidates)), None
    score, additive, dominance = _combine_conditions(study, scores, candidates)
    df = _count_residual_df(scores, len(score))
    residuals = _regress_out(score, additive)
    best = np.vecdot(residuals, residuals).argmin()
    if df * (residuals[best] @ dominance[best]) ** 2 > MIN_DOMINANCE_Z**2 * (
        residuals[best] @ residuals[best]
    ):
        residuals = _regress_out(residuals, dominance)
    first = _compute_log_likelihoods(residuals, df)

    best = first.argmax()
    partial = _regress_out(additive, additive[best])
    r2 = (additive @ additive[best]) ** 2
    partial[(r2 < MIN_TAG_R2) | (r2 > 1 - 1e-9)] = 0
    second = _compute_log_likelihoods(_regress_out(residuals[best], normalize_rows(partial)), df)
    penalty = MIN_LOG_BAYES_FACTOR + np.log((r2 >= MIN_TAG_R2).sum().clip(1))
    return first, second if second.max() - second[best] > penalty else None


class _Chromosome:
    """The predictors and aliases of one chromosome, sorted by position."""

    def __init__(self, study: Study, name: str) -> None:
        rows = np.append(np.arange(len(study.predictors)), study.alias_of).astype(int)
        pos = np.append(study.predictors.pos, study.aliases.pos)
        is_member = np.append(study.predictors.chrom, study.aliases.chrom) == name
        order = np.flatnonzero(is_member & ~np.isnan(pos))
        order = order[np.argsort(pos[order], kind="stable")]
        self.predictors, self.rows = np.unique(rows[order], return_inverse=True)
        self.pos, self.X = pos[order], standardize_rows(study.X[self.predictors])

    def find_candidates(self, lead: int) -> IntArray:
        """Return rows of `X`, that of `lead` first."""
        row = np.searchsorted(self.predictors, lead)
        r2 = (self.X @ self.X[row]) ** 2
        r2[row] = np.inf
        linked = np.flatnonzero(r2 >= MIN_CANDIDATE_R2)
        return linked[np.argsort(-r2[linked], kind="stable")[:MAX_CANDIDATES]]

    def compute_bounds(self, candidates: IntArray, log_likelihoods: FloatArray) -> list[int]:
        """Return the indices in `pos` of the two ends of the equal-tailed interval."""
        by_row = np.zeros(len(self.X))
        by_row[candidates] = softmax(log_likelihoods)
        cumulative = by_row[self.rows].cumsum()
        tails = np.array([1 - LEVEL, 1 + LEVEL]) / 2
        return np.searchsorted(cumulative, tails * cumulative[-1]).tolist()

    def find_haplotype_bounds(self, row: int, min_r2: float) -> list[int]:
        """Return the indices in `pos` of the tags of `row` that lie beyond a predictor in low LD.

        They mark a haplotype, anywhere on which an untyped variant would have the same tags.
        """
        r2, center = ((self.X @ self.X[row]) ** 2)[self.rows], (self.rows == row).argmax()
        minima = np.append(
            np.minimum.accumulate(r2[center::-1])[:0:-1], np.minimum.accumulate(r2[center:])
        )
        is_near = abs(self.pos - self.pos[center]) <= MAX_HAPLOTYPE_BP
        tags = np.flatnonzero(is_near & (r2 >= min_r2) & (r2 - minima >= MIN_LD_RECOVERY))
        return tags.tolist()

    def extend_bound(self, index: int, step: int) -> float:
        """An untyped causal variant can lie anywhere up to the next predictor, if that is in LD."""
        if 0 <= index + step < len(self.pos):
            correlation = self.X[self.rows[index]] @ self.X[self.rows[index + step]]
            index += step * (correlation**2 >= MIN_FLANK_R2)
        return float(self.pos[index])


class IntervalEstimator:
    def __init__(self, scorer: HotspotScorer) -> None:
        self.scorer, self.study = scorer, scorer.study
        self._chromosomes: dict[str, _Chromosome] = {}  # the latest only, which bounds the memory

    def estimate_interval(self, lead: int, targets: IntArray) -> PositionInterval:
        predictors = self.study.predictors
        if not has_position(predictors.select_features(np.array([lead])))[0]:
            return PositionInterval(np.nan, np.nan, np.array([lead]), np.ones(1), [])
        if (name := predictors.chrom[lead]) not in self._chromosomes:
            self._chromosomes = {name: _Chromosome(self.study, name)}
        chromosome = self._chromosomes[name]
        rows = chromosome.find_candidates(lead)
        candidates, scores = chromosome.predictors[rows], self.scorer.compute_scores(lead, targets)
        if cofactors := _select_cofactors(self.study, scores, candidates):
            scores = self.scorer.compute_scores(lead, targets, cofactors)
        first, second = _fine_map_score(self.study, scores, candidates)
        bounds = chromosome.compute_bounds(rows, first)
        if second is not None:
            bounds += chromosome.compute_bounds(rows, second)
        # If one predictor does not explain the score, the best may be a poor tag.
        min_r2 = MIN_FLANK_R2 if cofactors or second is not None else MIN_LEAD_R2
        bounds += chromosome.find_haplotype_bounds(rows[first.argmax()], min_r2)
        order = np.argsort(-first, kind="stable")
        return PositionInterval(
            min(chromosome.extend_bound(min(bounds), -1), predictors.pos[lead]),
            max(chromosome.extend_bound(max(bounds), 1), predictors.pos[lead]),
            candidates[order],
            softmax(first[order]),
            cofactors,
        )


def estimate_intervals(scorer: HotspotScorer, loci: Loci) -> dict[int, PositionInterval]:
    """Return the interval of each hotspot, by its index among the loci."""
    estimator, hotspots = IntervalEstimator(scorer), loci.ranked_hotspots
    by_chromosome = np.argsort(scorer.study.predictors.chrom[loci.leads[hotspots]], kind="stable")
    return {
        locus: estimator.estimate_interval(loci.leads[locus], scorer.select_targets(loci, locus))
        for locus in hotspots[by_chromosome].tolist()
    }


def build_interval_columns(
    intervals: dict[int, PositionInterval], locus_count: int
) -> dict[str, pl.Series]:
    """The `pos_low` and `pos_high` columns, by locus; null for a locus that is no hotspot."""
    bounds = np.full((2, locus_count), np.nan)
    for locus, interval in intervals.items():
        bounds[:, locus] = interval.low, interval.high
    return {
        name: pl.Series(values.round(), nan_to_null=True).cast(pl.Int64)
        for name, values in zip(("pos_low", "pos_high"), bounds, strict=True)
    }
