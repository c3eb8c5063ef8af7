"""Case-control studies that share risk variants: the designs of Sutton et al. (2022)."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field, FiniteFloat, NonNegativeInt, PositiveInt

from hess.core.arrays import FloatArray
from hess.core.errors import InputError
from hess.core.features import Features
from hess.pleiotropy.studies import Cohort, Studies
from hess.simulate.genotypes import draw_outbred_cohort
from hess.simulate.writers import (
    BYTES_PER_NAME,
    generate_names,
    write_config,
    write_genotypes,
    write_table,
)
from hess.study.covariates import make_empty_covariates
from hess.study.processing_log import ProcessingLog

ALLELE_FREQUENCIES = (0.1, 0.5)


@dataclass(frozen=True)
class Scenario:
    summary: str
    samples: Annotated[int, Field(ge=20)]  # in each study
    predictors: PositiveInt
    groups: PositiveInt  # consecutive, of nearly equal size
    active_groups: NonNegativeInt  # the first ones
    active_per_group: NonNegativeInt
    effect: FiniteFloat = 0.8  # log odds ratio
    studies: PositiveInt = 2
    genotypes: bool = False  # allele counts in LD, instead of independent standard normals


def _build_paper_scenario(number: int) -> Scenario:
    multiplier = 2 ** (number - 1)
    return Scenario(
        f"the paper's scenario {number}",
        50 * multiplier,
        80 * multiplier,
        4 * multiplier,
        multiplier,
        2 * multiplier,
    )


DESIGNS = {
    "demo": Scenario("two small studies of genotypes", 600, 200, 20, 3, 2, 0.6, genotypes=True),
    **{f"sim{number}": _build_paper_scenario(number) for number in (1, 2, 3, 4)},
    "three_studies": replace(
        _build_paper_scenario(2), summary="scenario 2 with a third study", studies=3
    ),
    "null": replace(
        _build_paper_scenario(2), summary="scenario 2 with no effects", active_groups=0
    ),
    "application": Scenario(
        "the size of the paper's cancer studies", 2300, 3766, 331, 8, 1, 0.3, genotypes=True
    ),
}


def draw_studies(design: Scenario, seed: int) -> tuple[Studies, FloatArray]:
    """Draw the studies and their true coefficients, (studies, predictors).

    In every second active group, the effect has the opposite sign in every second study.
    """
    n, p = design.samples, design.predictors
    if not design.active_groups <= design.groups <= p:
        raise InputError("Cannot simulate: it needs active_groups <= groups <= predictors.")
    rng = np.random.default_rng(seed)
    group = np.arange(p) * design.groups // p
    rank = np.arange(p) - np.searchsorted(group, group)
    active = (group < design.active_groups) & (rank < design.active_per_group)
    signs = (-1) ** (np.arange(design.studies)[:, None] * group)
    truth = np.where(active, design.effect * signs, 0)
    if design.genotypes:
        genotypes = draw_outbred_cohort(rng, n * design.studies, p, ALLELE_FREQUENCIES)
        predictors, X = genotypes.predictors, genotypes.X
    else:
        predictors = Features.from_names(generate_names("snp", p))
        X = rng.standard_normal((p, n * design.studies)).round(5)
    cohorts = []
    for k, name in enumerate(generate_names("study", design.studies)):
        x = X[:, k * n : (k + 1) * n]
        eta = truth[k] @ x
        is_case = rng.logistic(size=n) < eta - design.genotypes * eta.mean()
        cohorts.append(
            Cohort(str(name), generate_names(f"{name}_", n), x, is_case, make_empty_covariates(n))
        )
    groups = generate_names("gene", design.groups)[group]
    return Studies(predictors, groups, {}, cohorts, ProcessingLog()), truth


def estimate_memory(design: Scenario) -> float:
    n, p = design.samples, design.predictors
    return (8 * design.studies + 4) * n * p + BYTES_PER_NAME * (design.studies * n + p)


def write_study(output_directory: Path, design: Scenario, seed: int) -> str:
    studies, truth = draw_studies(design, seed)
    names, files = studies.predictors.names, {}
    for cohort in studies.cohorts:
        study_directory = output_directory / cohort.name
        study_directory.mkdir(exist_ok=True)
        keys = write_genotypes(study_directory, cohort.samples, studies.predictors, cohort.X)
        outcome = {"sample": cohort.samples, "case": cohort.is_case.astype(int)}
        write_table(study_directory / "outcome.tsv", outcome)
        keys = {key: f"{cohort.name}/{file}" for key, file in keys.items()}
        files[cohort.name] = {
            "predictors": keys.pop("predictors"),
            "outcome": f"{cohort.name}/outcome.tsv",
        }
    write_table(output_directory / "groups.tsv", {"id": names, "group": studies.groups})
    predictor, study = np.nonzero(truth.T)
    columns = {
        "predictor": names[predictor],
        "group": studies.groups[predictor],
        "study": np.array(list(files))[study],
        "coefficient": truth[study, predictor],
    }
    write_table(output_directory / "truth.tsv", columns)
    data = {"studies": files, "groups": "groups.tsv", **keys}
    spec = {"model": "pleiotropy", "data": data, "output": "results"}
    write_config(output_directory, spec, f"Simulated with seed {seed}: {design.summary}.")
    return (
        f"{design.studies} studies of {design.samples:,} people, "
        f"{design.predictors:,} predictors in {design.groups:,} groups"
    )
