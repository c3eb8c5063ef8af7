"""The run spec of the HESS model."""

from typing import Annotated, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from hess.spec.base import Section
from hess.spec.data import Data, Source
from hess.spec.sampler import Auto, RunSpec, Sampler

Probability = Annotated[float, Field(gt=0, lt=1)]
# Keys that only the g-prior likelihood has. Giving one selects it.
G_PRIOR_KEYS = ("g", "g_per_response", "residual", "model_size", "omega", "rho", "fixed")


class ModelSize(Section):
    mean: PositiveFloat = Field(description="Prior mean number of predictors of a response.")
    variance: PositiveFloat = Field(description="Its prior variance.")


class BetaPrior(Section):
    a: PositiveFloat = Field(description="First shape.")
    b: PositiveFloat = Field(description="Second shape.")


class GammaPrior(Section):
    shape: PositiveFloat = Field(description="Shape.")
    rate: PositiveFloat = Field(description="Rate; the mean is shape / rate.")


class InverseGammaPrior(Section):
    shape: PositiveFloat = Field(description="Shape.")
    scale: PositiveFloat = Field(description="Scale.")


class Residual(Section):
    df: float | None = Field(None, description="d, the inverse-Wishart degrees of freedom.")
    scale: PositiveFloat | None = Field(
        None, description="h for every response. Giving it leaves the responses unscaled."
    )
    entry_p: Probability = Field(
        0.01, description="Family-wise level at which a predictor enters the fit that sets h."
    )
    removal_p: Probability = Field(0.01, description="The level at which it leaves that fit.")


class ParameterValues(Section):
    gamma: dict[str, list[str]] | None = Field(
        None, description="The predictors of each response, by name; other responses have none."
    )
    omega: Probability | list[Probability] | None = Field(
        None, description="One value, or one for each analysed response."
    )
    rho: PositiveFloat | list[NonNegativeFloat] | None = Field(
        None, description="One value, or one for each analysed predictor."
    )


class InitialValuesSpec(ParameterValues):
    g: PositiveFloat | None = Field(None, description="The first value of g.")


class TemperedSampler(Sampler):
    temperatures: Annotated[int, Field(ge=1, le=16)] | Auto = Field(
        "auto", description="Tempered replicas per chain; 1 is no tempering."
    )
    start: InitialValuesSpec = Field(
        default_factory=InitialValuesSpec, description="Where every chain starts."
    )


class Prior(Section):
    """A key that is left out follows the preset."""

    preset: Literal["adaptive", "paper"] = Field("adaptive", description="The set of defaults.")
    effects: Literal["mixture", "g_prior"] | None = Field(
        None,
        description="The likelihood: `mixture` under `adaptive`; `g_prior` under `paper`, or if "
        "the spec gives a key that only it has.",
    )
    cis_window: PositiveFloat | Auto | None = Field(
        None, description="Where the cis prior applies, in bp. `auto` follows the study's LD."
    )
    model_size: ModelSize | None = Field(None, description="Sets the Beta prior of omega.")
    omega: BetaPrior | None = Field(None, description="The Beta prior of omega itself.")
    rho: GammaPrior | None = Field(None, description="The Gamma prior of rho.")
    g: InverseGammaPrior | PositiveFloat | None = Field(
        None, description="The inverse-gamma prior of g, or a value to hold it at."
    )
    g_per_response: bool = Field(False, description="Give each response its own g.")
    fixed: ParameterValues = Field(
        default_factory=ParameterValues, description="Parameters to hold at given values."
    )
    residual: Residual = Field(default_factory=Residual)
    max_model_size: PositiveInt | None = Field(None, description="Maximum predictors per response.")
    hidden_factors: NonNegativeInt | Auto | None = Field(
        None, description="Hidden factors to remove: `auto` under `adaptive`, 0 under `paper`."
    )
    drop_outliers: bool | None = Field(
        None, description="Leave out samples with far too much noise; on under `adaptive`."
    )
    min_allele_count: NonNegativeInt | None = Field(
        None, description="Drop predictors with a rarer minor allele: 5 under `adaptive`, else 0."
    )
    rank_normalise: bool | None = Field(
        None, description="Rank-normalise responses unless it hides a strong effect; `adaptive`."
    )
    log_transform: bool | None = Field(
        None,
        description="Take log2(x + 1) of a condition that holds counts or unlogged expression, "
        "unless `false`. The g-prior never does.",
    )
    kinship: Literal["auto", "none"] | None = Field(
        None,
        description="The polygenic term. `auto` adds it wherever the genotypes or `data.kinship` "
        "show relatedness or ancestry; it is the default, but the g-prior has none.",
    )

    def list_g_prior_keys(self) -> list[str]:
        defaults = Prior()
        keys = [key for key in G_PRIOR_KEYS if getattr(self, key) != getattr(defaults, key)]
        return [f"prior.{key}" for key in keys] + ["prior.preset: paper"] * (self.preset == "paper")

    @property
    def uses_mixture(self) -> bool:
        return self.effects != "g_prior" and not self.list_g_prior_keys()


class HotspotData(Data):
    pairs: Literal["all", "cis"] | None = Field(
        None, description="`cis` fits only the pairs within the cis window; `all` by default."
    )
    kinship: Source | None = Field(
        None, description="A square matrix of relatedness, in place of the genotypes' own."
    )
    cross_mappability: Source | None = Field(
        None, description="Cross-mapping gene pairs, whose trans links are not called."
    )


class HotspotSpec(RunSpec):
    model: Literal["hess"] = Field("hess", description="The model: hess, family or pleiotropy.")
    data: HotspotData
    prior: Prior = Field(default_factory=Prior)
    sampler: TemperedSampler = Field(default_factory=TemperedSampler)

    def _list_g_prior_keys(self) -> list[str]:
        keys = self.prior.list_g_prior_keys()
        keys += ["sampler.temperatures"] * (self.sampler.temperatures not in ("auto", 1))
        keys += ["sampler.start"] * (self.sampler.start != InitialValuesSpec())
        return keys + ["prior.effects: g_prior"] * (self.prior.effects == "g_prior")

    def resolve_prior(self) -> Prior:
        """Return the prior, with the likelihood that the sampler's keys also imply."""
        if self._list_g_prior_keys():
            return self.prior.model_copy(update={"effects": "g_prior"})
        return self.prior

    @model_validator(mode="after")
    def _check_likelihood_keys(self) -> Self:
        mixture_keys = {
            "prior.effects: mixture": self.prior.effects == "mixture",
            "prior.cis_window": self.prior.cis_window not in (None, "auto"),
            "prior.log_transform": self.prior.log_transform is True,
            "data.kinship": self.data.kinship is not None,
            "data.pairs: cis": self.data.pairs == "cis",
        }
        given = [key for key, is_given in mixture_keys.items() if is_given]
        if given and (conflicting := self._list_g_prior_keys()):
            raise ValueError(
                f"{given[0]} needs the mixture likelihood, but {conflicting[0]} needs the "
                "g-prior likelihood; remove one of them"
            )
        return self
