"""What a pleiotropy run stores as `/results`, in the input's order and units."""

from dataclasses import dataclass

import numpy as np

from hess.core.arrays import BoolArray, FloatArray, IntArray, StringArray
from hess.core.records import stored_as
from hess.pleiotropy.solver import ConvergenceStatistics
from hess.pleiotropy.tuning import Curve
from hess.summaries.formatting import format_count, format_list

MAX_HEADLINE_PREDICTORS = 3


@stored_as(lambdas="lambdas", predictors="predictors", coefficients="coefficients", kkt="kkt")
@dataclass(frozen=True)
class CoefficientPath:
    """Fits to all the data at the chosen alpha."""

    lambdas: FloatArray
    predictors: IntArray  # those that are non-zero anywhere along it
    coefficients: FloatArray  # (lambdas, studies, those predictors)
    kkt: FloatArray  # the KKT residual over lambda


@stored_as(
    alpha="alpha",
    lambda_="lambda_",
    lambda_max="lambda_max",
    objective="objective",
    kkt="kkt",
    coefficients="coefficients",
    unpenalised="unpenalised",
    path="path",
)
@dataclass(frozen=True)
class Estimate:
    alpha: float
    lambda_: float
    lambda_max: float
    objective: float
    kkt: float
    coefficients: FloatArray  # (studies, predictors)
    unpenalised: list[FloatArray]  # each study's intercept, if any, then its covariates
    path: CoefficientPath

    @property
    def in_fit(self) -> BoolArray:
        return np.count_nonzero(self.coefficients, axis=0) > 0


@stored_as(
    resamples="resamples",
    rates="rates",
    selected="selected",
    groups="groups",
    group_rates="group_rates",
    group_selected="group_selected",
)
@dataclass(frozen=True)
class Selection:
    """Rates are NaN where there were no resamples."""

    resamples: int
    rates: FloatArray
    selected: BoolArray
    groups: StringArray  # sorted
    group_rates: FloatArray
    group_selected: BoolArray


@stored_as(
    curves="curves",
    estimate="estimate",
    selection="selection",
    convergence="tally",
    warnings="warnings",
)
@dataclass(frozen=True)
class Results:
    curves: list[Curve]  # empty without cross-validation
    estimate: Estimate
    selection: Selection
    convergence: ConvergenceStatistics
    warnings: list[str]

    @property
    def method(self) -> str:
        return {1.0: "SMT", 0.0: "GMT"}.get(self.estimate.alpha, "SGMT")

    def format_headline(self, predictors: StringArray) -> str:
        estimate, selection = self.estimate, self.selection
        in_fit = np.flatnonzero(estimate.in_fit)
        selection_text = (
            f"Selected {selection.selected.sum():,} of "
            f"{format_count(len(predictors), 'predictor')}, in {selection.group_selected.sum():,} "
            f"of {format_count(len(selection.groups), 'group')}"
        )
        fit = f"{self.method} at alpha {estimate.alpha:g} and lambda {estimate.lambda_:.3g}"
        if not selection.resamples:
            return f"{selection_text}, by {fit}, with no bootstrap."
        sizes = np.linalg.norm(estimate.coefficients[:, in_fit], axis=0)
        leading = in_fit[np.lexsort((-sizes, -selection.rates[in_fit]))][:MAX_HEADLINE_PREDICTORS]
        named = [f"{predictors[j]} ({100 * selection.rates[j]:.4g}%)" for j in leading]
        non_zero_text = (
            f"{len(in_fit):,} non-zero, led by {format_list(named)}" if named else "none"
        )
        refits = format_count(selection.resamples, "bootstrap refit")
        return f"{selection_text}, after {refits}. {fit} has {non_zero_text}."
