"""A readable NumPy version of the HESS posterior, against which the sampler is tested.

Notation follows Lewin et al. (2016): response k is an n x r matrix Y, gamma selects s columns of
X, and both have had the intercept and covariates projected out.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import xlog1py, xlogy

from hess.core.arrays import BoolArray, FloatArray


def compute_log_likelihood(
    X_gamma: FloatArray, Y: FloatArray, g: ArrayLike, h: float, nu: float
) -> FloatArray:
    """log p(Y | gamma, g) up to a constant, for one g or an array of them.

    -(r s / 2) log(1 + g) - (nu / 2) log det(h I + Y'Y - g / (1 + g) Y'P Y), where P projects on
    the selected columns. Collinear columns have probability zero.
    """
    g = np.asarray(g, dtype=float)
    s, r = X_gamma.shape[1], Y.shape[1]
    coefficients, _, rank, _ = np.linalg.lstsq(X_gamma, Y, rcond=1e-7)
    if rank < s:
        return np.full(g.shape, -np.inf)
    fitted = X_gamma @ coefficients
    shrinkage = (g / (1 + g))[..., None, None]
    residual = h * np.eye(r) + Y.T @ Y - shrinkage * (fitted.T @ fitted)
    return -r * s / 2 * np.log1p(g) - nu / 2 * np.linalg.slogdet(residual).logabsdet


def compute_log_prior_gamma(gamma: BoolArray, omega: FloatArray, rho: FloatArray) -> float:
    """log p(Gamma | omega, rho): gamma_kj ~ Bernoulli(omega_k rho_j), impossible above 1."""
    inclusion = np.outer(omega, rho)
    if inclusion.max() > 1:
        return -np.inf
    return float((xlogy(gamma, inclusion) + xlog1py(~gamma, -inclusion)).sum())
