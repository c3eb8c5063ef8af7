"""The parameters of the family model, and their initial values."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from hess.core.arrays import FloatArray, IntArray
from hess.core.records import stored_as
from hess.family.priors import RATE, Priors

UNLINKED = -1


@stored_as(
    effect="effect",
    coefficients="coefficients",
    variance="variance",
    correlation="correlation",
    locus_fraction="share",
    locus="locus",
    snp_effects="snp_effects",
    trait_effects="trait_effects",
    snp_covariance="snp_covariance",
    trait_covariance="trait_covariance",
    gamma="gamma",
    slab_variance="slab_variance",
    linked_rate="linked_rate",
)
@dataclass(frozen=True)
class State:
    """The compiled moves change these arrays in place. Comments give the paper's symbols."""

    effect: FloatArray  # A: (traits, SNPs), 0 where a SNP is out of the model
    coefficients: FloatArray  # (traits, 1 + covariates)
    variance: FloatArray  # chi
    correlation: FloatArray  # rho
    locus_fraction: FloatArray  # u; 0 where unlinked
    locus: IntArray  # X, or UNLINKED
    snp_effects: FloatArray  # e: (SIZE or RATE, SNPs)
    trait_effects: FloatArray  # h: (SIZE or RATE, traits)
    snp_covariance: FloatArray  # T
    trait_covariance: FloatArray  # W
    gamma: FloatArray  # (SIZE or RATE, intercept or cis)
    slab_variance: FloatArray  # sigma^2, as an array of one
    linked_rate: FloatArray  # pL, as an array of one

    @property
    def slope(self) -> FloatArray:
        """t: the rise in sib correlation for each allele shared at the locus."""
        return self.locus_fraction * np.minimum(self.correlation, 1 - self.correlation)

    @classmethod
    def draw_dispersed(
        cls, traits: int, snps: int, covariates: int, priors: Priors, rng: np.random.Generator
    ) -> Self:
        """Draw an initial state: empty models and overdispersed hyperparameters."""
        gamma = priors.gamma_mean + rng.normal(0, 0.2, (2, 2))
        gamma[RATE] = priors.gamma_mean[RATE] + rng.normal(size=2)
        variances = priors.wishart_scale / priors.wishart_df * rng.lognormal(size=(2, 2))
        return cls(
            effect=np.zeros((traits, snps)),
            coefficients=np.zeros((traits, covariates)),
            variance=np.ones(traits),
            correlation=rng.uniform(0.05, 0.6, traits) * priors.related,
            locus_fraction=np.zeros(traits),
            locus=np.full(traits, UNLINKED, np.int32),
            snp_effects=np.zeros((2, snps)),
            trait_effects=np.zeros((2, traits)),
            snp_covariance=np.diag(variances[0]),
            trait_covariance=np.diag(variances[1]),
            gamma=gamma,
            slab_variance=(priors.min_slab_sd * rng.uniform(1, 2.4, 1)) ** 2,
            linked_rate=rng.uniform(0.02, 0.3, 1),
        )
