"""From the `data` section to a study that is ready to analyse."""

from dataclasses import replace

import numpy as np

from hess.core.errors import InputError
from hess.spec.data import Data
from hess.stats.ranks import compute_normal_scores
from hess.study.covariates import concatenate_covariates, drop_collinear
from hess.study.filters import compute_filter_mask
from hess.study.genome import check_chromosomes
from hess.study.matching import match_study
from hess.study.processing_log import ProcessingLog
from hess.study.redundancy import clean_predictors, drop_constant, impute_means
from hess.study.responses import (
    MIN_EXTRA_OBSERVATIONS,
    drop_unusable_responses,
    log_missing_cells,
    select_responses,
)
from hess.study.study import Covariates, Study
from hess.study.subset import drop_samples, take_predictors, take_samples


def assemble_study(data: Data, processing_log: ProcessingLog | None = None) -> Study:
    """Match samples, filter and transform. Every drop and imputation is logged."""
    study = match_study(data, processing_log)
    if data.leading_covariates:
        study = _move_to_covariates(study, data.leading_covariates)
    study = select_responses(_drop_redundant_covariates(study), data)
    all_missing = np.asarray(np.isnan(study.Y).all(axis=(0, 1)))
    if all_missing.any():
        study = drop_samples(
            study, all_missing, "Dropped {n} sample{s} without the chosen responses"
        )
        study = _drop_redundant_covariates(study)
    keep = compute_filter_mask(study.X, study.predictors, data, study.processing_log)
    if not keep.all():
        study = take_predictors(study, keep)
    study = drop_constant(study)  # a step of its own, so that the old genotypes are freed
    study = clean_predictors(study)
    log_missing_cells(study)
    if data.transform == "rank_normal":
        study = replace(study, Y=compute_normal_scores(study.Y))
        study.processing_log.add_entry("Replaced every response by its normal scores")
    if data.shuffle is not None:
        study = _shuffle_responses(study, data.shuffle)
    check_chromosomes(study.predictors, study.responses, study.processing_log)
    return study


def clean_study(study: Study) -> Study:
    """Drop what has become constant, collinear or redundant since samples were left out."""
    return clean_predictors(drop_unusable_responses(_drop_redundant_covariates(study)))


def _drop_redundant_covariates(study: Study) -> Study:
    n, covariate_count = len(study.samples), len(study.covariates.names)
    if (
        covariate_count >= n
        or len((study := drop_collinear(study)).covariates.names) + MIN_EXTRA_OBSERVATIONS > n
    ):
        raise InputError(
            f"Too few samples: {n}, for {covariate_count} covariate columns (text counts once for"
            " each level but the first). Choose fewer: covariates: {path: ..., columns: [...]}."
        )
    return study


def _move_to_covariates(study: Study, covariate_count: int) -> Study:
    if covariate_count >= len(study.predictors):
        raise InputError(
            f"data.leading_covariates is {covariate_count}, which leaves none of the"
            f" {len(study.predictors)} predictors."
        )
    moved = take_predictors(study, np.arange(covariate_count))
    if (all_missing := np.isnan(moved.X).all(axis=1)).any():
        raise InputError(
            f"The leading covariate {moved.predictors.names[all_missing][0]} has no values."
        )
    impute_means(moved.X, moved.predictors, study.processing_log)
    study.processing_log.add_counted_entry(
        "Used {n} predictor{s} as covariates", moved.predictors.names
    )
    covariates = concatenate_covariates(
        study.covariates, Covariates(moved.predictors.names, moved.X)
    )
    remaining_indices = np.arange(covariate_count, len(study.predictors))
    return take_predictors(replace(study, covariates=covariates), remaining_indices)


def _shuffle_responses(study: Study, seed: int) -> Study:
    """Covariates move with the responses, so that only the link to the genotypes is broken."""
    order = np.random.default_rng(seed).permutation(len(study.samples))
    study.processing_log.add_entry(
        "Shuffled the responses' samples, so every link is chance", warning=True
    )
    return replace(
        take_samples(study, order),
        samples=study.samples,
        X=study.X,
        kinship_loadings=study.kinship_loadings,
    )
