"""The run spec of the family model."""

from typing import Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from hess.spec.base import Section
from hess.spec.data import Data, NameList, Source
from hess.spec.hotspot import BetaPrior, InverseGammaPrior
from hess.spec.sampler import Auto, RunSpec, Sampler


class FamilyData(Data):
    pedigree: Source = Field(
        description="A PLINK .fam file, or a table: sample, and family or father and mother."
    )
    ibd: Source | None = Field(
        None, description="IBD to use as given: sample1, sample2, predictor, and ibd or p1 and p2."
    )
    allele_frequencies: Source | None = Field(
        None, description="For IBD: id and frequency, that of the counted allele."
    )


class Ibd(Section):
    error_rate: float = Field(
        0.001, ge=0, le=0.1, description="The probability of a genotyping error."
    )
    max_exact: int = Field(
        8, ge=6, le=10, description="Larger sibships are analysed in overlapping subsets of 6."
    )
    max_r2: float = Field(
        0.4, gt=0, le=1, description="Leave out of IBD a marker in higher LD with one within 5 cM."
    )
    skip_chromosomes: NameList | None = Field(
        None,
        description="Chromosomes to leave out of IBD; by default those that are not autosomes.",
    )


class NormalPrior(Section):
    mean: float = Field(description="Mean.")
    variance: PositiveFloat = Field(description="Variance.")


class RandomEffects(Section):
    df: float = Field(5, gt=1, description="Degrees of freedom.")
    size_scale: PositiveFloat = Field(0.1, description="Scale for the effects on size.")
    rate_scale: PositiveFloat = Field(2, description="Scale for the effects on the log odds.")


class FamilyPrior(Section):
    """Effects are in standard deviations of the response per copy of the minor allele."""

    cis_window: NonNegativeFloat = Field(
        10_000_000, description="A predictor within this many bp of a response is cis."
    )
    size_intercept: NormalPrior = Field(
        default_factory=lambda: NormalPrior(mean=0, variance=0.25),
        description="The mean of a trans effect.",
    )
    size_cis: NormalPrior = Field(
        default_factory=lambda: NormalPrior(mean=0, variance=0.25),
        description="The increment of that mean for a cis effect.",
    )
    rate_intercept: NormalPrior | None = Field(
        None, description="Log odds of a trans effect; N(logit(0.5 / predictors), 2.25) if absent."
    )
    rate_cis: NormalPrior = Field(
        default_factory=lambda: NormalPrior(mean=0, variance=4),
        description="The increment of those log odds for a cis effect.",
    )
    random_effects: RandomEffects = Field(
        default_factory=RandomEffects, description="The inverse-Wishart prior of T and W."
    )
    slab_variance: InverseGammaPrior = Field(
        default_factory=lambda: InverseGammaPrior(shape=2, scale=0.25),
        description="The variance of an effect about its mean.",
    )
    min_slab_sd: float | None = Field(
        None, gt=0, le=100, description="Minimum slab SD: 0.7, times √(110 / sibs) for more sibs."
    )
    coefficient_variance: PositiveFloat = Field(
        4, description="Prior variance of the intercept and of each covariate's effect."
    )
    residual_variance: InverseGammaPrior = Field(
        default_factory=lambda: InverseGammaPrior(shape=1, scale=0.5),
        description="A response's residual variance.",
    )
    sib_correlation: BetaPrior = Field(
        default_factory=lambda: BetaPrior(a=1, b=3), description="Residual correlation of sibs."
    )
    locus_share: BetaPrior = Field(
        default_factory=lambda: BetaPrior(a=2, b=1),
        description="A linked locus's variance, as a fraction of what the correlation allows.",
    )
    linked_rate: BetaPrior = Field(
        default_factory=lambda: BetaPrior(a=1, b=9),
        description="The fraction of responses with a linked locus.",
    )
    independent_sibs: bool = Field(
        False,
        description="Ignore that sibs are correlated. For comparison only: it inflates calls.",
    )
    hidden_factors: NonNegativeInt | Auto = Field("auto", description="Hidden factors to remove.")
    drop_outliers: bool = Field(True, description="Leave out samples with far too much noise.")
    min_allele_count: NonNegativeInt = Field(
        5, description="Drop predictors with a rarer minor allele."
    )
    rank_normalise: bool = Field(
        True, description="Rank-normalise responses unless that hides a strong effect."
    )


class FamilySampler(Sampler):
    # Chains that still disagree are in different modes caused by LD; more sweeps rarely help.
    max_sweeps: PositiveInt = Field(8000, description="Sweep limit for `sweeps: auto`.")


class FamilySpec(RunSpec):
    model: Literal["family"] = Field(description="The model: hess, family or pleiotropy.")
    data: FamilyData
    ibd: Ibd = Field(default_factory=Ibd)
    prior: FamilyPrior = Field(default_factory=FamilyPrior)
    sampler: FamilySampler = Field(default_factory=FamilySampler)
