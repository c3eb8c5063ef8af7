"""The penalty (the negative log prior): its weights, and the least lambda that selects nothing."""

from dataclasses import dataclass

import numpy as np

from hess.core.arrays import FloatArray
from hess.pleiotropy.design import Design
from hess.pleiotropy.marginal import estimate_marginal_effects

MIN_NORM = 1e-8
BISECTION_STEPS = 50


@dataclass(frozen=True)
class PenaltyWeights:
    """Of each column (v) and group (w) of a design; 0 for the unpenalised ones."""

    columns: FloatArray
    groups: FloatArray

    def apply_alpha(self, alpha: float) -> "PenaltyWeights":
        return PenaltyWeights(alpha * self.columns, (1 - alpha) * self.groups)


def compute_default_weights(design: Design) -> PenaltyWeights:
    columns = (np.arange(len(design.X)) >= design.n_unpenalised).astype(float)
    return PenaltyWeights(columns, np.append(0, np.sqrt(design.sum_by_group(columns))))


def compute_adaptive_weights(design: Design, counts: FloatArray) -> PenaltyWeights:
    """Return inverse norms of the marginal estimates among samples with a non-zero count."""
    squares = (estimate_marginal_effects(design, counts) ** 2).sum(axis=0)
    columns = 1 / np.maximum(np.sqrt(squares), MIN_NORM)
    columns[: design.n_unpenalised] = 0
    groups = 1 / np.maximum(np.sqrt(design.sum_by_group(squares)), MIN_NORM)
    return PenaltyWeights(columns, np.append(0, groups))


def compute_lambda_max(design: Design, penalty: PenaltyWeights, null_gradient: FloatArray) -> float:
    """A group stays at zero while ||(||D_j|| - lambda v_j)+|| <= lambda w_g, for gradient D."""
    norms = np.linalg.norm(null_gradient, axis=0)
    first_penalised, v, w = design.n_unpenalised, penalty.columns, penalty.groups[1:]
    low = 0.0
    high = min(
        (norms[first_penalised:] / v[first_penalised:]).max() if v.any() else np.inf,
        (np.sqrt(design.sum_by_group(norms**2)) / w).max() if w.any() else np.inf,
    )
    for _ in range(BISECTION_STEPS if v.any() and w.any() else 0):
        middle = (low + high) / 2
        excess = design.sum_by_group(np.maximum(norms - middle * v, 0) ** 2) > (middle * w) ** 2
        low, high = (middle, high) if excess.any() else (low, middle)
    return float(high)
