"""Regress the intercept, shared and condition-specific covariates out of each condition."""

from dataclasses import dataclass

import numpy as np

from hess.core.arrays import BoolArray, FloatArray, IntArray
from hess.stats.linear import build_covariate_basis, compute_orthonormal_basis, compute_residuals
from hess.stats.scan import Scanner
from hess.study.study import Study


def build_shared_basis(study: Study) -> FloatArray:
    return build_covariate_basis(study.covariates.values)


@dataclass(frozen=True)
class ConditionAdjustment:
    condition: int
    samples: BoolArray  # True where the condition has a value
    basis: FloatArray  # orthonormal rows over those samples

    def compute_residuals(self, Y: FloatArray) -> tuple[FloatArray, IntArray]:
        """Return the condition's (responses, its samples) residuals and their df."""
        return compute_residuals(Y[:, self.condition].compress(self.samples, axis=1), self.basis)

    def create_scanner(self, study: Study, threads: int) -> Scanner:
        samples = slice(None) if self.samples.all() else self.samples
        return Scanner(study.X, self.basis, samples, threads)

    def assign_rows(self, Y: FloatArray, rows: FloatArray) -> None:
        Y[:, self.condition, self.samples] = rows


def build_condition_adjustments(study: Study, basis: FloatArray) -> list[ConditionAdjustment]:
    adjustments = []
    for condition, covariates in enumerate(study.condition_covariates):
        samples = np.asarray(~np.isnan(study.Y[:, condition]).all(axis=0))
        condition_basis = build_covariate_basis(
            covariates.values[:, samples], compute_orthonormal_basis(basis[:, samples])
        )
        adjustments.append(ConditionAdjustment(condition, samples, condition_basis))
    return adjustments


def adjust_responses(study: Study, Y: FloatArray, basis: FloatArray) -> tuple[FloatArray, IntArray]:
    """Return the residuals of every column of `Y`, NaN where missing, and their df."""
    result, df = np.full(Y.shape, np.nan), np.zeros(Y.shape[:2], int)
    for adjustment in build_condition_adjustments(study, basis):
        rows, df[:, adjustment.condition] = adjustment.compute_residuals(Y)
        adjustment.assign_rows(result, rows)
    return result, df
