"""Case-control studies of the same predictors, in the input's units."""

from dataclasses import dataclass

from hess.core.arrays import BoolArray, FloatArray, StringArray
from hess.core.features import Features
from hess.core.records import stored_as
from hess.study.processing_log import ProcessingLog
from hess.study.study import Covariates


@stored_as(name="name", samples="samples", X="X", is_case="is_case", covariates="covariates")
@dataclass(frozen=True)
class Cohort:
    name: str
    samples: StringArray
    X: FloatArray  # (predictors, samples), complete
    is_case: BoolArray
    covariates: Covariates


@stored_as(
    predictors="predictors",
    groups="groups",
    labels="labels",
    cohorts="cohorts",
    processing_log="ledger",
)
@dataclass(frozen=True)
class Studies:
    predictors: Features
    groups: StringArray  # of each predictor
    labels: dict[str, StringArray]  # each predictor's gene and pathway, where they are given
    cohorts: list[Cohort]
    processing_log: ProcessingLog

    @property
    def names(self) -> list[str]:
        return [cohort.name for cohort in self.cohorts]
