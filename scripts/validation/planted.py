"""Studies with planted effects, from the designs of `hess simulate` or from a file of generators.

A design is written `name` or `name:setting=value,...`. A file defines `simulate_NAME(seed, ...)`
for each design, with underscores in NAME; docs/simulation.md lists what it returns.
"""

import inspect
import runpy
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import click
import numpy as np
import yaml

from hess.core.arrays import BoolArray, FloatArray, IntArray
from hess.core.features import Features
from hess.simulate.effects import Truth
from hess.simulate.genotypes import build_genotype_study
from hess.simulate.writers import generate_names
from hess.stats.linear import normalize_rows
from hess.study.cis_window import is_within_cis_window
from hess.study.processing_log import ProcessingLog
from hess.study.study import Study

GENERATOR_PREFIX = "simulate_"
GENERATOR_KEYWORDS = {
    "samples": "sample_count",
    "responses": "gene_count",
    "conditions": "tissue_count",
    "missing": "absent_fraction",
}
MIN_TRUE_R2 = 0.5


def standardize_rows(rows: FloatArray) -> FloatArray:
    """Centre and scale to unit norm, so that products are correlations. NaN becomes 0."""
    rows = np.asarray(rows, float)
    return normalize_rows(np.nan_to_num(rows - np.nanmean(rows, axis=-1, keepdims=True)))


@dataclass(frozen=True)
class PlantedStudy:
    """The other fields have one row for each effect, whose variant need not be in the study."""

    study: Study
    response: IntArray
    variants: Features
    genotypes: FloatArray  # (effects, samples)
    effects: FloatArray  # (effects, conditions)

    @classmethod
    def from_truth(cls, study: Study, truth: Truth) -> "PlantedStudy":
        variants = study.predictors.select_features(truth.predictor)
        genotypes = study.X[truth.predictor]
        return cls(study, truth.response, variants, genotypes, truth.condition_effects)

    @classmethod
    def from_generated(cls, generated: Any) -> "PlantedStudy":
        def build_features(prefix: str, positions: IntArray) -> Features:
            names = generate_names(prefix, len(positions))
            return Features.from_names(names, chrom=positions[:, 0], pos=positions[:, 1])

        sample_count, _, condition_count = generated.Y.shape
        study = build_genotype_study(
            generate_names("sample", sample_count),
            build_features("snp", generated.marker_map),
            np.ascontiguousarray(generated.X.T, float),
            ProcessingLog(),
        )
        study = replace(
            study,
            responses=build_features("gene", generated.gene_map),
            conditions=generate_names("tissue", condition_count),
            Y=np.ascontiguousarray(generated.Y.transpose(1, 2, 0)),
            condition_covariates=[study.covariates] * condition_count,
        )
        response, variant = np.nonzero(generated.effects.any(axis=2))
        return cls(
            study,
            response,
            build_features("variant", generated.causal_map[variant]),
            generated.causal_genotypes.T[variant],
            generated.effects[response, variant],
        )

    def flag_cis_effects(self, window: float) -> BoolArray:
        effects = np.arange(len(self.response))
        responses = self.study.responses
        return is_within_cis_window(responses, self.response, self.variants, effects, window)

    def correlate_pairs(self, response: IntArray, predictor: IntArray) -> FloatArray:
        """Return (pairs, effects): the correlation of the genotypes; 0 for another response's."""
        products = standardize_rows(self.study.X[predictor]) @ standardize_rows(self.genotypes).T
        return products * (response[:, None] == self.response)

    def match_pairs(self, response: IntArray, predictor: IntArray) -> BoolArray:
        """Return (pairs, effects): whether the pair counts as a finding of the effect."""
        return self.correlate_pairs(response, predictor) ** 2 >= MIN_TRUE_R2


def parse_design(design: str) -> tuple[str, dict[str, Any]]:
    name, _, settings = design.partition(":")
    return name, yaml.safe_load("{" + settings.replace("=", ": ") + "}")


def load_generators(path: Path) -> dict[str, Callable[..., Any]]:
    return {
        name.removeprefix(GENERATOR_PREFIX).replace("_", "-"): function
        for name, function in runpy.run_path(str(path.absolute())).items()
        if name.startswith(GENERATOR_PREFIX)
    }


def generate_study(
    generators: dict[str, Callable[..., Any]], design: str, seed: int
) -> PlantedStudy:
    """A generator whose effects are optional is asked for them, unless the design says not to."""
    name, settings = parse_design(design)
    if name not in generators:
        raise click.UsageError(f"--designs has no '{name}'. It has {', '.join(generators)}.")
    keywords = {GENERATOR_KEYWORDS.get(key, key): value for key, value in settings.items()}
    parameters = inspect.signature(generators[name]).parameters
    if "planted" in parameters:
        keywords.setdefault("planted", True)
    absent_fraction = 0 if "absent_fraction" in parameters else keywords.pop("absent_fraction", 0)
    planted = PlantedStudy.from_generated(generators[name](seed, **keywords))
    Y = planted.study.Y
    Y[:, np.random.default_rng(seed).random(Y.shape[1:]) < absent_fraction] = np.nan
    return planted
