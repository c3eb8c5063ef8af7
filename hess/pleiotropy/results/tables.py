"""The tables of a pleiotropy run."""

import numpy as np
import polars as pl

from hess.core.arrays import FloatArray
from hess.pleiotropy.results.estimates import Results
from hess.pleiotropy.studies import Studies
from hess.summaries.labels import build_feature_table

VARIANT_COLUMNS = ["chrom", "pos", "counted_allele", "other_allele"]


def _label_directions(coefficients: FloatArray) -> pl.Series:
    return pl.Series([None, "positive", "negative"]).gather(np.sign(coefficients).astype(int) % 3)


def _build_predictor_columns(studies: Studies, results: Results) -> pl.DataFrame:
    selection = results.selection
    labels = {
        role: pl.Series(names.tolist()).replace("", None) for role, names in studies.labels.items()
    }
    return build_feature_table(studies.predictors, "predictor").select(
        "predictor",
        pl.Series("group", studies.groups.tolist()),
        pl.Series("selection_rate", selection.rates, nan_to_null=True),
        pl.Series("selected", selection.selected),
        *(names.alias(role) for role, names in labels.items()),
        *VARIANT_COLUMNS,
    )


def build_coefficient_table(studies: Studies, results: Results) -> pl.DataFrame:
    values = results.estimate.coefficients.T.ravel()
    predictor, study = np.divmod(np.arange(len(values)), len(studies.cohorts))
    return _build_predictor_columns(studies, results)[predictor].select(
        "predictor",
        "group",
        pl.Series("study", studies.names).gather(study),
        pl.Series("coefficient", values),
        "selection_rate",
        "selected",
        _label_directions(values).alias("direction"),
        *studies.labels,
        *VARIANT_COLUMNS,
    )


def build_predictor_table(studies: Studies, results: Results) -> pl.DataFrame:
    """One row per predictor, the most stable first."""
    values = results.estimate.coefficients
    opposite = (values > 0).any(axis=0) & (values < 0).any(axis=0)
    signs = np.where(opposite, 2, np.count_nonzero(values, axis=0) > 1)
    table = _build_predictor_columns(studies, results).with_columns(
        in_fit=results.estimate.in_fit,
        signs=pl.Series([None, "same", "opposite"]).gather(signs),
        effect_size=np.linalg.norm(values, axis=0),
    )
    directions = [
        _label_directions(study_values).alias(f"direction_{name}")
        for name, study_values in zip(studies.names, values, strict=True)
    ]
    leading_columns = [
        "predictor",
        "group",
        "selection_rate",
        "selected",
        "in_fit",
        "effect_size",
        "signs",
    ]
    return _sort_by_selection(
        table.select(*leading_columns, *directions, *studies.labels, *VARIANT_COLUMNS)
    )


def build_group_table(studies: Studies, results: Results) -> pl.DataFrame:
    selection, values = results.selection, results.estimate.coefficients
    group_index = np.searchsorted(selection.groups, studies.groups)
    table = {
        "group": selection.groups.tolist(),
        "selection_rate": pl.Series(selection.group_rates, nan_to_null=True),
        "selected": selection.group_selected,
        "in_fit": np.bincount(group_index, results.estimate.in_fit) > 0,
        "effect_size": np.sqrt(np.bincount(group_index, (values**2).sum(axis=0))),
        "n_predictors": np.bincount(group_index),
        "n_selected": np.bincount(group_index, selection.selected).astype(int),
    }
    return _sort_by_selection(pl.DataFrame(table))


def _sort_by_selection(table: pl.DataFrame) -> pl.DataFrame:
    return table.sort(
        "selected", "selection_rate", "effect_size", descending=True, maintain_order=True
    )


def build_unpenalised_table(studies: Studies, results: Results, intercept: bool) -> pl.DataFrame:
    rows = [
        (cohort.name, str(term), float(value))
        for cohort, values in zip(studies.cohorts, results.estimate.unpenalised, strict=True)
        for term, value in zip(
            ["intercept"] * intercept + cohort.covariates.names.tolist(), values, strict=True
        )
    ]
    return pl.DataFrame(rows, {"study": str, "term": str, "coefficient": float}, orient="row")


def build_cross_validation_table(results: Results) -> pl.DataFrame:
    estimate = results.estimate
    return pl.concat(
        pl.DataFrame(
            {
                "alpha": curve.alpha,
                "lambda": curve.lambdas,
                "deviance": curve.deviance,
                "se": curve.se,
                "chosen": (curve.lambdas == estimate.lambda_) & (curve.alpha == estimate.alpha),
            }
        )
        for curve in results.curves
    )


def build_path_table(studies: Studies, results: Results) -> pl.DataFrame:
    """The non-zero coefficients at each lambda."""
    path = results.estimate.path
    step, entered, study = np.nonzero(path.coefficients.transpose(0, 2, 1))
    names = pl.Series(studies.predictors.names.tolist())
    return pl.DataFrame(
        {
            "lambda": path.lambdas[step],
            "predictor": names.gather(path.predictors[entered]),
            "study": pl.Series(studies.names).gather(study),
            "coefficient": path.coefficients[step, study, entered],
            "kkt_residual": path.kkt[step],
        }
    )
