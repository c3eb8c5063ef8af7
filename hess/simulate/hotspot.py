"""Expression with hotspots, cis effects and nuisance, following Lewin et al. (2016), 3.5."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from hess.core.arrays import FloatArray
from hess.core.errors import InputError
from hess.core.features import Features
from hess.simulate import writers
from hess.simulate.effects import Truth, draw_truth
from hess.simulate.genotypes import (
    Genotypes,
    build_genotype_study,
    draw_inbred_strains,
    draw_outbred_cohort,
    read_genotypes,
)
from hess.simulate.haplotypes import draw_sequenced_cohort
from hess.simulate.scenarios import SCENARIOS, Scenario
from hess.simulate.writers import generate_names
from hess.spec.data import Source
from hess.study.processing_log import ProcessingLog
from hess.study.study import Covariates, Study
from hess.study.subset import take_samples

DESIGNS = SCENARIOS
OUTLIER_NOISE_FACTOR = 4
COVARIATE_STRENGTH = 0.3
ANCESTRY_STRENGTH = 0.5
MAX_CIS_DISTANCE = 50_000


def _draw_gene_positions(
    rng: np.random.Generator, count: int, markers: Features, truth: Truth
) -> Features:
    """Position each gene near its cis predictor, or else near a random marker."""
    anchor_marker = rng.integers(len(markers), size=count)
    anchor_marker[truth.response[truth.is_cis]] = truth.predictor[truth.is_cis]
    pos = markers.pos[anchor_marker] + rng.integers(MAX_CIS_DISTANCE, size=count)
    return Features.from_names(
        generate_names("gene", count), chrom=markers.chrom[anchor_marker], pos=pos
    )


def _draw_noise(rng: np.random.Generator, scenario: Scenario, sd: FloatArray, n: int) -> FloatArray:
    if scenario.shared_noise > sd.min():
        raise InputError(
            f"shared_noise is {scenario.shared_noise:g}, but must not exceed the smallest "
            f"noise SD ({sd.min():g}), of which it is a part."
        )
    shape, df = (scenario.responses, len(sd), n), scenario.tail_df
    noise = rng.standard_t(df, shape) * np.sqrt(1 - 2 / df) if df else rng.standard_normal(shape)
    noise *= np.sqrt(sd**2 - scenario.shared_noise**2)[:, None]
    noise += rng.normal(0, scenario.shared_noise, (scenario.responses, 1, n))
    noise[:, :, rng.permutation(n)[: scenario.outlying_samples]] *= OUTLIER_NOISE_FACTOR
    return noise


def draw_genotypes(rng: np.random.Generator, scenario: Scenario) -> Genotypes:
    if scenario.genotypes:
        source = Source(path=scenario.genotypes, samples_in=scenario.samples_in)
        map_source = Source(path=scenario.genotype_map) if scenario.genotype_map else None
        return read_genotypes(source, map_source)
    size = (scenario.samples, scenario.predictors)
    if scenario.population == "inbred":
        return draw_inbred_strains(rng, *size)
    if scenario.population == "sequenced":
        return draw_sequenced_cohort(rng, *size, scenario.region_size)
    return draw_outbred_cohort(rng, *size, scenario.allele_frequencies, scenario.fst)


def draw_study(
    scenario: Scenario, seed: int, genotypes: Genotypes | None = None
) -> tuple[Study, Truth]:
    """Draw a study and its true effects. `genotypes`, if given, replace the scenario's."""
    rng = np.random.default_rng(seed)
    genotypes = genotypes or draw_genotypes(rng, scenario)
    X, n, q = genotypes.X, len(genotypes.samples), scenario.responses
    sd = np.resize(scenario.noise, scenario.conditions)
    truth = draw_truth(rng, scenario, genotypes)
    genes = _draw_gene_positions(rng, q, genotypes.predictors, truth)

    Y = _draw_noise(rng, scenario, sd, n)
    if truth.mediator_pair is not None:
        genes = replace(genes, symbol=writers.generate_symbols(q))
        noise = Y.copy()  # a target follows all of its mediator's expression, noise included
        for pair, mediator in enumerate(truth.mediator_pair):
            slopes = truth.condition_effects[pair] / truth.effect[mediator]
            Y[truth.response[pair]] += slopes[:, None] * noise[truth.response[mediator]]
    for k, j, effects in zip(truth.response, truth.predictor, truth.condition_effects, strict=True):
        Y[k] += np.outer(effects, X[j])

    def apply_random_loadings(factors: FloatArray, strength: float) -> FloatArray:
        return rng.normal(0, strength, (q, len(factors))) @ factors

    ancestry = genotypes.ancestry[1:]
    shared = apply_random_loadings(
        rng.standard_normal((scenario.common_factors, n)), scenario.factor_strength
    )
    shared += apply_random_loadings(
        ancestry / ancestry.std(axis=1, keepdims=True), ANCESTRY_STRENGTH
    )
    condition_covariates = []
    for condition, scale in enumerate(sd):
        known = rng.standard_normal((scenario.covariates, n))
        hidden = rng.standard_normal((scenario.condition_factors, n))
        condition_effects = apply_random_loadings(
            known, COVARIATE_STRENGTH
        ) + apply_random_loadings(hidden, scenario.factor_strength)
        Y[:, condition] += scale * (shared + condition_effects)
        Y[:, condition, rng.random(n) < scenario.missing] = np.nan
        condition_covariates.append(
            Covariates(generate_names(f"tissue{condition + 1}_c", len(known)), known)
        )

    ancestry_covariates = ancestry if scenario.ancestry_covariates else ancestry[:0]
    is_observed = ~np.isnan(Y[0]).all(axis=0)
    study = replace(
        build_genotype_study(genotypes.samples, genotypes.predictors, X, ProcessingLog()),
        responses=genes,
        conditions=generate_names("tissue", len(sd)),
        Y=Y,
        covariates=Covariates(
            generate_names("ancestry", len(ancestry_covariates)), ancestry_covariates
        ),
        condition_covariates=condition_covariates,
    )
    return study if is_observed.all() else take_samples(study, is_observed), truth


def estimate_memory(design: Scenario) -> float:
    """Given genotypes are not counted here, since their reader checks them."""
    n, q, r = design.samples, design.responses, design.conditions
    predictor_count = 0 if design.genotypes else design.predictors
    factor_count = design.common_factors + design.condition_factors + r * design.covariates
    cells = 11 * n * predictor_count + (12 * r + 24) * n * q + 8 * (n + q) * factor_count
    return cells + writers.BYTES_PER_NAME * (n + predictor_count + q + r)


def write_data(output_directory: Path, study: Study) -> dict[str, Any]:
    """Write the input files, and return the run spec's `data` section."""
    samples, conditions = study.samples, study.conditions.tolist()
    data: dict[str, Any] = writers.write_genotypes(
        output_directory, samples, study.predictors, study.X
    )
    data["responses"] = {name: f"{name}.tsv" for name in conditions}
    for index, name in enumerate(conditions):
        path = output_directory / data["responses"][name]
        writers.write_matrix(path, samples, study.responses.names, study.Y[:, index])
        specific, shared = study.condition_covariates[index], study.covariates
        if len(names := np.concatenate([shared.names, specific.names])):
            path = output_directory / data.setdefault("covariates", {}).setdefault(
                name, f"{name}.cov.tsv"
            )
            writers.write_matrix(path, samples, names, np.vstack([shared.values, specific.values]))
    if not np.isnan(study.responses.pos).all():
        data["response_map"] = "genes.tsv"
        writers.write_map(output_directory / "genes.tsv", study.responses)
    return data


def write_study(output_directory: Path, design: Scenario, seed: int) -> str:
    study, truth = draw_study(design, seed)
    data, conditions = write_data(output_directory, study), study.conditions.tolist()
    pairs: dict[str, Any] = {
        "response": study.responses.names[truth.response],
        "predictor": study.predictors.names[truth.predictor],
        "effect": truth.effect.round(5),
        "kind": np.where(truth.is_cis, "cis", "trans"),
    }
    for name, effects in zip(conditions, truth.condition_effects.T, strict=True):
        pairs[f"effect_in_{name}"] = effects.round(5) + 0.0  # without negative zeros
    if truth.mediator_pair is not None:
        mediators = pairs["response"][truth.mediator_pair].tolist()
        pairs["mediator"] = mediators + ["NA"] * int(truth.is_cis.sum())
    writers.write_table(output_directory / "truth.tsv", pairs)
    comment = f"Simulated with seed {seed}: {design.summary}. truth.tsv lists the true pairs."
    writers.write_config(
        output_directory, {"model": "hess", "data": data, "output": "results"}, comment
    )
    return (
        f"{len(study.samples):,} samples, {len(study.X):,} predictors, "
        f"{design.responses:,} responses in {len(conditions)} conditions, "
        f"{len(truth.effect):,} true pairs"
    )
