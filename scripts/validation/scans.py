"""The standard single-marker scans at an FDR of 5%, as baselines. They take no covariates."""

import numpy as np
from scipy import stats

from hess.core.arrays import BoolArray, FloatArray, IntArray
from hess.study.cis_window import is_within_cis_window
from hess.study.study import Study
from hess.summaries.fdr import adjust_benjamini_hochberg
from scripts.validation.planted import standardize_rows

FDR = 0.05
PERMUTATION_COUNT = 1000
STOREY_LAMBDA = 0.5


def flag_cis_pairs(study: Study, window: float) -> BoolArray:
    responses, predictors = np.indices((len(study.responses), len(study.predictors)), sparse=True)
    return is_within_cis_window(study.responses, responses, study.predictors, predictors, window)


def compute_cis_p_values(study: Study, window: float) -> FloatArray:
    """Return each response's permutation p-value for its best cis predictor and condition."""
    rng, X = np.random.default_rng(0), standardize_rows(study.X).astype(np.float32)
    identity = np.arange(len(study.samples))
    orders = np.vstack([identity, rng.permuted([identity] * PERMUTATION_COUNT, axis=1)])
    p_values = np.full(len(study.responses), np.nan)
    for response, is_cis in enumerate(flag_cis_pairs(study, window)):
        if is_cis.any():
            rows = standardize_rows(study.Y[response]).astype(np.float32)
            best = abs(rows[:, orders] @ X[is_cis].T).max(axis=(0, 2))
            p_values[response] = (best >= best[0]).mean()
    return p_values


def call_cis_responses(p_values: FloatArray, estimate_nulls: bool) -> BoolArray:
    """By Benjamini-Hochberg, or with `estimate_nulls` by Storey's q-values, as tensorQTL does."""
    is_tested = ~np.isnan(p_values)
    tested, null_fraction = p_values[is_tested], 1.0
    if estimate_nulls:
        null_count = (1 + (tested > STOREY_LAMBDA).sum()) / (1 - STOREY_LAMBDA)
        null_fraction = min(null_count / max(len(tested), 1), 1)
    is_called = np.zeros(len(p_values), bool)
    is_called[is_tested] = null_fraction * adjust_benjamini_hochberg(tested) <= FDR
    return is_called


def call_trans_pairs(study: Study, window: float) -> tuple[IntArray, IntArray]:
    """Return the responses and predictors that Benjamini-Hochberg calls in any condition."""
    responses, predictors = np.nonzero(~flag_cis_pairs(study, window))
    correlations = (standardize_rows(study.Y) @ standardize_rows(study.X).T)[
        responses, :, predictors
    ]
    df = (~np.isnan(study.Y)).sum(axis=2)[responses] - 2
    p_values = stats.beta.sf(correlations**2, 0.5, df / 2)
    adjusted = adjust_benjamini_hochberg(p_values.ravel()).reshape(p_values.shape)
    is_called = (adjusted <= FDR).any(axis=1)
    return responses[is_called], predictors[is_called]
