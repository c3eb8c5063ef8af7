"""Bootstrap selection rates of predictors and groups."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from hess.core.arrays import BoolArray, FloatArray, IntArray
from hess.core.records import stored_as
from hess.pleiotropy.design import Design
from hess.pleiotropy.priors import PenaltyWeights
from hess.pleiotropy.solver import SolverState, follow_path
from hess.spec.pleiotropy import Solver

RESAMPLE_STREAM = 1


@stored_as(resamples="resamples", columns="columns", groups="groups")
@dataclass
class SelectionCounts:
    """Refits in which each column, and each group of predictors, was non-zero."""

    resamples: int
    columns: IntArray
    groups: IntArray

    @classmethod
    def create_empty(cls, design: Design) -> Self:
        return cls(0, np.zeros(len(design.X), int), np.zeros(len(design.group_start) - 2, int))

    def add(self, design: Design, non_zero: BoolArray) -> None:
        self.resamples += 1
        self.columns += non_zero
        self.groups += design.sum_by_group(non_zero) > 0


def draw_resample(design: Design, seed: int, resample_index: int) -> FloatArray:
    """Return each sample's multiplicity. A study drawn with only one class is redrawn."""
    rng = np.random.default_rng([seed, RESAMPLE_STREAM, resample_index])
    counts = np.zeros(len(design.y))
    for sample_slice in design.sample_slices:
        n = sample_slice.stop - sample_slice.start
        while not 0 < counts[sample_slice] @ design.y[sample_slice] < n:
            counts[sample_slice] = np.bincount(rng.integers(n, size=n), minlength=n)
    return counts


def refit_resample(
    design: Design,
    counts: FloatArray,
    penalty: PenaltyWeights,
    lambda_: float,
    start: FloatArray,
    solver: Solver,
) -> tuple[BoolArray, FloatArray]:
    """The non-zero columns of a resample's fit, and its KKT residual."""
    fits = follow_path(
        design, counts, penalty, [lambda_], SolverState.from_coefficients(design, start), solver
    )
    return fits.coefs[0].any(axis=0), fits.kkt


def select_stable(in_fit: BoolArray, rates: FloatArray, rule: str) -> BoolArray:
    """Apply the selection `rule`. If nothing is zero in the fit, `relative` equals `strict`."""
    if rule == "strict" or in_fit.all():
        return in_fit & (rates == 1)
    return in_fit & (rates > rates[~in_fit].max())
