"""What is projected out of each response in each condition, and so out of its predictors."""

from dataclasses import dataclass

import numpy as np

from hess.core.arrays import BoolArray, FloatArray, IntArray
from hess.hotspot.design import Design
from hess.preprocessing.adjustment import build_condition_adjustments
from hess.stats.heritability import Spectrum
from hess.study.study import Study


@dataclass(frozen=True)
class Projection:
    """The symmetric map x -> mask * x - basis' (shrinkage * (basis x))."""

    mask: BoolArray  # samples: True where the condition has a value
    basis: FloatArray  # (rank, samples): orthonormal rows, zero outside the mask
    shrinkage: FloatArray  # rank: 1 removes a covariate; less than 1 whitens a random effect

    def apply(self, rows: FloatArray) -> FloatArray:
        basis = self.basis.astype(rows.dtype, copy=False)
        return rows * self.mask - (rows @ basis.T * self.shrinkage.astype(rows.dtype)) @ basis


@dataclass(frozen=True)
class ProjectedResponses:
    Y: FloatArray  # (responses, conditions, samples): projected already; NaN where missing
    projections: list[Projection]
    projection_indices: IntArray  # (responses, conditions)
    residual_df: FloatArray  # (responses, conditions): 0 where the response is absent


def project_responses(study: Study, design: Design) -> ProjectedResponses:
    """Columns with the same samples, covariates and heritability share a projection's cache."""
    term = design.polygenic
    Y = design.Y if term is None else design.Y.copy()
    projections: list[Projection] = []
    indices = np.zeros(Y.shape[:2], np.intc)
    bases: dict[bytes, FloatArray] = {}
    index_of: dict[tuple[int, float], int] = {}
    residual_df = (~np.isnan(Y)).sum(axis=2).astype(float)
    for adjustment in build_condition_adjustments(study, design.basis):
        condition, samples, fixed = adjustment.condition, adjustment.samples, adjustment.basis
        spectrum = Spectrum(np.zeros(0), fixed[:0], 0)
        ratios: FloatArray = np.zeros(len(Y))
        if term is not None:
            spectrum = term.compute_spectrum(samples, fixed)
            ratios = term.variance_ratios[:, condition]
            rows = Y[:, condition].compress(samples, axis=1)
            adjustment.assign_rows(Y, spectrum.transform_rows(rows, ratios, -0.5))
        basis: FloatArray = np.zeros((len(fixed) + len(spectrum.values), len(samples)))
        basis[:, samples] = np.vstack([fixed, spectrum.vectors])
        basis = bases.setdefault(basis[: len(fixed)].tobytes(), basis)
        for ratio in np.unique(ratios):
            index = index_of.setdefault((id(basis), ratio), len(projections))
            if index == len(projections):
                shrinkage = np.append(np.ones(len(fixed)), spectrum.compute_shrinkage(ratio))
                rank = len(basis) if ratio else len(fixed)
                projections.append(
                    Projection(samples, basis if ratio else basis[:rank], shrinkage[:rank])
                )
            indices[ratios == ratio, condition] = index
        df = residual_df[:, condition]
        df[df > 0] = np.maximum(df[df > 0] - len(fixed), 1)
    return ProjectedResponses(Y, projections, indices, residual_df)
