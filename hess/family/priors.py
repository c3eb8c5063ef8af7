"""The family model's prior, with data-dependent defaults resolved."""

from dataclasses import dataclass

import numpy as np

from hess.core.arrays import FloatArray
from hess.core.records import stored_as
from hess.spec.family import FamilyPrior, NormalPrior

# Row indices of the two-row arrays: alpha (the slab mean) and eta (the inclusion log odds).
SIZE, RATE = 0, 1

EXPECTED_SNP_COUNT = 0.5  # per trait
# A slab that can shrink onto the spike leaves the inclusion rates undetermined, and one with much
# mass near zero counts effects that are not there. The floor falls with an effect's standard error.
MIN_SLAB_SD, REFERENCE_SAMPLE_COUNT = 0.7, 110


@stored_as(
    coefficient_variance="coefficient_variance",
    residual_variance="residual_variance",
    sib_correlation="sib_correlation",
    locus_fraction="locus_share",
    linked_rate="linked_rate",
    gamma_mean="gamma_mean",
    gamma_variance="gamma_variance",
    wishart_df="wishart_df",
    wishart_scale="wishart_scale",
    slab_variance="slab_variance",
    min_slab_sd="min_slab_sd",
    related="related",
)
@dataclass(frozen=True)
class Priors:
    """Pairs are (a, b) of a Beta or (shape, scale) of an inverse gamma."""

    coefficient_variance: float  # of the intercept and covariate effects
    residual_variance: FloatArray  # chi
    sib_correlation: FloatArray  # rho
    locus_fraction: FloatArray  # u
    linked_rate: FloatArray  # pL
    gamma_mean: FloatArray  # (SIZE or RATE, intercept or cis)
    gamma_variance: FloatArray
    wishart_df: float  # of T and W
    wishart_scale: FloatArray  # the diagonal: (SIZE, RATE)
    slab_variance: FloatArray  # sigma^2
    min_slab_sd: float
    related: bool  # False takes the sibs to be independent, for comparison


def resolve_priors(prior: FamilyPrior, n_samples: int, n_snps: int) -> Priors:
    log_odds = np.log(EXPECTED_SNP_COUNT / (n_snps - EXPECTED_SNP_COUNT))
    rate_intercept = prior.rate_intercept or NormalPrior(mean=log_odds, variance=2.25)
    gamma = [[prior.size_intercept, prior.size_cis], [rate_intercept, prior.rate_cis]]
    effects = prior.random_effects

    def to_array(*values: object) -> FloatArray:
        return np.array(values, float)

    return Priors(
        coefficient_variance=prior.coefficient_variance,
        residual_variance=to_array(prior.residual_variance.shape, prior.residual_variance.scale),
        sib_correlation=to_array(prior.sib_correlation.a, prior.sib_correlation.b),
        locus_fraction=to_array(prior.locus_share.a, prior.locus_share.b),
        linked_rate=to_array(prior.linked_rate.a, prior.linked_rate.b),
        gamma_mean=to_array(*([term.mean for term in row] for row in gamma)),
        gamma_variance=to_array(*([term.variance for term in row] for row in gamma)),
        wishart_df=effects.df,
        wishart_scale=to_array(effects.size_scale, effects.rate_scale),
        slab_variance=to_array(prior.slab_variance.shape, prior.slab_variance.scale),
        min_slab_sd=prior.min_slab_sd
        or MIN_SLAB_SD * min(1, REFERENCE_SAMPLE_COUNT / n_samples) ** 0.5,
        related=not prior.independent_sibs,
    )
