"""The preprocessed data that enter the HESS likelihood."""

from dataclasses import dataclass, field

from hess.core.arrays import BoolArray, FloatArray
from hess.core.records import OptionalName, stored_as
from hess.preprocessing.hidden_factors.records import HiddenFactor, MediatedEffects
from hess.preprocessing.polygenic import PolygenicTerm
from hess.stats.linear import normalize_rows, project_out
from hess.study.study import Study


@stored_as(
    basis="basis",
    Y="Y",
    residual_scale="residual_scale",
    is_rank_normalized="ranked",
    factors="factors",
    hidden_factors="removed",
    polygenic=OptionalName("polygenic"),
    mediated=OptionalName("mediated"),
)
@dataclass(frozen=True)
class Design:
    basis: (
        FloatArray  # (1 + c, samples): orthonormal rows for intercept, covariates, hidden factors
    )
    Y: FloatArray  # (responses, conditions, samples): transformed, adjusted, scaled; NaN if missing
    residual_scale: FloatArray  # h of each response
    is_rank_normalized: BoolArray  # (responses, conditions): rank-normalised?
    factors: FloatArray  # (factors, samples): the hidden factors that `basis` includes
    # Records of `factors`, or of the per-condition factors appended to `condition_covariates`.
    hidden_factors: list[HiddenFactor] = field(default_factory=list)
    polygenic: PolygenicTerm | None = None  # `Y` is not whitened for it
    mediated: MediatedEffects | None = None  # None if no locus acts on a hidden factor

    def project_out_basis(self, values: FloatArray) -> FloatArray:
        """Remove the basis from complete rows."""
        return project_out(values, self.basis)

    def normalize_predictors(self, study: Study) -> FloatArray:
        """Return the predictors with the basis projected out, scaled to unit norm."""
        return normalize_rows(self.project_out_basis(study.X))
