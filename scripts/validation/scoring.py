"""Fit simulated studies and score the results against their truth, for the validation scripts."""

import logging
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import click
import numpy as np
from threadpoolctl import threadpool_limits

from hess.core.arrays import BoolArray, FloatArray, StringArray
from hess.hotspot.model import sample_posterior
from hess.hotspot.preprocessing import build_problem
from hess.hotspot.problem import Problem
from hess.hotspot.results.calling import call_loci
from hess.mcmc.samples import Samples
from hess.runtime.resources import get_core_limit
from hess.simulate.effects import Truth
from hess.simulate.genotypes import Genotypes, read_genotypes
from hess.simulate.haplotypes import build_region_markers
from hess.simulate.hotspot import draw_study
from hess.simulate.scenarios import SCENARIOS, Scenario
from hess.simulate.writers import generate_names
from hess.spec.data import Source
from hess.spec.hotspot import Prior, TemperedSampler
from hess.study.study import Study
from hess.summaries.associations import AssociationResults
from hess.summaries.options import SummaryOptions

TRUE_FDR = 0.1
MIN_ALLELE_FREQUENCY = 0.05


def add_context_options(command: Any) -> Any:
    """Add one option per field of `ValidationContext`."""
    for option in (
        click.option(
            "--data",
            "data_directory",
            type=click.Path(path_type=Path, exists=True, file_okay=False),
            help="Directory of the public data sets.  [default: simulated markers]",
        ),
        click.option("--replicates", default=9, show_default=True, type=click.IntRange(min=1)),
        click.option("--seed", default=1, show_default=True, help="That of the first replicate."),
        click.option("--sweeps", type=int, help="Per chain.  [default: until converged]"),
        click.option("--threads", default=get_core_limit(), type=click.IntRange(min=1)),
    ):
        command = option(command)
    return command


@dataclass
class ValidationContext:
    data_directory: Path | None
    replicates: int
    seed: int
    sweeps: int | None
    threads: int

    def __post_init__(self) -> None:
        logging.getLogger("hess").setLevel(logging.ERROR)
        threadpool_limits(1, "blas")

    @cached_property
    def rat_markers(self) -> Genotypes | None:
        if self.data_directory is None:
            return None
        directory = self.data_directory / "rat_hxb_hopx"
        return read_genotypes(
            Source(path=directory / "X.tsv"), Source(path=directory / "markers.tsv")
        )

    @cached_property
    def human_region(self) -> FloatArray:
        """The distinct common variants of 250 kb in the GEUVADIS cohort."""
        assert self.data_directory is not None
        X = read_genotypes(Source(path=self.data_directory / "formats_plink/geuvadis.bed")).X
        return X[abs(X.mean(axis=1) / 2 - 0.5) < 0.5 - MIN_ALLELE_FREQUENCY]

    def _select_real_genotypes(self, scenario: Scenario, seed: int) -> Genotypes | None:
        """A sequenced cohort's regions are made independent by drawing the donors of each."""
        if self.data_directory is None or scenario.population != "sequenced":
            is_rat = scenario.population == "inbred" and scenario.samples == 29
            return self.rat_markers if is_rat else None
        rng, source, size = (
            np.random.default_rng([seed, 1]),
            self.human_region,
            scenario.region_size,
        )
        regions = [
            rng.choice(source, scenario.samples, replace=False, axis=1)[
                np.sort(rng.choice(len(source), size, replace=False))
            ]
            for _ in range(0, scenario.predictors, size)
        ]
        return Genotypes(
            generate_names("donor", scenario.samples),
            build_region_markers(scenario.predictors, size),
            np.vstack(regions)[: scenario.predictors].astype(float),
            np.empty((0, scenario.samples)),
        )

    def simulate_study(self, design: str, replicate: int, **changes: Any) -> tuple[Study, Truth]:
        """Each design has its own stream of seeds, so that pooled results are independent."""
        scenario = replace(SCENARIOS[design], **changes)
        seed = np.random.SeedSequence([self.seed + replicate, *design.encode()]).generate_state(1)
        return draw_study(
            scenario, int(seed[0]), self._select_real_genotypes(scenario, int(seed[0]))
        )

    def sample_study(self, study: Study, **prior: Any) -> tuple[Problem, Samples]:
        problem = build_problem(study, Prior(**prior), self.threads)
        sampler = TemperedSampler(sweeps=self.sweeps or "auto")
        return problem, sample_posterior(problem, sampler, self.threads)

    def fit_study(self, study: Study, **prior: Any) -> AssociationResults:
        return call_loci(*self.sample_study(study, **prior), SummaryOptions()).associations


def build_yeast_data_section(data_directory: Path | None) -> dict[str, Any]:
    """The `data` section for the cross of Smith and Kruglyak (2008)."""
    if data_directory is None:
        raise click.UsageError("The yeast studies need --data.")
    directory = data_directory.absolute() / "yeast_smith2008"
    return {
        "predictors": f"{directory}/X.tsv",
        "responses": {name: f"{directory}/Y_{name}.tsv.gz" for name in ("glucose", "ethanol")},
        "predictor_map": f"{directory}/markers.tsv",
        "response_map": f"{directory}/genes.tsv",
    }


def get_pair_names(study: Study, pairs: AssociationResults | Truth) -> StringArray:
    """Identify pairs by name, since preprocessing drops features and so shifts indices."""
    return study.responses.names[pairs.response] + " " + study.predictors.names[pairs.predictor]


@dataclass(frozen=True)
class Ranking:
    """The pairs that a method ranks, their scores, and the true pairs."""

    pairs: StringArray
    score: FloatArray
    true_pairs: StringArray

    @classmethod
    def from_mppi(cls, associations: AssociationResults, study: Study, truth: Truth) -> "Ranking":
        return cls(
            get_pair_names(associations.study, associations),
            associations.mppi,
            get_pair_names(study, truth),
        )

    @cached_property
    def is_true(self) -> BoolArray:
        return np.isin(self.pairs, self.true_pairs)

    @cached_property
    def curve(self) -> tuple[FloatArray, FloatArray, FloatArray]:
        """The distinct scores, descending, with the cumulative counts of true and false pairs."""
        thresholds, threshold_indices = np.unique(-self.score, return_inverse=True)
        true_counts, false_counts = (
            np.bincount(threshold_indices, weights).cumsum()
            for weights in (self.is_true, ~self.is_true)
        )
        return -thresholds, true_counts, false_counts

    @cached_property
    def at_true_fdr(self) -> BoolArray:
        """Mask of the largest top-ranked set whose false fraction is at most TRUE_FDR."""
        thresholds, true_counts, false_counts = self.curve
        return self.score >= thresholds[
            false_counts <= TRUE_FDR * (true_counts + false_counts)
        ].min(initial=np.inf)

    @property
    def power(self) -> int:
        return int((self.at_true_fdr & self.is_true).sum())
