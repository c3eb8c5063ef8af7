"""Simulated sibships with a hotspot, cis effects and unobserved linked loci.

The default has the size of the study of Pique-Regi, Morrison and Thomas (2007).
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
import polars as pl
from pydantic import Field, NonNegativeInt, PositiveInt

from hess.core.arrays import FloatArray, IntArray, StringArray
from hess.core.errors import InputError
from hess.core.features import Features
from hess.simulate.writers import (
    BYTES_PER_NAME,
    generate_names,
    write_config,
    write_map,
    write_matrix,
    write_table,
)

CHROMOSOME_CM = 150
BP_PER_CM = 900_000
HOTSPOT_RELATIVE_POSITION = 84 / 116  # as a fraction of the list of SNPs
POSITIVE_EFFECT_FRACTION = 0.75  # of the hotspot's effects
LINKED_FAMILY_VARIANCE_FRACTION = 0.05

Proportion = Annotated[float, Field(ge=0, le=0.9)]


@dataclass(frozen=True)
class FamilyDesign:
    """The `*_share` fields, which are `--set` keys, are fractions of a response's variance."""

    summary: str
    samples: Annotated[int, Field(ge=4)] = 110
    sibship_size: PositiveInt = 8
    predictors: Annotated[int, Field(ge=2)] = 116
    responses: PositiveInt = 189
    chromosomes: Annotated[int, Field(ge=1, le=22)] = 1
    hotspot_responses: NonNegativeInt = 30
    hotspot_share: Proportion = 0.12
    cis_responses: NonNegativeInt = 20
    cis_share: Proportion = 0.25
    linked_responses: NonNegativeInt = 12
    linked_share: Proportion = 0.6
    hidden_factors: NonNegativeInt = 0
    factor_share: Proportion = 0.3
    factor_sib_correlation: Annotated[float, Field(ge=0, le=1)] = 0.0
    missing_genotypes: Proportion = 0.0
    untyped_families: NonNegativeInt = 0  # whose parents have no genotypes


def _build_null_design(summary: str, hidden_factors: int = 0) -> FamilyDesign:
    return FamilyDesign(
        summary,
        hotspot_responses=0,
        cis_responses=0,
        linked_responses=0,
        hidden_factors=hidden_factors,
    )


DESIGNS = {
    "paper": FamilyDesign("14 sibships; a hotspot, cis effects and linked loci"),
    "incomplete": FamilyDesign(
        "the same, with 5% of genotypes and 3 families' parents missing",
        missing_genotypes=0.05,
        untyped_families=3,
    ),
    "null": _build_null_design("no genetic effects"),
    "factor": _build_null_design("no genetic effects, but a hidden factor", hidden_factors=1),
}


def _draw_features(rng: np.random.Generator, prefix: str, count: int, chromosomes: int) -> Features:
    chrom, cm = np.divmod(np.sort(rng.uniform(0, chromosomes, count)), 1)
    cm = (cm * CHROMOSOME_CM).round(5)
    return Features.from_names(
        generate_names(prefix, count),
        chrom=chrom.astype(int) + 1,
        pos=np.ceil(cm * BP_PER_CM),
        cm=cm,
    )


def _draw_inheritance(rng: np.random.Generator, markers: Features, family: IntArray) -> IntArray:
    """(2, markers, sibs): which of all the parental haplotypes each sib carries (Haldane)."""
    recombination_fraction = -np.expm1(-abs(np.diff(markers.cm, prepend=0)) / 50) / 2
    recombination_fraction[np.unique(markers.chrom, return_index=True)[1]] = 0.5
    crossovers = rng.random((2, len(markers), len(family))) < recombination_fraction[:, None]
    return 4 * family + np.array([0, 2])[:, None, None] + np.logical_xor.accumulate(crossovers, 1)


def _draw_sib_correlated(
    rng: np.random.Generator, correlation: FloatArray, family: IntArray
) -> FloatArray:
    """Draw rows of unit variance, each with its own correlation between sibs."""
    shared = rng.normal(size=(len(correlation), family.max() + 1))[:, family]
    individual = rng.normal(size=shared.shape)
    return np.sqrt(correlation)[:, None] * shared + np.sqrt(1 - correlation)[:, None] * individual


def _write_pedigree(output_directory: Path, family: IntArray) -> tuple[StringArray, StringArray]:
    """Write the pedigree. Returns the sibs, and the parents: father, mother, father, ..."""
    families, sibs = generate_names("family", family.max() + 1), generate_names("sib", len(family))
    parents = np.array([f"{name}_{role}" for name in families for role in ("father", "mother")])
    founders = ["0"] * len(parents)
    columns = {
        "sample": [*sibs, *parents],
        "family": [*families[family], *families.repeat(2)],
        "father": [*parents[2 * family], *founders],
        "mother": [*parents[2 * family + 1], *founders],
    }
    write_table(output_directory / "pedigree.tsv", columns)
    return sibs, parents


def estimate_memory(design: FamilyDesign) -> float:
    n, p, q = design.samples, design.predictors, design.responses
    return (
        68 * n * p + 30 * n * q + 8 * (n + q) * design.hidden_factors + BYTES_PER_NAME * (n + p + q)
    )


def write_study(output_directory: Path, design: FamilyDesign, seed: int) -> str:
    """Besides the usual files, `truth_linkage.tsv` gives the unobserved loci."""
    rng = np.random.default_rng(seed)
    n_associated = design.hotspot_responses + design.cis_responses
    if n_associated + design.linked_responses > design.responses:
        raise InputError(
            f"{design.responses} responses are too few: lower hotspot_responses, cis_responses and "
            "linked_responses with --set."
        )
    n_families = -(-design.samples // design.sibship_size)
    family = np.sort(np.arange(design.samples) % n_families)
    markers = _draw_features(rng, "snp", design.predictors, design.chromosomes)
    genes = _draw_features(rng, "gene", design.responses, design.chromosomes)
    genes = genes.select_features(rng.permutation(design.responses))
    frequency = rng.uniform(0.2, 0.5, design.predictors)
    alleles = rng.random((design.predictors, 4 * n_families)) < frequency[:, None]
    haplotype_index = _draw_inheritance(rng, markers, family)
    X = np.take_along_axis(alleles[None], haplotype_index, axis=2).sum(axis=0, dtype=float)

    is_cis = np.arange(n_associated) >= design.hotspot_responses
    coordinates = [features.chrom.astype(int) * 1e3 + features.cm for features in (genes, markers)]
    nearest = abs(coordinates[0][:n_associated, None] - coordinates[1]).argmin(axis=1)
    snp = np.where(is_cis, nearest, round(HOTSPOT_RELATIVE_POSITION * design.predictors) - 1)
    sign = np.where(
        rng.random(n_associated) < np.where(is_cis, 0.5, POSITIVE_EFFECT_FRACTION), 1, -1
    )
    linked = n_associated + np.arange(design.linked_responses)
    variance_fraction = np.zeros(design.responses)
    variance_fraction[:n_associated] = np.where(is_cis, design.cis_share, design.hotspot_share)
    variance_fraction[linked] = design.linked_share
    effect = sign * np.sqrt(
        variance_fraction[:n_associated] / (2 * frequency[snp] * (1 - frequency[snp]))
    )

    correlation = rng.uniform(0.1, 0.4, design.responses)
    correlation[linked] = LINKED_FAMILY_VARIANCE_FRACTION / (1 - design.linked_share)
    Y = np.sqrt(1 - variance_fraction)[:, None] * _draw_sib_correlated(rng, correlation, family)
    Y[:n_associated] += effect[:, None] * (X[snp] - 2 * frequency[snp, None])
    locus = rng.integers(design.predictors, size=design.linked_responses)
    for trait, marker in zip(linked, locus, strict=True):
        haplotype_effects = rng.normal(0, np.sqrt(design.linked_share / 2), 4 * n_families)
        Y[trait] += haplotype_effects[haplotype_index[:, marker]].sum(axis=0)
    if design.hidden_factors:
        factors = _draw_sib_correlated(
            rng, np.full(design.hidden_factors, design.factor_sib_correlation), family
        )
        loading_sd = np.sqrt(
            design.factor_share / (1 - design.factor_share) / design.hidden_factors
        )
        Y += rng.normal(0, loading_sd, (design.responses, design.hidden_factors)) @ factors

    sibs, parents = _write_pedigree(output_directory, family)
    parent_X = alleles.reshape(design.predictors, -1, 2).sum(axis=2).astype(float)
    parent_X[:, : 2 * design.untyped_families] = np.nan
    genotypes = np.hstack([X, parent_X])
    genotypes[rng.random(genotypes.shape) < design.missing_genotypes] = np.nan
    write_matrix(output_directory / "genotypes.tsv", np.r_[sibs, parents], markers.names, genotypes)
    order = np.argsort(genes.names)
    write_matrix(output_directory / "expression.tsv", sibs, genes.names[order], Y[order])
    write_map(output_directory / "markers.tsv", markers)
    write_map(output_directory / "genes.tsv", genes.select_features(order))
    truth = {"response": genes.names[:n_associated], "predictor": markers.names[snp]}
    write_table(
        output_directory / "truth.tsv", truth | {"effect": effect, "is_cis": pl.Series(is_cis)}
    )
    write_table(
        output_directory / "truth_linkage.tsv",
        {"response": genes.names[linked], "predictor": markers.names[locus]},
    )
    data = {
        "predictors": "genotypes.tsv",
        "responses": "expression.tsv",
        "pedigree": "pedigree.tsv",
        "predictor_map": "markers.tsv",
        "response_map": "genes.tsv",
    }
    spec = {"model": "family", "data": data, "output": "results"}
    write_config(output_directory, spec, f"Simulated with seed {seed}: {design.summary}.")
    return (
        f"{design.samples} sibs in {n_families} families, {design.predictors} predictors, "
        f"{design.responses} responses"
    )
