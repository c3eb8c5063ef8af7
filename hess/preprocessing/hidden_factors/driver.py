"""Estimate a study's hidden factors, jointly over its conditions or per condition."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from hess.core.arrays import BoolArray, FloatArray
from hess.preprocessing.adjustment import build_condition_adjustments
from hess.preprocessing.hidden_factors.mediation import collect_mediated_effects
from hess.preprocessing.hidden_factors.model import FactorModel, fit_factor_model
from hess.preprocessing.hidden_factors.records import (
    HiddenFactor,
    MediatedEffects,
    log_removed_factors,
)
from hess.preprocessing.hidden_factors.whitening import KinshipWhitener
from hess.study.study import Covariates, Study

MIN_SAMPLE_FRACTION = 0.85


@dataclass(frozen=True)
class FactorAdjustment:
    study: Study  # with each condition's own factors appended to its covariates
    shared_factors: FloatArray  # (factors, samples), common to all conditions
    records: list[HiddenFactor]
    mediated: MediatedEffects | None


def find_hidden_factors(
    study: Study, Y: FloatArray, basis: FloatArray, count: int | None, kinship_loadings: FloatArray
) -> FactorAdjustment:
    """Find the factors of the residuals `Y`, and correct `Y` in place for their estimation.

    If the conditions differ in samples or covariates, each gets its own factors: a common factor
    would cost a degree of freedom in conditions that it does not affect.
    """
    models: list[FactorModel] = []
    records: list[HiddenFactor] = []

    def fit_condition(
        rows: FloatArray, basis: FloatArray, samples: BoolArray | slice, condition: str
    ) -> FloatArray:
        estimate_whitener = partial(KinshipWhitener.estimate, kinship_loadings[:, samples], basis)
        model = fit_factor_model(
            rows, study.X, study.predictors, basis, count, estimate_whitener, samples
        )
        models.append(model)
        records.extend(new_records := model.describe_factors(study.predictors.names, condition))
        log_removed_factors(study, new_records, f" from {condition}" if condition else "")
        return model.covariates

    adjustments = build_condition_adjustments(study, basis)
    if all(
        adjustment.samples.mean() >= MIN_SAMPLE_FRACTION for adjustment in adjustments
    ) and not any(len(covariates.names) for covariates in study.condition_covariates):
        factors = fit_condition(Y, basis, slice(None), "")
        return FactorAdjustment(study, factors, records, collect_mediated_effects(models, study))

    all_covariates = []
    for adjustment, covariates in zip(adjustments, study.condition_covariates, strict=True):
        rows, first = Y[:, adjustment.condition].compress(adjustment.samples, axis=1), len(records)
        condition = str(study.conditions[adjustment.condition])
        factors = fit_condition(rows[:, None], adjustment.basis, adjustment.samples, condition)
        adjustment.assign_rows(Y, rows)
        values = np.zeros((len(factors), len(study.samples)))
        values[:, adjustment.samples] = factors
        names = np.array([*covariates.names, *(factor.name for factor in records[first:])], str)
        all_covariates.append(Covariates(names, np.vstack([covariates.values, values])))
    study = replace(study, condition_covariates=all_covariates)
    return FactorAdjustment(study, basis[:0], records, collect_mediated_effects(models, study))


def drop_factor_covariates(study: Study, removed: list[HiddenFactor]) -> Study:
    """Drop the factors that `find_hidden_factors` appended to the conditions' covariates."""
    covariates = []
    for condition, condition_covariates in zip(
        study.conditions, study.condition_covariates, strict=True
    ):
        input_count = len(condition_covariates.names) - sum(
            factor.condition == condition for factor in removed
        )
        covariates.append(
            Covariates(
                condition_covariates.names[:input_count], condition_covariates.values[:input_count]
            )
        )
    return replace(study, condition_covariates=covariates)
