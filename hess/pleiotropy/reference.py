"""The objective and its optimality conditions in plain NumPy, which the solvers are tested against.

B is (studies, predictors). v weighs each predictor, and w each group in the order of their names.
`offsets` is each study's linear predictor from its intercept and covariates.
"""

from collections.abc import Sequence

import numpy as np

from hess.core.arrays import FloatArray
from hess.pleiotropy.studies import Studies


def compute_linear_predictors(
    studies: Studies, B: FloatArray, offsets: Sequence[FloatArray] = ()
) -> list[FloatArray]:
    return [B[k] @ c.X + (offsets[k] if offsets else 0) for k, c in enumerate(studies.cohorts)]


def compute_mean_study_size(studies: Studies) -> float:
    return float(np.mean([len(cohort.samples) for cohort in studies.cohorts]))


def compute_objective(
    studies: Studies,
    B: FloatArray,
    alpha: float,
    lambda_: float,
    v: FloatArray,
    w: FloatArray,
    offsets: Sequence[FloatArray] = (),
) -> float:
    loss = sum(
        np.sum(np.logaddexp(0, eta) - cohort.is_case * eta)
        for cohort, eta in zip(
            studies.cohorts, compute_linear_predictors(studies, B, offsets), strict=True
        )
    )
    group_norms = [np.linalg.norm(B[:, studies.groups == g]) for g in np.unique(studies.groups)]
    penalty = (1 - alpha) * w @ group_norms + alpha * v @ np.linalg.norm(B, axis=0)
    return float(loss / compute_mean_study_size(studies) + lambda_ * penalty)


def compute_kkt_residual(
    studies: Studies,
    B: FloatArray,
    alpha: float,
    lambda_: float,
    v: FloatArray,
    w: FloatArray,
    offsets: Sequence[FloatArray] = (),
) -> float:
    """The largest distance from zero of the objective's subgradient in B."""
    etas = compute_linear_predictors(studies, B, offsets)
    D = np.array(
        [
            cohort.X
            @ (np.exp(-np.logaddexp(0, -eta)) - cohort.is_case)
            / compute_mean_study_size(studies)
            for cohort, eta in zip(studies.cohorts, etas, strict=True)
        ]
    )
    column_thresholds, group_thresholds = lambda_ * alpha * v, lambda_ * (1 - alpha) * w
    excess = np.maximum(0, np.linalg.norm(D, axis=0) - column_thresholds)
    violations = [0.0]
    for g, name in enumerate(np.unique(studies.groups)):
        members = np.flatnonzero(studies.groups == name)
        if not (group_norm := np.linalg.norm(B[:, members])):
            violations.append(np.linalg.norm(excess[members]) - group_thresholds[g])
            continue
        for j in members:
            if norm := np.linalg.norm(B[:, j]):
                slope = (
                    D[:, j]
                    + (column_thresholds[j] / norm + group_thresholds[g] / group_norm) * B[:, j]
                )
                violations.append(float(np.linalg.norm(slope)))
            else:
                violations.append(excess[j])
    return float(max(violations))
