"""Detect inputs that would fit without error but give misleading results."""

from dataclasses import replace
from itertools import combinations

import numpy as np

from hess.core.errors import InputError
from hess.core.features import Features
from hess.pleiotropy.design import build_design
from hess.pleiotropy.solver import fit_null
from hess.pleiotropy.studies import Cohort, Studies
from hess.study.processing_log import ProcessingLog

MIN_IDENTICAL_GENOTYPES = 50  # for two samples to count as the same individual
MIN_MIRRORED_DIFFERENCE = 0.3  # between allele frequencies, beyond what ancestry usually explains
MAX_RANGE_RATIO = 20


def log_overlapping_samples(cohorts: list[Cohort], processing_log: ProcessingLog) -> None:
    """Equal names alone show nothing, since each study may number its samples from 1."""
    for first, second in combinations(cohorts, 2):
        names, i, j = np.intersect1d(first.samples, second.samples, return_indices=True)
        same = ~(np.abs(first.X[:, i] - second.X[:, j]) > 0.5).any(axis=0)
        if len(first.X) * (len(names) if same.all() else 1) >= MIN_IDENTICAL_GENOTYPES:
            processing_log.add_counted_entry(
                f"The model takes studies to be independent, but {first.name} and {second.name}"
                " share {n} sample{s}",
                names[same],
                warning=True,
            )


def log_mirrored_frequencies(
    cohorts: list[Cohort], predictors: Features, processing_log: ProcessingLog
) -> None:
    """Counting the other allele does not change the selection, but reverses the effect's sign."""
    if any(cohort.X.min() < 0 or cohort.X.max() > 2 for cohort in cohorts):
        return
    first, *others = (cohort.X.mean(axis=1) / 2 for cohort in cohorts)
    for cohort, frequency in zip(cohorts[1:], others, strict=True):
        difference = np.abs(frequency - first)
        processing_log.add_counted_entry(
            f"The allele frequency of {{n}} predictor{{s}} in {cohort.name} mirrors that in"
            f" {cohorts[0].name}. If it counts the other allele, its direction is reversed",
            predictors.names[
                (difference > MIN_MIRRORED_DIFFERENCE)
                & (np.abs(1 - frequency - first) < difference / 2)
            ],
            warning=True,
        )


def log_separating_predictors(studies: Studies) -> None:
    for cohort in studies.cohorts:
        cases, controls = (cohort.X.compress(cohort.is_case == status, axis=1) for status in (1, 0))
        above, below = (
            cases.min(axis=1) > controls.max(axis=1),
            cases.max(axis=1) < controls.min(axis=1),
        )
        studies.processing_log.add_counted_entry(
            f"Found {{n}} predictor{{s}} separating the cases of {cohort.name} from its controls"
            " perfectly, so that only the penalty keeps the fit finite",
            studies.predictors.names[above | below],
            warning=True,
        )


def check_predictor_ranges(studies: Studies) -> None:
    """The automatic grid starts where the widest predictor enters, and might reach no other."""
    ranges = np.max([np.ptp(cohort.X, axis=1) for cohort in studies.cohorts], axis=0)
    if ranges.any() and ranges.max() > MAX_RANGE_RATIO * (
        median_range := np.median(ranges[ranges > 0])
    ):
        raise InputError(
            f"Predictor {studies.predictors.names[ranges.argmax()]} has range {ranges.max():g},"
            f" more than {MAX_RANGE_RATIO} times the median range {median_range:g}. If its values"
            " are correct, set penalty.scale: true to standardise the predictors."
        )


def check_covariate_separation(studies: Studies, intercept: bool) -> None:
    """Nothing penalises the covariates, so their coefficients would have no finite estimate."""
    one_predictor = replace(
        studies,
        predictors=studies.predictors.select_features(np.array([0])),
        groups=studies.groups[:1],
        cohorts=[replace(cohort, X=cohort.X[:1]) for cohort in studies.cohorts],
    )
    design = build_design(one_predictor, intercept=intercept)
    null = fit_null(design)
    for cohort, sample_slice, coefs in zip(
        studies.cohorts, design.sample_slices, null.coefs, strict=True
    ):
        if np.all(coefs @ design.X[:, sample_slice] * np.where(cohort.is_case, 1, -1) > 0):
            raise InputError(
                f"The covariates of {cohort.name} ({', '.join(cohort.covariates.names[:8])})"
                " separate its cases from its controls perfectly, which leaves nothing for the"
                " predictors to explain. Choose others: covariates: {path: ..., columns: [...]}."
            )
