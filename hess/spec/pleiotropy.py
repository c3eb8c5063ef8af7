"""The run spec of the pleiotropy model."""

from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, NonNegativeInt, PositiveFloat, model_validator

from hess.spec.base import Section
from hess.spec.data import (
    GENOTYPES_DESCRIPTION,
    GenotypeSource,
    NamesOrFile,
    PredictorFilters,
    Source,
)
from hess.spec.sampler import Auto, RunSpec

UnitInterval = Annotated[float, Field(ge=0, le=1)]


class Coding(Section):
    case: str = Field(description="The value that marks a case.")
    control: str = Field(description="The value that marks a control; any other is missing.")


class StudyFiles(Section):
    predictors: GenotypeSource = Field(description=GENOTYPES_DESCRIPTION)
    outcome: Source = Field(description="Who is a case: a table or a PLINK `.fam` file.")
    coding: Coding | None = Field(
        None, description="Needed unless the outcome is 0/1, 1/2 or words such as case/control."
    )
    covariates: Source | None = Field(None, description="Covariates, which are not penalised.")


class StudiesData(PredictorFilters):
    studies: dict[str, StudyFiles] = Field(min_length=1, description="Each study's files, by name.")
    groups: Source | None = Field(
        None,
        description="Columns id and group, and optionally gene and pathway as labels. Without it, "
        "each predictor is a group of its own.",
    )
    drop_ungrouped: bool = Field(
        False, description="Leave out predictors that have no group, instead of refusing them."
    )
    predictor_map: Source | None = Field(None, description="Positions: id, chrom and pos.")
    max_missing: UnitInterval = Field(
        1, description="Drop predictors with a larger fraction of missing values over all studies."
    )
    exclude_samples: NamesOrFile | None = Field(
        None, description="Leave out these samples: a list, or a file with a name a line."
    )


class Penalty(Section):
    model_config = ConfigDict(serialize_by_alias=True)

    alpha: UnitInterval | Annotated[list[UnitInterval], Field(min_length=1)] | Auto = Field(
        "auto",
        description="1 penalises predictors (SMT), 0 groups (GMT), and a value between both "
        "(SGMT). A list is cross-validated; `auto` is 0.05, 0.15, ..., 0.95.",
    )
    lambda_: PositiveFloat | Annotated[list[PositiveFloat], Field(min_length=1)] | Auto = Field(
        "auto",
        alias="lambda",
        description="The penalty's strength. A list is cross-validated, and so is `auto`'s grid.",
    )
    weights: Literal["default", "adaptive"] = Field(
        "default",
        description="`default` weighs a group by the root of its size; `adaptive` weighs "
        "predictors and groups by the inverse size of their one-predictor estimates.",
    )
    intercept: bool = Field(True, description="Give each study an unpenalised intercept.")
    scale: bool = Field(
        False, description="Penalise predictors at unit variance within each study."
    )


class CrossValidation(Section):
    folds: int = Field(10, ge=2, le=1000, description="Folds, stratified by study and outcome.")
    repeats: int = Field(1, ge=1, le=100, description="Fresh splits to average over.")
    rule: Literal["one_se", "minimum"] = Field(
        "one_se",
        description="Take the largest lambda within one standard error of the least deviance, "
        "or the lambda of the least deviance.",
    )
    grid_size: int = Field(50, ge=2, le=1000, description="Values in the `auto` grid of lambda.")
    grid_ratio: float = Field(
        0.01, gt=0, lt=1, description="Its smallest value over its largest, which selects nothing."
    )
    stop_early: bool = Field(
        True, description="Leave the `auto` grid once the deviance is clearly past its minimum."
    )
    refit_weights: bool = Field(
        True,
        description="Estimate adaptive weights within each fold. `false`, as in the paper, lets "
        "the held-out outcomes leak into the choice of lambda.",
    )


class Bootstrap(Section):
    resamples: NonNegativeInt = Field(200, description="Refits on resampled people; 0 for none.")
    rule: Literal["strict", "relative"] = Field(
        "strict",
        description="Select what is non-zero in every refit, or in more refits than anything "
        "that is zero in the fit to all the data.",
    )


class Solver(Section):
    method: Literal["fista", "admm"] = Field(
        "fista", description="The working-set solver, or the paper's slower ADMM."
    )
    tolerance: float = Field(
        1e-4, ge=1e-12, le=0.1, description="A fit is done at a KKT residual of this times lambda."
    )
    max_iterations: int = Field(20_000, ge=1, le=10**9, description="Iteration limit of one fit.")


class AnalysisSettings(Section):
    """The settings of a fit, apart from its data and seed."""

    penalty: Penalty = Field(default_factory=Penalty)
    cross_validation: CrossValidation = Field(default_factory=CrossValidation)
    bootstrap: Bootstrap = Field(default_factory=Bootstrap)
    solver: Solver = Field(default_factory=Solver)

    @model_validator(mode="after")
    def _check_weight_leakage(self) -> Self:
        has_leakage = self.penalty.weights == "adaptive" and not self.cross_validation.refit_weights
        if (
            has_leakage
            and not isinstance(self.penalty.lambda_, float)
            and not self.bootstrap.resamples
        ):
            raise ValueError(
                "with cross_validation.refit_weights: false, cross-validation mostly selects "
                "noise, so bootstrap.resamples cannot be 0"
            )
        return self


class PleiotropySpec(AnalysisSettings, RunSpec):
    model: Literal["pleiotropy"] = Field(description="The model: hess, family or pleiotropy.")
    data: StudiesData
