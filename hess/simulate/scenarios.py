"""The named designs of the HESS model: the paper's, harder ones, and benchmark workloads."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

Proportion = Annotated[float, Field(ge=0, lt=1)]
Frequency = Annotated[float, Field(gt=0, le=0.5)]


@dataclass(frozen=True)
class Scenario:
    """The defaults are the balanced design of Lewin et al. (2016), with its cis effects."""

    summary: str
    genotypes: Path | None = None  # a file of real genotypes, instead of simulated ones
    genotype_map: Path | None = None
    samples_in: Literal["rows", "columns"] | None = None  # of that file, if its names cannot tell
    population: Literal["inbred", "outbred", "sequenced"] = "inbred"
    samples: Annotated[int, Field(ge=5)] = 29
    predictors: PositiveInt = 770
    responses: PositiveInt = 150
    conditions: PositiveInt = 3
    allele_frequencies: tuple[Frequency, Frequency] = (0.15, 0.5)  # outbred only
    region_size: PositiveInt = 15  # sequenced only: the markers in each region of strong LD
    fst: Proportion = 0.0  # outbred only: ancestry shifts allele frequencies and expression
    ancestry_covariates: bool = False  # give the donors' ancestry to the analysis

    hotspots: tuple[PositiveInt, ...] = (10, 10, 20, 20, 30, 30)  # responses of each
    trans_effect: float = 0.15  # per allele
    cis_effects: NonNegativeInt = 10  # half of them on responses with no other predictor
    cis_effect: float = 0.6
    active_conditions: PositiveInt | None = None  # effects act in this many; by default in all
    # Instead, hotspots and cis effects act in this many random conditions, in turn; 0 is all.
    active_counts: tuple[NonNegativeInt, ...] = ()
    condition_spread: NonNegativeFloat = 0.0  # the SD of an effect between conditions, relative
    trans_spread: NonNegativeFloat = 0.0  # the SD of the log of the sizes around `trans_effect`
    cis_spread: NonNegativeFloat = 0.0
    random_signs: bool = False
    effects_per_sd: bool = False  # sizes are per SD of the genotype, instead of per allele
    secondary_cis: Proportion = 0.0  # the probability of each further cis effect on a response
    cis_beside_hotspots: bool = False  # every cis predictor is in LD with a hotspot
    mediated: bool = False  # each hotspot acts through a cis gene; genes also get symbols

    noise: Annotated[tuple[PositiveFloat, ...], Field(min_length=1)] = (0.1,)  # SDs, recycled
    shared_noise: NonNegativeFloat = 0.0  # the SD of the part that the conditions share
    tail_df: Annotated[float, Field(gt=2)] | None = None  # Student-t noise, at the same SD
    outlying_samples: NonNegativeInt = 0  # with four times the noise
    common_factors: NonNegativeInt = 0  # hidden, and the same in every condition
    condition_factors: NonNegativeInt = 0  # hidden, in each condition
    factor_strength: NonNegativeFloat = 1.0  # the SD of loadings over that of the noise
    covariates: NonNegativeInt = 0  # known, in each condition
    missing: Proportion = 0.0  # the probability that a sample is absent from a condition


def _derive_scenario(base: Scenario, summary: str, **changes: object) -> Scenario:
    return replace(base, summary=summary, **changes)  # type: ignore[arg-type]


_rat = Scenario("the paper's balanced design with its cis effects")
_balanced = _derive_scenario(_rat, "six hotspots, equal noise in three tissues", cis_effects=0)
_unbalanced = _derive_scenario(_balanced, "noise SD 0.1, 0.2 and 0.4", noise=(0.1, 0.2, 0.4))
_null = _derive_scenario(_balanced, "noise only", hotspots=())
_factors = _derive_scenario(
    _rat, "signal and hidden factors", common_factors=1, condition_factors=1
)
_outbred = _derive_scenario(
    _rat, "", population="outbred", samples=200, predictors=2000, trans_effect=0.03, cis_effect=0.1
)
_human = Scenario(
    "the size of the paper's human study, with few signals",
    population="outbred",
    samples=59,
    predictors=21_788,
    responses=3248,
    hotspots=(70, 40, 25, 20, 10, 10),
    trans_effect=0.6,
    cis_effects=150,
    cis_effect=1.2,
    noise=(1.0,),
)
_sequenced = Scenario(
    "cis effects of unequal size on 70% of genes, and four small, weak hotspots",
    population="sequenced",
    samples=300,
    predictors=3000,
    responses=300,
    conditions=1,
    hotspots=(5, 8, 12, 15),
    trans_effect=0.2,
    trans_spread=0.4,
    cis_effects=210,
    cis_effect=0.2,
    cis_spread=0.7,
    secondary_cis=0.33,
    random_signs=True,
    effects_per_sd=True,
    noise=(1.0,),
)
_tissue_specific = _derive_scenario(
    _sequenced,
    "effects in one, three or all of eight correlated tissues",
    samples=200,
    predictors=1000,
    region_size=10,
    responses=200,
    conditions=8,
    hotspots=(20, 20, 20),
    trans_effect=0.3,
    trans_spread=0.3,
    cis_effects=120,
    cis_effect=0.3,
    cis_spread=0.4,
    secondary_cis=0.0,
    active_counts=(1, 3, 0),
    shared_noise=0.55,
)

SCENARIOS = {
    "demo": _derive_scenario(
        _rat, "a small cross with six clear hotspots", samples=60, trans_effect=0.12
    ),
    "mediated": Scenario(
        "a cross whose two hotspots, one of them tissue-specific, each act through a cis gene",
        samples=150,
        predictors=200,
        responses=100,
        hotspots=(25, 12),
        trans_effect=0.9,
        cis_effects=30,
        cis_effect=1.4,
        active_counts=(1, 0, 0),
        random_signs=True,
        noise=(1.0,),
        mediated=True,
    ),
    "rat": _rat,
    "balanced": _balanced,
    "unbalanced": _unbalanced,
    "balanced-shared": _derive_scenario(_balanced, "balanced, correlated noise", shared_noise=0.04),
    "unbalanced-shared": _derive_scenario(
        _unbalanced, "unbalanced, correlated noise", shared_noise=0.04
    ),
    "unbalanced-cis": _derive_scenario(_unbalanced, "unbalanced, with cis effects", cis_effects=10),
    "cis-only": _derive_scenario(
        _null, "cis effects and no hotspot", cis_effects=50, cis_effect=0.3
    ),
    "null": _null,
    "heavy-tails": _derive_scenario(_rat, "Student-t noise on 3 degrees of freedom", tail_df=3),
    "outlier": _derive_scenario(_rat, "one sample with four times the noise", outlying_samples=1),
    "rare-alleles": _derive_scenario(
        _outbred,
        "allele frequencies down to 1%, and heavy tails",
        samples=60,
        allele_frequencies=(0.01, 0.5),
        trans_effect=0.08,
        cis_effect=0.3,
        tail_df=3,
    ),
    "one-tissue": _derive_scenario(
        _rat, "effects in one tissue of three", active_conditions=1, trans_effect=0.25
    ),
    "factors": _factors,
    "factors-200": _derive_scenario(
        _outbred, "hidden factors in 200 donors", common_factors=2, condition_factors=2
    ),
    "null-factors": _derive_scenario(_factors, "hidden factors only", hotspots=(), cis_effects=0),
    "cohort": _derive_scenario(
        _outbred,
        "admixed donors, half of them absent from each tissue, 30 covariates per tissue",
        samples=300,
        trans_effect=0.045,
        fst=0.1,
        covariates=30,
        missing=0.5,
    ),
    "human-architecture": _sequenced,
    "many-hotspots": _derive_scenario(
        _sequenced,
        "thirty hotspots of 3 to 8 genes, with effects that vary between three tissues",
        conditions=3,
        hotspots=(3, 5, 8) * 10,
        cis_effects=100,
        condition_spread=0.3,
    ),
    "large-hotspot": _derive_scenario(
        _sequenced,
        "one hotspot that acts on half of the genes",
        samples=200,
        predictors=1000,
        hotspots=(150,),
        trans_effect=0.4,
        trans_spread=0.5,
        cis_effects=0,
    ),
    "tissue-specific": _tissue_specific,
    "shared-weak-effects": _derive_scenario(
        _tissue_specific,
        "weak effects that are equal in twenty correlated tissues",
        samples=150,
        responses=100,
        conditions=20,
        hotspots=(20,),
        trans_spread=0.0,
        cis_effects=40,
        cis_spread=0.0,
        active_counts=(),
    ),
    "fine-mapping": _derive_scenario(
        _sequenced,
        "cis effects among 200 markers in strong LD",
        predictors=4000,
        region_size=200,
        responses=100,
        hotspots=(),
        cis_effects=80,
        cis_effect=0.35,
        cis_spread=0.4,
    ),
    "hotspot-neighbours": _derive_scenario(
        _sequenced,
        "cis effects of markers in LD with a hotspot",
        predictors=2000,
        region_size=50,
        hotspots=(50, 50, 50, 50),
        trans_effect=0.3,
        cis_effects=30,
        cis_effect=0.5,
        cis_spread=0.4,
        secondary_cis=0.0,
        cis_beside_hotspots=True,
    ),
    "human": _human,
    "large": _derive_scenario(
        _human,
        "a modern cohort, for benchmarks",
        samples=800,
        predictors=100_000,
        responses=10_000,
        hotspots=(400, 200, 100, 100, 50, 50, 25, 25, 10, 10),
        trans_effect=0.18,
        cis_effects=2000,
        cis_effect=0.4,
    ),
}
SCENARIOS["cis"] = _rat
