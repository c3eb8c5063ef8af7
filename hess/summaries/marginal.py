"""Least-squares statistics of single pairs in one condition, as a plain eQTL scan gives them."""

from dataclasses import dataclass

import numpy as np

from hess.core.arrays import FloatArray, IntArray, split_blocks
from hess.stats.linear import (
    RELATIVE_TOLERANCE,
    build_covariate_basis,
    compute_sum_of_squares,
    group_by_missingness,
    project_out,
    project_predictors,
)
from hess.study.study import Study

PREDICTORS_PER_BLOCK = 2048
MAX_DOSAGE_ERROR = 0.01


@dataclass(frozen=True)
class MarginalStatistics:
    """By pair, over the samples in which its response has a value; NaN where undefined."""

    effect: FloatArray  # per unit of the predictor, in the input's units
    standard_error: FloatArray
    df: FloatArray
    sample_count: FloatArray
    frequency: FloatArray  # of the counted allele
    allele_count: FloatArray  # of the counted allele, in rounded genotypes
    minor_carrier_count: FloatArray


def infer_ploidy(X: FloatArray) -> float:
    """Return 1 for genotypes from 0 to 1, 2 for those from 0 to 2, and NaN for other predictors."""
    largest = X.max() - MAX_DOSAGE_ERROR
    return np.nan if X.min() < -MAX_DOSAGE_ERROR or largest > 2 else 1.0 + (largest > 1)


def _count_alleles(X: FloatArray, ploidy: float) -> list[FloatArray]:
    """Return the last three fields of `MarginalStatistics` for each row."""
    frequency, calls = X.mean(axis=1) / ploidy, np.rint(X)
    carriers = (calls != ploidy * (frequency > 0.5)[:, None]).sum(axis=1)
    counts = np.where(np.isnan(frequency), np.nan, [calls.sum(axis=1), carriers])
    return [frequency, *counts]


def regress_pairs(
    study: Study, condition: int, response: IntArray, predictor: IntArray, ploidy: float
) -> MarginalStatistics:
    """Regress each response on its predictor and on the covariates of `study` in `condition`."""
    results = np.full((7, len(response)), np.nan)
    covariates = np.vstack([study.covariates.values, study.condition_covariates[condition].values])
    responses, response_row = np.unique(response, return_inverse=True)
    values = study.Y[responses, condition]
    for rows, samples in group_by_missingness(~np.isnan(values)):
        if not (sample_count := int(samples.sum())):
            continue
        basis = build_covariate_basis(covariates[:, samples])
        if (df := sample_count - len(basis) - 1) < 1:
            continue
        Y = project_out(values[rows][:, samples].astype(float), basis)
        total_squares = compute_sum_of_squares(Y)
        pairs = np.flatnonzero(np.isin(response_row, rows))
        pairs = pairs[np.argsort(predictor[pairs], kind="stable")]
        predictors, first, column = np.unique(
            predictor[pairs], return_index=True, return_inverse=True
        )
        first = np.append(first, len(pairs))
        for block in split_blocks(len(predictors), PREDICTORS_PER_BLOCK):
            genotypes = study.X[predictors[block]].compress(samples, axis=1).astype(float)
            X = project_predictors(genotypes - genotypes[:, :1], basis, RELATIVE_TOLERANCE**0.75)
            span = slice(first[block.start], first[block.start + len(X)])
            y_index = np.searchsorted(rows, response_row[pairs[span]])
            x_index = column[span] - block.start
            used, used_index = np.unique(y_index, return_inverse=True)
            products = (Y[used] @ X.T)[used_index, x_index]
            x_squares = np.where(X.any(axis=1), compute_sum_of_squares(X), np.nan)[x_index]
            effect = products / x_squares
            variance = (total_squares[y_index] - effect * products).clip(0) / df
            results[:, pairs[span]] = np.broadcast_arrays(
                effect,
                np.sqrt(variance / x_squares),
                df,
                sample_count,
                *(counts[x_index] for counts in _count_alleles(genotypes, ploidy)),
            )
    return MarginalStatistics(*results)
