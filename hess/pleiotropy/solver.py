"""Minimise the penalised loss along a path of lambdas, each fit starting from the last."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from hess.core.arrays import FloatArray
from hess.core.records import stored_as
from hess.pleiotropy import _solver
from hess.pleiotropy.design import Design
from hess.pleiotropy.priors import PenaltyWeights, compute_default_weights
from hess.spec.pleiotropy import Solver

EXCLUDING_LAMBDA = 1e100
NULL_TOLERANCE = 1e-10
MAX_NULL_ITERATIONS = 2000  # reached only where a covariate separates the classes


@stored_as(
    coefs="coefs",
    gradient="gradient",
    previous_coefs="previous_coefs",
    lambda_="lambda_",
    previous_lambda="previous_lambda",
    curvature="curvature",
)
@dataclass
class SolverState:
    """The warm start along a lambda path: everything that the next fit depends on."""

    coefs: FloatArray  # (studies, columns)
    gradient: FloatArray
    previous_coefs: FloatArray
    lambda_: float  # 0 before the first fit
    previous_lambda: float
    curvature: float

    @classmethod
    def from_coefficients(cls, design: Design, coefs: FloatArray) -> Self:
        zeros = np.zeros(coefs.shape)
        return cls(coefs.copy(), zeros, zeros.copy(), 0.0, 0.0, design.root_mean_square**2 / 4)


@dataclass(frozen=True)
class PathFits:
    """One row per lambda."""

    coefs: FloatArray  # (lambdas, studies, columns)
    eta: FloatArray  # (lambdas, samples), including samples of count 0
    kkt: FloatArray  # the KKT residual over lambda


@stored_as(fit_count="fits", worst_kkt="worst_kkt")
@dataclass
class ConvergenceStatistics:
    """The number of fits, and their largest relative KKT residual."""

    fit_count: int = 0
    worst_kkt: float = 0.0

    def add(self, kkt: FloatArray) -> None:
        self.fit_count += kkt.size
        self.worst_kkt = max(self.worst_kkt, float(kkt.max()))


def follow_path(
    design: Design,
    counts: FloatArray,
    penalty: PenaltyWeights,
    lambdas: ArrayLike,
    state: SolverState,
    solver: Solver,
) -> PathFits:
    """Fit each lambda with sample multiplicities `counts`, updating `state`. Releases the GIL."""
    lambdas = np.ascontiguousarray(lambdas, float)
    coefs, eta, residuals = _solver.follow_path(
        design,
        counts,
        penalty,
        lambdas,
        solver.tolerance * lambdas,
        state,
        solver.method == "admm",
        solver.max_iterations,
    )
    return PathFits(coefs, eta, residuals / lambdas)


def fit_null(design: Design) -> SolverState:
    """The intercepts and covariates alone, with the gradient of every column there."""
    state = SolverState.from_coefficients(
        design, np.zeros((len(design.sample_slices), len(design.X)))
    )
    _solver.follow_path(
        design,
        design.build_full_counts(),
        compute_default_weights(design),
        np.array([EXCLUDING_LAMBDA]),
        np.array([NULL_TOLERANCE * design.root_mean_square]),
        state,
        False,
        MAX_NULL_ITERATIONS,
    )
    return state


def compute_sample_losses(y: FloatArray, eta: FloatArray) -> FloatArray:
    """-log P(y | eta)."""
    return np.log1p(np.exp(-np.abs(eta))) + np.maximum(eta, 0) - y * eta


def compute_objective(
    design: Design, penalty: PenaltyWeights, lambda_: float, coefs: FloatArray, eta: FloatArray
) -> float:
    squares = (coefs**2).sum(axis=0)
    penalty_value = penalty.columns @ np.sqrt(squares)
    penalty_value += penalty.groups[1:] @ np.sqrt(design.sum_by_group(squares))
    loss = len(design.sample_slices) * np.average(
        compute_sample_losses(design.y, eta), weights=design.build_full_counts()
    )
    return float(loss + lambda_ * penalty_value)
