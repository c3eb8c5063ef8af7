"""The hidden factors that were removed before a fit, and the links that act through them."""

import numpy as np
import polars as pl

from hess.core.records import encode_record
from hess.preprocessing.hidden_factors.links import find_mediating_factors
from hess.preprocessing.hidden_factors.records import HiddenFactor, MediatedEffects
from hess.readers.matrix import find_indices
from hess.study.study import Study
from hess.summaries.labels import SEPARATOR, build_predictor_index

PREDICTOR_COLUMNS = {"signals": "lead_predictor", "associations": "predictor"}


def mark_mediated_links(
    tables: dict[str, pl.DataFrame],
    study: Study,
    removed: list[HiddenFactor],
    mediated: MediatedEffects | None,
) -> dict[str, pl.DataFrame]:
    """Add `through_factor`, the factor that carries most of an effect, to the tables of links."""
    factor_names = pl.Series([*(factor.name for factor in removed), None], dtype=pl.String)

    def add_column(table: pl.DataFrame, predictor_column: str) -> pl.DataFrame:
        factors = np.full(len(table), -1)
        if mediated is not None and len(table):
            responses = find_indices(table["response"].to_numpy(), study.responses.names)
            index = build_predictor_index(study, table[predictor_column])
            predictors = table[predictor_column].replace_strict(index).to_numpy()
            factors = find_mediating_factors(mediated, study.X, responses, predictors)
        return table.with_columns(through_factor=factor_names.gather(factors))

    return tables | {
        name: add_column(tables[name], column)
        for name, column in PREDICTOR_COLUMNS.items()
        if name in tables
    }


def build_factor_table(removed: list[HiddenFactor]) -> pl.DataFrame:
    rows = [
        encode_record(factor)
        | {
            "condition": factor.condition or None,
            "best_predictor": factor.best_predictor or None,
            "kept_predictors": SEPARATOR.join(factor.kept_predictors) or None,
            "kept_probabilities": SEPARATOR.join(f"{p:.3g}" for p in factor.kept_probabilities)
            or None,
        }
        for factor in removed
    ]
    schema = {"name": str, "condition": str, "variance_share": float, "best_predictor": str}
    schema |= {"best_r2": float, "kept_predictors": str, "kept_probabilities": str}
    return pl.DataFrame(rows, schema).rename({"name": "factor"})
