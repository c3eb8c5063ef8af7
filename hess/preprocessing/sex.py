"""Add sex as a covariate where a sex chromosome is analysed, since its genotypes mark sex."""

from dataclasses import replace

import numpy as np

from hess.core.arrays import BoolArray, FloatArray, IntArray
from hess.preprocessing.adjustment import adjust_responses, build_shared_basis
from hess.preprocessing.alleles import MAX_CALL_DISTANCE
from hess.stats.linear import fill_nan_with_zero, group_by_missingness, normalize_rows
from hess.study.covariates import check_sex, concatenate_covariates, has_sex_covariate
from hess.study.genome import flag_sex_chromosomes
from hess.study.study import Covariates, Study

UNKNOWN, MALE, FEMALE = 0, 1, 2
MIN_PREDICTORS, MAX_PREDICTORS = 5, 2000
MIN_SAMPLES_PER_SEX = 3
# A fraction of a typical female's rate of the dosage that males lack. Genotyping errors and the
# pseudoautosomal regions give males a few.
MAX_MALE_RATE = 0.3
# The genotypes alone decide if few samples are this near that rate.
RATE_MARGIN, MAX_UNCLEAR_FRACTION = 0.15, 0.02
MIN_GENOTYPE_FREQUENCY = 0.02
MIN_RESPONSE_Z = 4.0
MAX_RESPONSES = 30
RIDGE_PENALTY = 0.05
MIN_LOG_RATIO, MIN_CONFIDENT_FRACTION = 2.0, 0.6
MIN_CONSISTENT_FRACTION = 0.9
ITERATION_COUNT = 5


def _has_both_sexes(is_male: BoolArray) -> bool:
    return bool(MIN_SAMPLES_PER_SEX <= is_male.sum() <= len(is_male) - MIN_SAMPLES_PER_SEX)


def _varies_in_both_sexes(calls: BoolArray, is_male: BoolArray, absent_dosage: int) -> bool:
    """False for groups that are the genotypes of one locus, whose effect may be a true hotspot."""
    males = np.delete(calls[..., is_male].mean(axis=2), absent_dosage, axis=0).min(axis=0)
    females = np.sort(calls[..., ~is_male].mean(axis=2), axis=0)[1]
    return bool(np.mean(np.minimum(males, females) > MIN_GENOTYPE_FREQUENCY) > 0.25)


def _compute_log_ratios(rows: FloatArray, is_observed: BoolArray, is_male: BoolArray) -> FloatArray:
    """Return each sample's log likelihood ratio of being male, from unit-norm residual `rows`."""
    sample_count, fraction = len(is_male), is_male.mean()
    correlations = rows @ normalize_rows(is_male - fraction)
    used = np.argsort(-np.abs(correlations), kind="stable")[:MAX_RESPONSES]
    used = used[np.abs(correlations[used]) * np.sqrt(sample_count) > MIN_RESPONSE_Z]
    difference = (sample_count * fraction * (1 - fraction)) ** -0.5  # of the unit-norm label
    log_ratios = np.zeros(sample_count)
    for samples, mask in group_by_missingness(is_observed[used].T):
        selected, products = rows[used[mask]], correlations[used[mask]]
        gram = selected @ selected.T + RIDGE_PENALTY * np.eye(len(selected))
        weights = np.linalg.solve(gram, products)
        r2 = weights @ products
        scores = weights @ selected[:, samples] - r2 * difference * (0.5 - fraction)
        log_ratios[samples] = scores * difference * sample_count / (1 - r2)
    return log_ratios


def _classify_by_expression(
    study: Study, may_be_male: BoolArray, patterns: IntArray
) -> BoolArray | None:
    """Return the males, by linear discriminants with a prior for each of the genotype `patterns`.

    Return None unless the expression alone shows two groups, of which one may be male.
    """
    Y = adjust_responses(study, study.Y, build_shared_basis(study))[0]
    Y = Y.reshape(-1, len(study.samples))
    is_observed, rows, is_male = ~np.isnan(Y), normalize_rows(fill_nan_with_zero(Y)), may_be_male
    for iteration in range(2 * ITERATION_COUNT):
        log_ratios = _compute_log_ratios(rows, is_observed, is_male)
        if iteration < ITERATION_COUNT:  # a prior from the starting labels would keep them
            is_male = log_ratios > 0
        else:
            males, females = (np.bincount(patterns, labels) + 0.5 for labels in (is_male, ~is_male))
            is_male = may_be_male & (log_ratios + np.log(males / females)[patterns] > 0)
        if not _has_both_sexes(is_male):
            return None
    is_confident = np.abs(log_ratios) > MIN_LOG_RATIO
    if is_confident.mean() < MIN_CONFIDENT_FRACTION:
        return None
    looks_male = is_confident & (log_ratios > 0)
    is_consistent = (looks_male & may_be_male).sum() > MIN_CONSISTENT_FRACTION * looks_male.sum()
    return is_male if is_consistent else None


def infer_sex(study: Study) -> IntArray | None:
    """Return each sample's sex code, or None if chromosome X does not show two sexes.

    Males lack the dosage 1 if their allele counts twice, and 2 if it counts once. In a cross many
    females lack it too, and the expression then decides.
    """
    indices = np.flatnonzero(flag_sex_chromosomes(study.predictors, ("X",)))
    if len(indices) < MIN_PREDICTORS:
        return None
    X = study.X[indices[:: -(-len(indices) // MAX_PREDICTORS)]]
    calls = np.array([np.abs(X - dosage) < MAX_CALL_DISTANCE for dosage in range(3)])
    rates = calls.mean(axis=1)
    typical_rates = np.array([np.median(row[row >= row.max() / 2]) for row in rates])
    is_absent = rates < MAX_MALE_RATE * typical_rates[:, None]
    for dosage in (1, 2):
        if not _has_both_sexes(may_be_male := is_absent[dosage]):
            continue
        relative_rates = rates[dosage] / typical_rates[dosage]
        is_male: BoolArray | None = may_be_male
        if np.mean(np.abs(relative_rates - MAX_MALE_RATE) < RATE_MARGIN) > MAX_UNCLEAR_FRACTION:
            is_male = _classify_by_expression(study, may_be_male, np.array([1, 2, 4]) @ (rates > 0))
        if is_male is not None and _varies_in_both_sexes(calls, is_male, dosage):
            return np.where(is_male, MALE, FEMALE)
    return None


def add_sex_covariate(study: Study) -> Study:
    """Return the study with a shared covariate for sex, if it needs one and lacks one."""
    if has_sex_covariate(study) or not flag_sex_chromosomes(study.predictors).any():
        return study
    sex: IntArray = np.full(len(study.samples), UNKNOWN) if study.sex is None else study.sex
    is_unknown, sources = sex == UNKNOWN, ["read from the genotype files"] * bool(sex.any())
    if is_unknown.any() and (inferred := infer_sex(study)) is not None:
        sex = np.where(is_unknown, inferred, sex)
        sources.append(f"inferred from chromosome X for {is_unknown.sum():,} samples")
    if not sex.any():
        check_sex(study)
    if len(levels := np.unique(sex)[::-1]) == 1:
        return study
    study.processing_log.add_entry(
        f"Added sex as a covariate, {' and '.join(sources)}: "
        f"{(sex == MALE).sum():,} males and {(sex == FEMALE).sum():,} females"
    )
    names = np.array(["sex=NA", "sex=male"])[levels[1:]]
    indicators = Covariates(names, (sex == levels[1:, None]).astype(float))
    return replace(study, covariates=concatenate_covariates(study.covariates, indicators))
