"""Resolve a preset and the run spec's overrides into numbers."""

from dataclasses import dataclass

import numpy as np

from hess.core.arrays import FloatArray
from hess.core.errors import InputError
from hess.core.records import stored_as
from hess.hotspot.design import Design
from hess.spec.hotspot import InverseGammaPrior, ModelSize, Prior

DEFAULT_MAX_MODEL_SIZE = 40
# The paper centres g on n / 3. In a small study any detectable effect is larger than that, and
# the prior would then favour weak false associations.
MIN_G_CENTER = 20
PAPER_MODEL_SIZE = ModelSize(mean=2, variance=4)


@stored_as(
    nu="nu",
    omega_a="omega_a",
    omega_b="omega_b",
    omega_b_log_sd="omega_b_log_sd",
    rho_shape="rho_shape",
    rho_rate="rho_rate",
    rho_shape_log_sd="rho_shape_log_sd",
    g_shape="g_shape",
    g_scale="g_scale",
    g_per_response="g_per_response",
    max_model_size="max_model_size",
)
@dataclass(frozen=True)
class Priors:
    """A learned hyperparameter has a log-normal prior; its field holds the median."""

    nu: FloatArray  # per response: d + n + r - 2 - c
    omega_a: float
    omega_b: float
    omega_b_log_sd: float  # 0 where b is held fixed
    rho_shape: float
    rho_rate: float
    rho_shape_log_sd: float  # 0 where the shape is held fixed; otherwise rate = shape
    g_shape: float  # 0 where g is held fixed at `g_scale`
    g_scale: float
    g_per_response: bool
    max_model_size: int


def compute_beta_parameters(size: ModelSize, n_predictors: int) -> tuple[float, float]:
    """Return the Beta(a, b) whose beta-binomial model size has the given mean and variance."""
    inclusion_probability = size.mean / n_predictors
    binomial_variance = size.mean * (1 - inclusion_probability)
    if (
        inclusion_probability >= 1
        or not binomial_variance < size.variance < binomial_variance * n_predictors
    ):
        raise InputError(
            f"prior.model_size: no Beta prior gives mean {size.mean:g} and variance "
            f"{size.variance:g} with {n_predictors} predictors. The mean must be below "
            f"{n_predictors}, and the variance above the binomial variance "
            f"({binomial_variance:.4g}) and below {n_predictors} times that."
        )
    precision = (n_predictors - 1) / (size.variance / binomial_variance - 1) - 1
    return inclusion_probability * precision, (1 - inclusion_probability) * precision


def resolve_priors(prior: Prior, design: Design, n_predictors: int) -> Priors:
    is_paper_preset = prior.preset == "paper"
    n_responses, _, n_samples = design.Y.shape
    n_conditions = (~np.isnan(design.Y).all(axis=2)).sum(axis=1)
    dimensions = n_samples - len(design.basis)
    preset_df = 3 if is_paper_preset else 1 - n_conditions
    df = preset_df if prior.residual.df is None else prior.residual.df
    nu = (df + dimensions + n_conditions - 1).astype(float)
    if (nu <= n_conditions - 1).any():
        raise InputError(
            f"{n_samples} samples are too few for {n_conditions.max()} conditions and "
            f"{len(design.basis) - 1} covariates with this prior.residual.df."
        )

    if prior.omega:
        omega = (prior.omega.a, prior.omega.b, 0.0)
    elif prior.model_size or is_paper_preset:
        omega = (*compute_beta_parameters(prior.model_size or PAPER_MODEL_SIZE, n_predictors), 0.0)
    else:
        omega = (5.0, 5.0 * n_predictors, 2.0)

    if prior.rho:
        rho = (prior.rho.shape, prior.rho.rate, 0.0)
    else:
        rho = (1.2, 1.2, 0.0) if is_paper_preset else (0.05, 0.05, 1.5)

    if isinstance(prior.g, InverseGammaPrior):
        g = (prior.g.shape, prior.g.scale)
    elif prior.g:
        g = (0.0, prior.g)
    else:
        responses_per_g = 1 if prior.g_per_response else n_responses
        shape, scale = 1.5 * responses_per_g - 1, n_samples * responses_per_g / 2
        g = (shape if is_paper_preset else min(shape, scale / MIN_G_CENTER), scale)

    max_model_size = min(prior.max_model_size or DEFAULT_MAX_MODEL_SIZE, dimensions, n_predictors)
    return Priors(nu, *omega, *rho, *g, prior.g_per_response, max_model_size)
