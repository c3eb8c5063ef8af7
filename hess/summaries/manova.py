"""The single-marker baseline: MANOVA of each response's conditions on each predictor.

With one predictor, Wilks' lambda is 1 - R^2 for the regression of the predictor on the conditions,
its F test is exact, and the other MANOVA statistics give the same p-value.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import betainc, betaincinv

from hess.core.arrays import BoolArray, FloatArray, IntArray
from hess.core.errors import InputError
from hess.preprocessing.hidden_factors.driver import drop_factor_covariates
from hess.preprocessing.hidden_factors.records import HiddenFactor
from hess.stats.linear import (
    RELATIVE_TOLERANCE,
    build_covariate_basis,
    compute_sum_of_squares,
    project_and_normalize,
    project_out,
)
from hess.store.run import Run
from hess.study.study import Study
from hess.summaries.fdr import adjust_benjamini_hochberg
from hess.summaries.labels import Labels
from hess.summaries.marginal import infer_ploidy, regress_pairs

MAX_LISTED_TESTS = 1_000_000  # with more tests, only significant pairs are listed by default
BLOCK_CELLS = 8_000_000


@dataclass(frozen=True)
class ManovaResult:
    table: pl.DataFrame  # smallest p-value first
    n_tests: int
    untested: list[str]  # responses with too few complete samples, or no variation in them


@dataclass(frozen=True)
class _Block:
    responses: IntArray
    predictors: IntArray
    r2: FloatArray  # (responses, predictors)
    n_conditions: int
    n_samples: int
    df: int  # of the samples, once the covariates are removed


def read_study_without_factors(run: Run) -> Study:
    """The run's data, without the hidden factors that it added to a condition's covariates."""
    removed = run.read("data/design/removed", list[HiddenFactor])
    return drop_factor_covariates(run.read("data/study", Study), removed)


def _build_condition_columns(
    study: Study, response: IntArray, predictor: IntArray
) -> dict[str, FloatArray]:
    """Each condition's statistics use all of its own samples, and its own covariates."""
    columns, ploidy = {}, infer_ploidy(study.X)
    for condition, name in enumerate(study.conditions):
        result = regress_pairs(study, condition, response, predictor, ploidy)
        columns[f"effect_{name}"] = result.effect
        columns[f"se_{name}"] = result.standard_error
        columns[f"af_{name}"] = result.frequency
    return columns


def run_manova(study: Study, fdr: float = 0.05, *, all_pairs: bool | None = None) -> ManovaResult:
    """Every pair is tested on the samples that have all of the response's conditions.

    The table lists `all_pairs` or only the significant; by default all, up to a million.
    """
    if all_pairs is None:
        all_pairs = len(study.responses) * len(study.predictors) <= MAX_LISTED_TESTS
    # No p-value above fdr * (the fraction at or below fdr) is significant. If most pairs are null,
    # that fraction is about fdr, so one pass that keeps p-values up to twice fdr^2 is enough.
    p_value_cutoff = 1.0 if all_pairs else min(fdr, 2 * fdr**2)
    retained_tests, n_below, n_tests, tested = _scan_pairs(study, p_value_cutoff, fdr)
    if not n_tests:
        raise InputError(
            "MANOVA needs samples measured in all of a response's conditions, more of them "
            "than covariates and conditions together; no response has enough."
        )
    if (bound := fdr * n_below / n_tests) > p_value_cutoff:
        retained_tests = _scan_pairs(study, bound, fdr)[0]
    response, predictor, r2, n_conditions, n_samples, df = map(
        np.concatenate, zip(*retained_tests, strict=True)
    )
    p_value = betainc((df - n_conditions) / 2, n_conditions / 2, 1 - r2)
    adjusted = adjust_benjamini_hochberg(p_value, n_tests)
    rows = np.lexsort((-r2, p_value))
    rows = rows if all_pairs else rows[adjusted[rows] <= fdr]
    r2, n_conditions, df = r2[rows], n_conditions[rows], df[rows]
    labels = Labels(study)
    table = labels.build_pair_table(
        response[rows],
        predictor[rows],
        p_value=p_value[rows],
        adjusted_p=adjusted[rows],
        significant=adjusted[rows] <= fdr,
        wilks_lambda=1 - r2,
        f=r2 / (1 - r2) * (df - n_conditions) / n_conditions,
        df1=n_conditions,
        df2=df - n_conditions,
        n_samples=n_samples[rows],
    )
    columns = _build_condition_columns(study, response[rows], predictor[rows])
    table = table.hstack(labels.predictors[predictor[rows]]["counted_allele", "other_allele"])
    table = table.hstack(pl.DataFrame(columns, nan_to_null=True))
    return ManovaResult(table, n_tests, study.responses.names[~tested].tolist())


def _scan_pairs(
    study: Study, bound: float, fdr: float
) -> tuple[list[tuple[np.ndarray, ...]], int, int, BoolArray]:
    """Return the tests with p <= `bound`, the count with p <= `fdr`, the total count, and a mask
    of the tested responses."""
    retained_tests, n_below, n_tests = [], 0, 0
    tested = np.zeros(len(study.responses), dtype=bool)
    for block in _iterate_blocks(study):
        r, df = block.n_conditions, block.df
        min_retained_r2, min_counted_r2 = 1 - betaincinv((df - r) / 2, r / 2, [bound, fdr]) - 1e-12
        n_below += int(np.count_nonzero(block.r2 >= min_counted_r2))
        n_tests += block.r2.size
        tested[block.responses] = True
        row, column = np.divmod(np.flatnonzero(block.r2 >= min_retained_r2), len(block.predictors))
        sizes = (np.full(len(row), size, np.int32) for size in (r, block.n_samples, df))
        r2 = block.r2[row, column].clip(max=1 - 1e-16)
        retained_tests.append((block.responses[row], block.predictors[column], r2, *sizes))
    return retained_tests, n_below, n_tests, tested


def _iterate_blocks(study: Study) -> Iterator[_Block]:
    """Responses with the same conditions and complete samples share their adjusted predictors."""
    observed = ~np.isnan(study.Y)
    present = observed.sum(axis=2) > 0
    complete = (observed | ~present[:, :, None]).all(axis=1)
    patterns, group = np.unique(np.hstack([present, complete]), axis=0, return_inverse=True)
    for pattern_index, pattern in enumerate(patterns):
        conditions, samples = (
            np.flatnonzero(pattern[: present.shape[1]]),
            pattern[present.shape[1] :],
        )
        r, n = len(conditions), int(samples.sum())
        if not 0 < r < n:
            continue
        covariates = [
            study.covariates,
            *(study.condition_covariates[index] for index in conditions),
        ]
        values = np.vstack([subset.values[:, samples] for subset in covariates])
        basis = build_covariate_basis(values)
        if n - len(basis) <= r:
            continue
        X, predictors = _normalize_predictors(study.X.compress(samples, axis=1), basis)
        responses = np.flatnonzero(group == pattern_index)
        step = max(BLOCK_CELLS // (len(study.X) * r), 64)
        for start in range(0, len(responses), step):
            subset = responses[start : start + step]
            Y = study.Y[np.ix_(subset, conditions, samples)].astype(float)
            Y -= Y[..., :1]
            Y = project_out(Y, basis) / np.sqrt(compute_sum_of_squares(Y)).clip(1e-300)[..., None]
            _, singular_values, right_vectors = np.linalg.svd(Y, full_matrices=False)
            full_rank = singular_values[:, -1] > RELATIVE_TOLERANCE
            products = (right_vectors[full_rank].reshape(-1, n) @ X.T).reshape(
                full_rank.sum(), r, len(X)
            )
            r2 = np.einsum("kcj,kcj->kj", products, products)
            yield _Block(subset[full_rank], predictors, r2, r, n, n - len(basis))


def _normalize_predictors(X: FloatArray, basis: FloatArray) -> tuple[FloatArray, IntArray]:
    """Return the normalised residuals of the rows that `basis` does not explain, and indices."""
    X = project_and_normalize(
        np.subtract(X, X[:, :1], dtype=float), basis, RELATIVE_TOLERANCE**0.75
    )
    varies = X.any(axis=1)
    return X if varies.all() else X[varies], np.flatnonzero(varies)
