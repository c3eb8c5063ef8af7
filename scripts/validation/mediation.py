"""Validate position intervals and `hess mediate` on simulated hotspots.

python -m scripts.validation.mediation [--replicates N] [--fit]
"""

from dataclasses import dataclass, replace

import click
import numpy as np
import polars as pl

from hess.core.features import Features
from hess.hotspot.drivers.intervals import IntervalEstimator, PositionInterval
from hess.hotspot.drivers.mediation import GOOD_PROBABILITY, MediatorRanker
from hess.hotspot.drivers.scores import HotspotScorer
from hess.hotspot.model import sample_posterior
from hess.hotspot.preprocessing import build_problem, prepare_design
from hess.hotspot.results.signal_analysis import analyze_samples
from hess.simulate.genotypes import build_genotype_study
from hess.simulate.haplotypes import draw_sequenced_cohort
from hess.simulate.writers import generate_names
from hess.spec.hotspot import Prior, TemperedSampler
from hess.study.covariates import make_empty_covariates
from hess.study.processing_log import ProcessingLog
from hess.study.study import Study
from hess.summaries.clumps import standardize_rows
from scripts.validation.reporting import print_header, print_row, report_check

SAMPLE_COUNT, MARKER_COUNT, UNLINKED_COUNT = 300, 100, 500
NEIGHBOR_COUNT, TARGET_COUNT, OTHER_COUNT = 20, 50, 130
CIS_R2, RELIABILITY = 0.3, 0.8
MEDIATOR = "gene0"
TARGETS = 1 + NEIGHBOR_COUNT + np.arange(TARGET_COUNT)
SHORT_FIT = TemperedSampler(sweeps=150, burn_in=50, chains=2)


@dataclass(frozen=True)
class Setting:
    is_cross: bool = False  # an F2 with markers 1 cM apart, instead of a sequenced cohort
    is_typed: bool = True  # the causal variant is among the predictors
    factor_count: int = 0  # hidden factors that load on every gene
    target_neighbor_count: int = 0  # neighbours that are also targets


SETTINGS = {
    "cohort": Setting(),
    "cohort, 5 hidden factors": Setting(factor_count=5),
    "cohort, untyped variant": Setting(is_typed=False),
    "cohort, 3 neighbours are targets": Setting(target_neighbor_count=3),
    "cross": Setting(is_cross=True),
    "cross, untyped variant, 5 hidden factors": Setting(True, False, 5),
}


def draw_genotypes(rng: np.random.Generator, setting: Setting) -> tuple[np.ndarray, np.ndarray]:
    """Return the genotypes and the positions of one chromosome."""
    if not setting.is_cross:
        cohort = draw_sequenced_cohort(rng, SAMPLE_COUNT, MARKER_COUNT, MARKER_COUNT)
        return cohort.X, cohort.predictors.pos + 50e6
    crossovers = rng.random((MARKER_COUNT, 2, SAMPLE_COUNT)) < 0.01
    crossovers[0] = rng.random((2, SAMPLE_COUNT)) < 0.5
    X = np.logical_xor.accumulate(crossovers).sum(axis=1).astype(float)
    return X, 2e6 * (1 + np.arange(MARKER_COUNT))


def simulate_hotspot(seed: int, setting: Setting, is_mediated: bool) -> tuple[Study, float]:
    """Return a study with one hotspot, and its position. Half of the neighbours share its variant.

    An unmediated hotspot acts directly, or for odd seeds through a gene that was not measured.
    """
    rng = np.random.default_rng(seed)
    X, pos = draw_genotypes(rng, setting)
    genotypes = standardize_rows(X) * np.sqrt(SAMPLE_COUNT)
    is_common = abs(X.mean(axis=1) - 1) < 0.8
    causal = rng.choice(10 + np.flatnonzero(is_common[10:-10]))

    def add_noise(values: np.ndarray, r2: np.ndarray | float) -> np.ndarray:
        return np.sqrt(r2) * values + np.sqrt(1 - r2) * rng.normal(size=np.shape(r2 * values))

    def draw_signs(count: int) -> np.ndarray:
        return rng.choice([-1, 1], (count, 1))

    expression = add_noise(genotypes[causal], CIS_R2)
    target_r2 = rng.uniform(0.15, 0.5, (TARGET_COUNT, 1))
    if is_mediated or seed % 2:
        targets = add_noise(expression, target_r2)
    else:
        targets = add_noise(genotypes[causal], target_r2 * CIS_R2)
    mediator = add_noise(
        expression if is_mediated else add_noise(genotypes[causal], CIS_R2), RELIABILITY
    )
    variants = causal + rng.integers(-9, 10, NEIGHBOR_COUNT) * (np.arange(NEIGHBOR_COUNT) % 2)
    neighbors = add_noise(genotypes[variants], rng.uniform(0.05, 0.5, (NEIGHBOR_COUNT, 1)))
    neighbors[: setting.target_neighbor_count] += (
        draw_signs(setting.target_neighbor_count) * 0.6 * expression
    )
    Y = np.vstack([mediator, neighbors, targets, rng.normal(size=(OTHER_COUNT, SAMPLE_COUNT))])
    Y *= draw_signs(len(Y))
    loadings = rng.normal(0, 0.3, (len(Y), setting.factor_count))
    Y += loadings @ rng.normal(size=(setting.factor_count, SAMPLE_COUNT))

    is_near = np.arange(len(Y)) <= NEIGHBOR_COUNT
    responses = Features.from_names(
        [f"gene{index}" for index in range(len(Y))],
        chrom=np.where(is_near, "1", "2"),
        pos=pos[causal] + rng.uniform(-5e5, 5e5, len(Y)),
    )
    X = np.vstack([X, rng.binomial(2, 0.3, (UNLINKED_COUNT, SAMPLE_COUNT))])
    typed = (np.arange(len(X)) != causal) | setting.is_typed
    predictors = Features.from_names(
        generate_names("snp", len(X)),
        chrom=np.append([1] * MARKER_COUNT, 3 + np.arange(UNLINKED_COUNT) // 50),
        pos=np.append(pos, 2e6 * (1 + np.arange(UNLINKED_COUNT) % 50)),
    )
    study = build_genotype_study(
        generate_names("sample", SAMPLE_COUNT),
        predictors.select_features(typed),
        X[typed],
        ProcessingLog(),
    )
    return replace(
        study,
        responses=responses,
        conditions=np.array(["tissue"]),
        Y=Y[:, None],
        condition_covariates=[make_empty_covariates(SAMPLE_COUNT)],
    ), pos[causal]


def analyze_without_fit(study: Study) -> tuple[PositionInterval, pl.DataFrame]:
    """Prepare the data as a run does; take the true targets, and their best predictor as lead."""
    study, design = prepare_design(study, Prior(drop_outliers=False))
    correlations = standardize_rows(study.X) @ standardize_rows(study.Y[TARGETS, 0]).T
    lead, scorer = (correlations**2).sum(axis=1).argmax(), HotspotScorer(study, design)
    interval = IntervalEstimator(scorer).estimate_interval(lead, TARGETS)
    return interval, MediatorRanker(scorer, 1e6).rank_candidates(interval, TARGETS)


def analyze_with_fit(study: Study) -> tuple[PositionInterval, pl.DataFrame] | None:
    """Return the results of the largest hotspot, or None if the fit calls none."""
    problem = build_problem(study, Prior())
    analysis = analyze_samples(problem, sample_posterior(problem, SHORT_FIT))
    if not len(hotspots := analysis.loci.ranked_hotspots):
        return None
    name = analysis.study.predictors.names[analysis.loci.leads[hotspots[0]]]
    return analysis.intervals[hotspots[0]], analysis.mediation.filter(locus=name)


def evaluate_setting(setting: Setting, seeds: range, with_fit: bool) -> list[float]:
    """Return the percentages of the table in `main`. A missed hotspot counts as a failure."""
    outcomes = np.zeros((2, len(seeds), 3))
    for is_mediated in (0, 1):
        for index, seed in enumerate(seeds):
            study, position = simulate_hotspot(seed, setting, bool(is_mediated))
            if result := (analyze_with_fit if with_fit else analyze_without_fit)(study):
                interval, table = result
                outcomes[is_mediated, index] = (
                    table["mediator"].first() == MEDIATOR,
                    (table["probability"] >= GOOD_PROBABILITY).any(),
                    interval.low <= position <= interval.high,
                )
    is_first, is_good, is_covered = 100 * outcomes.transpose(2, 0, 1)
    both = is_first[1] * is_good[1] / 100
    return [is_first[1].mean(), both.mean(), is_good[0].mean(), is_covered.mean()]


@click.command(help=__doc__)
@click.option("--replicates", default=40, help="Of each kind of hotspot, in each setting.")
@click.option("--seed", default=2000, help="Of the first replicate.")
@click.option("--fit", is_flag=True, help="Take the leads and targets from short fits.")
def main(replicates: int, seed: int, fit: bool) -> None:
    seeds = range(seed, seed + replicates)
    print_header("setting", "first, %", "first and good, %", "false good, %", "coverage, %")
    rows = []
    for name, setting in SETTINGS.items():
        rows.append(evaluate_setting(setting, seeds, fit))
        print_row(name, *rows[-1])
    first, _, false_good, coverage = np.mean(rows, axis=0)
    checks = [
        report_check(first >= 80, f"the mediator ranks first in {first:.1f}%"),
        report_check(false_good <= 10, f"{false_good:.1f}% of unmediated hotspots get a candidate"),
        report_check(coverage >= 90, f"intervals cover {coverage:.1f}%"),
    ]
    raise SystemExit(not all(checks))


if __name__ == "__main__":
    main()
