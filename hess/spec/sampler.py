"""The `sampler` section, and the keys that every model's run spec has."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from hess.spec.base import Section, SpecPath

Auto = Literal["auto"]


class RunControl(Section):
    seed: int = Field(1, ge=0, lt=2**63, description="One seed gives one result.")
    checkpoint_seconds: float = Field(60, ge=0, description="Time between checkpoints.")


class Sampler(RunControl):
    sweeps: PositiveInt | Auto = Field(
        "auto", description="Sweeps per chain, burn-in included; `auto` runs to convergence."
    )
    burn_in: NonNegativeInt | Auto = Field("auto", description="Sweeps discarded at the start.")
    max_sweeps: PositiveInt = Field(20_000, description="Sweep limit for `sweeps: auto`.")
    chains: int = Field(4, ge=1, le=1024, description="Independent chains.")
    chain: PositiveInt | None = Field(None, description="Run only this chain, as `--chain` does.")
    history: bool = Field(False, description="Also store the parameters of every single sweep.")

    @model_validator(mode="after")
    def _check_burn_in(self) -> Self:
        key = "max_sweeps" if self.sweeps == "auto" else "sweeps"
        if self.burn_in != "auto" and self.burn_in >= getattr(self, key):
            raise ValueError(f"burn_in must be less than {key}, which includes it")
        return self

    @model_validator(mode="after")
    def _check_single_chain(self) -> Self:
        if self.chain and self.sweeps == "auto":
            raise ValueError("--chain needs a number of sweeps: one chain cannot judge convergence")
        if self.chain and self.chain > self.chains:
            raise ValueError(f"--chain must be between 1 and the number of chains, {self.chains}")
        return self


class RunSpec(Section):
    model: str
    sampler: RunControl = Field(default_factory=RunControl)
    output: SpecPath = Field(
        Path("results"), validate_default=True, description="Directory for the run and summaries."
    )
