"""One response in one condition, given its predictors and g.

On the samples where it is observed, y = W a + X b + e with e ~ N(0, v I). W holds the intercept,
all covariates of the condition and the hidden factors, under a flat prior; b ~ N(0, g v G^-1),
where G is the Gram matrix of X over all samples; and v is inverse gamma. This is the HESS model's
margin for that condition: with no missing cell, the mean of b is g / (1 + g) times least squares.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from hess.core.arrays import BoolArray, FloatArray, IntArray
from hess.hotspot.problem import Problem
from hess.stats.linear import build_covariate_basis, compute_orthonormal_basis, project_out

BASIS_CACHE_SIZE = 64


@dataclass(frozen=True)
class RegressionColumn:
    observed: BoolArray  # over all samples; the other arrays are over the observed ones
    basis: FloatArray  # of W
    y: FloatArray  # with W removed
    scale: float  # the prior's sum of squares, h
    df: float  # of the posterior

    def adjust_predictors(self, X: FloatArray) -> FloatArray:
        return project_out(X[:, self.observed], self.basis)


class Regressions:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self._basis = lru_cache(BASIS_CACHE_SIZE)(self._make_basis)

    def _make_basis(self, condition: int, pattern: bytes) -> FloatArray:
        sample_mask = np.frombuffer(pattern, dtype=bool)
        condition_covariates = self.problem.study.condition_covariates[condition].values[
            :, sample_mask
        ]
        return build_covariate_basis(
            condition_covariates,
            compute_orthonormal_basis(self.problem.design.basis[:, sample_mask]),
        )

    def project_predictors(self, indices: IntArray) -> FloatArray:
        """In the input's units, with the shared covariates removed."""
        return self.problem.design.project_out_basis(self.problem.study.X[indices].astype(float))

    def build_columns(
        self, response: int, *, input_scale: bool = False
    ) -> dict[int, RegressionColumn]:
        """By condition, where the response is present; as analysed, or in the input's units."""
        study, design = self.problem.study, self.problem.design
        observed = ~np.isnan(design.Y[response])
        present = np.flatnonzero(observed.any(axis=1))
        complete_df = self.problem.priors.nu[response] - len(present) + 1
        prior_df = complete_df - (len(study.samples) - len(design.basis))
        columns = {}
        for condition in present.tolist():
            sample_mask = observed[condition]
            basis = self._basis(condition, sample_mask.tobytes())
            y = project_out(design.Y[response, condition, sample_mask].astype(float), basis)
            scale = float(design.residual_scale[response])
            if input_scale:
                analysed, y = (
                    y,
                    project_out(study.Y[response, condition, sample_mask].astype(float), basis),
                )
                scale *= float(y @ y) / max(float(analysed @ analysed), 1e-300)
            columns[condition] = RegressionColumn(
                sample_mask, basis, y, scale, prior_df + len(y) - len(basis)
            )
        return columns
