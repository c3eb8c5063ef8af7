"""Records of the removed hidden factors, for the processing log and the report."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from hess.core.arrays import FloatArray, IntArray
from hess.core.records import OptionalName, stored_as
from hess.study.study import Study


@stored_as(
    name="name",
    condition="condition",
    variance_fraction="variance_share",
    best_predictor="best_predictor",
    best_r2="best_r2",
    kept_predictors="kept_predictors",
    kept_probabilities=OptionalName("kept_probabilities"),
)
@dataclass(frozen=True)
class HiddenFactor:
    """Summary statistics of one removed factor."""

    name: str
    condition: str  # empty if it was removed from all of them
    variance_fraction: float  # the mean over the responses that it was removed from
    best_predictor: str  # of the factor as estimated, before `kept_predictors` were taken out
    best_r2: float
    kept_predictors: list[str]  # mediated by the factor; their effects stay in the data
    kept_probabilities: FloatArray = field(default_factory=lambda: np.empty(0))


@stored_as(predictors="predictors", z="z", probabilities="probabilities", factors="factors")
@dataclass(frozen=True)
class MediatedEffects:
    """What the loci of the factors do to the responses through them. Arrays: (loci, responses)."""

    predictors: IntArray  # each locus's lead
    z: FloatArray  # the size of the effect through the factors, over all conditions
    probabilities: FloatArray  # that a link is more than a chance correlation with the factors
    factors: IntArray  # the `HiddenFactor` that carries most of it; -1 if it is mostly direct

    def select(self, study: Study, subset: Study) -> Self:
        """Return the record for `subset`, which lacks some predictors or responses of `study`."""
        is_kept_predictor = np.isin(study.predictors.names, subset.predictors.names)
        is_kept_response = np.isin(study.responses.names, subset.responses.names)
        is_kept = is_kept_predictor[self.predictors]
        cells = np.ix_(is_kept, is_kept_response)
        predictors = (np.cumsum(is_kept_predictor) - 1)[self.predictors[is_kept]]
        return type(self)(predictors, self.z[cells], self.probabilities[cells], self.factors[cells])


def log_removed_factors(study: Study, removed: list[HiddenFactor], scope_suffix: str) -> None:
    fraction = sum(factor.variance_fraction for factor in removed)
    study.processing_log.add_counted_entry(
        f"Removed {{n}} hidden factor{{s}}{scope_suffix}, with {fraction:.0%} of the variance",
        [f"{factor.variance_fraction:.1%}" for factor in removed],
    )
    study.processing_log.add_counted_entry(
        f"Kept what {{n}} predictor{{s}} contributed to the hidden factors{scope_suffix}",
        dict.fromkeys(name for factor in removed for name in factor.kept_predictors),
    )
