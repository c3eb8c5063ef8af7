"""The Bayes factor that a gene mediates a hotspot, from three correlations.

Under mediation, the genotype x acts on a gene's true expression m, with correlation `alpha`. The
measured expression and the hotspot's score are two noisy readings of m, with loadings `l` and
`l_score`. Then cor(x, gene) = alpha l, and the gene and the score stay correlated given x, by an
amount that `alpha` and `l` determine. A gene that merely shares the variant has no such residual
correlation. docs/analyses.md lists the priors.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from hess.core.arrays import FloatArray

GRID = (np.arange(30) + 0.5) / 30  # quantiles of each prior
NORMAL_QUANTILES = ndtri((np.arange(13) + 0.5) / 13)
MIN_DENSITY = 1e-9
MISFIT_SD = 0.03  # of Fisher's z, added to the sampling error
MAX_CORRELATION = 0.999
CIS_PROBABILITY = 0.5  # that a neighbour has a cis effect, whose r^2 is Beta(1/2, 3)
# Times the score's R^2 squared, the probability that the genotype determines m, so that alpha = 1.
DETERMINED_PROBABILITY = 0.3
SCALE_MULTIPLIERS, SCALE_WEIGHTS = np.array([1, 2, 4]), np.array([0.9, 0.08, 0.02])
# Where the causal variant is untyped or samples are mislabelled, the recorded genotype has this
# r^2 with the true one, and this fraction of the neighbours follows the true one.
TAG_R2 = 1 - 0.4 * GRID**2
SHARING_FRACTIONS, SHARING_WEIGHTS = np.array([0.05, 0.5, 0.9]), np.array([0.7, 0.2, 0.1])
RELATIVE_TAG_SD = 0.2  # of the residual correlation that sharing predicts


@dataclass(frozen=True)
class Background:
    """What the genes other than the candidates show, in one condition."""

    df: int
    score_correlation: float  # with the genotype
    residual_sd: float  # of distant genes' Fisher z with the score, given the genotype
    target_correlations: FloatArray  # with the genotype
    target_probability: float  # that a neighbour is a target


def compute_fisher_z(correlation: FloatArray) -> FloatArray:
    return np.arctanh(np.clip(correlation, -MAX_CORRELATION, MAX_CORRELATION))


def _sum_exponentials(terms: FloatArray) -> FloatArray:
    """Return `logsumexp` over the last axis, without SciPy's overhead."""
    largest = terms.max(axis=-1)
    return largest + np.log(np.exp(terms - largest[..., None]).sum(axis=-1))


def _compute_log_normal(deviations: FloatArray, sd: FloatArray | float) -> FloatArray:
    return -0.5 * (deviations / sd) ** 2 - np.log(sd * np.sqrt(2 * np.pi))


def _compute_log_mixture(z: FloatArray, sd: FloatArray, weights: FloatArray) -> FloatArray:
    return _sum_exponentials(_compute_log_normal(z[:, None], sd) + np.log(weights))


def _predict_from_neighbors(others: FloatArray, sharing: FloatArray) -> FloatArray:
    """Return each gene's log density, with the tag's r^2 and the fraction learnt from the rest.

    `sharing`, (genes, `TAG_R2`), is that of a gene that follows the true genotype.
    """
    terms = np.logaddexp(
        others[:, None, None] + np.log1p(-SHARING_FRACTIONS),
        sharing[..., None] + np.log(SHARING_FRACTIONS),
    )
    joint = (terms.sum(axis=0) + np.log(SHARING_WEIGHTS)).ravel()
    return _sum_exponentials(joint) - _sum_exponentials(joint - terms.reshape(len(terms), -1))


def compute_log_bayes_factors(
    cis_correlations: FloatArray, residual_correlations: FloatArray, background: Background
) -> FloatArray:
    """Each gene's correlation with the genotype, and that with the score given the genotype."""
    cis_z = compute_fisher_z(abs(cis_correlations))
    residual_z = compute_fisher_z(residual_correlations * np.sign(cis_correlations))
    sampling_sd = 1 / np.sqrt(max(background.df - 3, 1))
    null_sd = max(background.residual_sd, sampling_sd)
    cis_sd, residual_sd = np.hypot([sampling_sd, null_sd], MISFIT_SD)
    score_r2 = float(np.clip(background.score_correlation, 0.01, MAX_CORRELATION)) ** 2

    def predict_residual_z(alpha2: FloatArray, cis_r2: FloatArray) -> FloatArray:
        odds = cis_r2 / (1 - cis_r2) * score_r2 / (1 - score_r2)
        return compute_fisher_z(np.sqrt(odds) * (1 - alpha2) / alpha2)

    # Axes: genes, values of alpha^2, and values of the true cis z within its sampling error.
    alpha2 = np.append(1 - (1 - score_r2) * np.sqrt(GRID), 1)[:, None]
    determined = DETERMINED_PROBABILITY * score_r2**2
    alpha_weights = np.append(np.full(len(GRID), (1 - determined) / len(GRID)), determined)[:, None]
    true_z = cis_z[:, None, None] + cis_sd * NORMAL_QUANTILES
    true_r = np.tanh(true_z)
    expected = np.sign(true_r) * predict_residual_z(alpha2, true_r**2)
    likelihood = _compute_log_normal(residual_z[:, None, None] - expected, residual_sd)

    def integrate_readings(cis_densities: FloatArray) -> FloatArray:
        """Return the log density of both z for a reading of m with this prior of its cis z."""
        terms = likelihood + np.log(alpha_weights * (cis_densities + MIN_DENSITY))
        return _sum_exponentials(terms.reshape(len(terms), -1)) - np.log(terms.shape[2])

    reliability = true_r**2 / alpha2  # its prior density is 2 * reliability, up to 1
    jacobian = abs(true_r) * (1 - true_r**2) / alpha2  # halved, for the two signs
    mediator = integrate_readings(2 * reliability * (reliability <= 1) * jacobian)

    cis_density = np.log(
        CIS_PROBABILITY * 15 / 16 * ((1 - true_r[:, 0] ** 2) ** 3).mean(axis=1)
        + (1 - CIS_PROBABILITY) * np.exp(_compute_log_normal(cis_z, sampling_sd))
    )
    independent = _compute_log_mixture(residual_z, null_sd * SCALE_MULTIPLIERS, SCALE_WEIGHTS)
    target_r2 = np.minimum(np.quantile(background.target_correlations**2, GRID), score_r2)
    target_z = compute_fisher_z(np.sqrt(target_r2))
    kernels = _compute_log_normal(abs(true_z)[..., None] - target_z, sampling_sd / 2)
    target = integrate_readings(np.exp(kernels).mean(axis=-1) / 2)
    # A cis effect of its own hides the sign and the size of a target's trans effect.
    target_sd = np.hypot(predict_residual_z(alpha2[2::5], target_r2[2::5]).ravel(), null_sd)
    target_with_cis = _compute_log_mixture(
        residual_z, target_sd, np.full(len(target_sd), 1 / len(target_sd))
    )
    probability = background.target_probability
    others = np.column_stack([target - cis_density, target_with_cis, independent])
    others = _sum_exponentials(others + np.log([probability / 2, probability / 2, 1 - probability]))

    cis_r2 = np.minimum(cis_correlations**2, MAX_CORRELATION)[:, None]
    expected = predict_residual_z(np.maximum(TAG_R2, score_r2), cis_r2)
    sharing = _compute_log_normal(
        residual_z[:, None] - expected, np.hypot(null_sd, RELATIVE_TAG_SD * expected)
    )
    null = cis_density + _predict_from_neighbors(others, sharing)
    return mediator - null
