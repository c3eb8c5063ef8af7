"""Choose alpha and lambda by repeated cross-validation."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from hess.core.arrays import FloatArray, IntArray
from hess.core.records import stored_as
from hess.pleiotropy.design import Design
from hess.pleiotropy.priors import PenaltyWeights, compute_adaptive_weights
from hess.pleiotropy.solver import (
    ConvergenceStatistics,
    SolverState,
    compute_sample_losses,
    follow_path,
)
from hess.spec.pleiotropy import CrossValidation, Solver

MapFunction = Callable[[Callable[[int], Any], range], Iterable[Any]]  # `map`, or a thread pool's

FOLD_STREAM = 0
DEVIANCE_LIMITS = -2 * np.log([1 - 1e-5, 1e-5])
VALUES_PER_STEP = 2e8  # entries of X times fits, for about a second's work
# A curve stops early once it is this many lambdas past its minimum, and this many standard errors
# of the paired difference above it. The skipped dense fits would dominate the run time.
MIN_LAMBDAS_PAST_MINIMUM, STOPPING_Z_SCORE = 5, 3.0


@stored_as(alpha="alpha", lambdas="lambdas", deviance="deviance", se="se")
@dataclass(frozen=True)
class Curve:
    """Held-out deviance per sample for one alpha, at decreasing lambdas."""

    alpha: float
    lambdas: FloatArray
    deviance: FloatArray
    se: FloatArray


def select_lambda(curves: list[Curve], rule: str) -> tuple[Curve, int]:
    """Return the best curve, and the index of the lambda that `rule` selects on it."""
    curve = min(curves, key=lambda c: (c.deviance.min(), -c.lambdas[c.deviance.argmin()]))
    best = curve.deviance.argmin()
    allowed = curve.deviance[best] + (curve.se[best] if rule == "one_se" else 0)
    return curve, int(np.argmax(curve.deviance <= allowed))


def draw_folds(design: Design, folds: int, repeats: int, seed: int) -> IntArray:
    """Return fold indices, (repeats, samples), stratified by study and class; -1 is padding."""
    rng = np.random.default_rng([seed, FOLD_STREAM])
    fold_index = np.full((repeats, len(design.y)), -1)
    for row in fold_index:
        order = [
            study_slice.start + rng.permutation(np.flatnonzero(design.y[study_slice] == outcome))
            for study_slice in design.sample_slices
            for outcome in (0, 1)
        ]
        shuffled_samples = np.concatenate(order)
        row[shuffled_samples] = np.arange(len(shuffled_samples)) % folds
    return fold_index


@stored_as(solver_states="points", best_deviances="best_deviances", deviance="deviance", se="se")
@dataclass
class PartialCurve:
    """The completed part of a curve, and each fold's solver state."""

    solver_states: list[SolverState]
    best_deviances: FloatArray  # per sample, at the minimum mean deviance so far
    deviance: FloatArray = field(default_factory=lambda: np.empty(0))
    se: FloatArray = field(default_factory=lambda: np.empty(0))

    def extend(self, deviances: FloatArray) -> bool:
        """Add one lambda's (repeats, samples) deviances; return True if the curve can stop."""
        root_n, sample_means = np.sqrt(deviances.shape[1]), deviances.mean(axis=0)
        self.deviance = np.append(self.deviance, sample_means.mean())
        self.se = np.append(self.se, deviances.std(axis=1, ddof=1).mean() / root_n)
        since_best = len(self.deviance) - 1 - self.deviance.argmin()
        if since_best == 0:
            self.best_deviances = sample_means
        if since_best < MIN_LAMBDAS_PAST_MINIMUM:
            return False
        excess = sample_means - self.best_deviances
        return bool(excess.mean() > STOPPING_Z_SCORE * excess.std() / root_n)


@dataclass
class CrossValidator:
    """Fits all folds along one alpha's grid, a few lambdas per step."""

    design: Design
    null: SolverState
    weights: PenaltyWeights | None  # None: estimate adaptive weights within each fold
    grids: list[tuple[float, FloatArray]]  # each alpha and its lambdas
    settings: CrossValidation
    solver: Solver
    seed: int
    stop_early: bool = False
    map_function: MapFunction = map
    statistics: ConvergenceStatistics = field(default_factory=ConvergenceStatistics)
    curves: list[Curve] = field(default_factory=list)
    partial_curve: PartialCurve | None = None

    @property
    def finished(self) -> bool:
        return len(self.curves) == len(self.grids)

    @property
    def completed_lambda_count(self) -> int:
        before = sum(len(grid) for _, grid in self.grids[: len(self.curves)])
        return before + (len(self.partial_curve.deviance) if self.partial_curve else 0)

    @cached_property
    def _training_counts(self) -> FloatArray:
        folds = self.settings.folds
        fold_index = draw_folds(self.design, folds, self.settings.repeats, self.seed)
        training = fold_index[:, None] != np.arange(folds)[:, None]
        return training.reshape(-1, len(self.design.y)) * self.design.build_full_counts()

    @cached_property
    def _fold_weights(self) -> list[PenaltyWeights]:
        counts = self._training_counts
        if self.weights:
            return [self.weights] * len(counts)
        folds = range(len(counts))
        return list(
            self.map_function(lambda f: compute_adaptive_weights(self.design, counts[f]), folds)
        )

    def advance(self) -> None:
        design, counts, weights = self.design, self._training_counts, self._fold_weights
        alpha, grid = self.grids[len(self.curves)]
        if self.partial_curve is None:
            self.partial_curve = PartialCurve(
                [SolverState.from_coefficients(design, self.null.coefs) for _ in counts],
                np.empty(0),
            )
        partial_curve, full_counts = self.partial_curve, design.build_full_counts()
        step = max(1, int(VALUES_PER_STEP / (design.X.size * len(counts))))
        lambdas = grid[len(partial_curve.deviance) :][
            : min(step, MIN_LAMBDAS_PAST_MINIMUM) if self.stop_early else step
        ]
        deviances = np.empty((len(lambdas), self.settings.repeats, len(design.y)))

        def score_fold(f: int) -> FloatArray:
            penalty, held_out = (
                weights[f].apply_alpha(alpha),
                np.flatnonzero(full_counts - counts[f]),
            )
            fits = follow_path(
                design, counts[f], penalty, lambdas, partial_curve.solver_states[f], self.solver
            )
            losses = compute_sample_losses(design.y[held_out], fits.eta[:, held_out])
            deviances[:, f // self.settings.folds, held_out] = np.clip(2 * losses, *DEVIANCE_LIMITS)
            return fits.kkt

        self.statistics.add(np.array(list(self.map_function(score_fold, range(len(counts))))))
        for lambda_deviances in deviances[:, :, full_counts > 0]:
            if (partial_curve.extend(lambda_deviances) and self.stop_early) or len(
                partial_curve.se
            ) == len(grid):
                self.curves.append(
                    Curve(
                        alpha,
                        grid[: len(partial_curve.se)],
                        partial_curve.deviance,
                        partial_curve.se,
                    )
                )
                self.partial_curve = None
                break
