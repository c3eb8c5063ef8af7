"""Reproduce Figure 2 and Tables 1 and 2 of Lewin et al. (2016) with the `paper` preset."""

import sys
from functools import reduce
from pathlib import Path
from typing import Any

import click
import numpy as np
import polars as pl
from matplotlib.figure import Figure

from hess.core.arrays import FloatArray
from hess.report.plots.style import PALETTE
from hess.simulate.effects import Truth
from hess.study.study import Study
from hess.study.subset import take_conditions
from hess.summaries.manova import run_manova
from scripts.validation.reporting import print_header, print_row, report_check
from scripts.validation.scoring import (
    Ranking,
    ValidationContext,
    add_context_options,
    get_pair_names,
)

METHODS = ("MT-HESS", "iST-HESS", "MANOVA")
COLUMNS = ("false", "cis isolated", "cis other", "trans", "size of 10", "of 20", "of 30")
PUBLISHED = [
    (11.8, 5.0, 5.0, 91.8, 5.8, 17.3, 24.3),
    (7.7, 5.0, 5.0, 56.8, 1.4, 10.7, 16.3),
    (1.0, 4.4, 0.6, 0.0, 0.0, 0.0, 0.0),
]
PANELS = ("balanced", "balanced-shared", "unbalanced", "unbalanced-shared")
FALSE_PAIR_COUNTS = np.arange(201)


def rank_by_each_method(context: ValidationContext, study: Study, truth: Truth) -> list[Ranking]:
    """Return one ranking for each of METHODS."""

    def rank_by_mppi(subset: Study) -> Ranking:
        return Ranking.from_mppi(context.fit_study(subset, preset="paper"), study, truth)

    def intersect_rankings(first: Ranking, second: Ranking) -> Ranking:
        pairs, i, j = np.intersect1d(first.pairs, second.pairs, return_indices=True)
        return Ranking(pairs, np.minimum(first.score[i], second.score[j]), first.true_pairs)

    single_condition_rankings = (
        rank_by_mppi(take_conditions(study, np.array([c]))) for c in range(len(study.conditions))
    )
    tests = run_manova(study, all_pairs=True).table.filter(pl.col("p_value") <= 0.05)
    tested = (tests["response"] + " " + tests["predictor"]).to_numpy().astype(str)
    return [
        rank_by_mppi(study),
        reduce(intersect_rankings, single_condition_rankings),
        Ranking(tested, -tests["p_value"].to_numpy(), get_pair_names(study, truth)),
    ]


def count_calls_by_type(ranking: Ranking, truth: Truth) -> list[float]:
    """Return the values of COLUMNS for one replicate."""
    called = ranking.pairs[ranking.at_true_fdr]
    is_detected = np.isin(ranking.true_pairs, called)
    has_trans = np.isin(truth.response, truth.response[~truth.is_cis])
    type_masks = (truth.is_cis & ~has_trans, truth.is_cis & has_trans, ~truth.is_cis)
    size = np.bincount(truth.predictor)[truth.predictor]
    return [
        len(called) - is_detected.sum(),
        *(is_detected[mask].sum() for mask in type_masks),
        *(is_detected[size == true_size].mean() * true_size for true_size in (10, 20, 30)),
    ]


def reproduce_tables(context: ValidationContext) -> bool:
    studies = (context.simulate_study("cis", replicate) for replicate in range(context.replicates))
    means = np.mean(
        [
            [count_calls_by_type(r, truth) for r in rank_by_each_method(context, study, truth)]
            for study, truth in studies
        ],
        0,
    )
    print_header("method (published)", *COLUMNS)
    for method, values, published in zip(METHODS, means, PUBLISHED, strict=True):
        print_row(method, *(f"{a:.1f} ({b:.1f})" for a, b in zip(values, published, strict=True)))
    trans = means[:, COLUMNS.index("trans")]
    return all(
        [
            report_check(trans[0] >= 91.8, "MT-HESS finds at least the published 91.8 trans pairs"),
            report_check(trans[0] > trans[1] > trans[2], "MT-HESS > iST-HESS > MANOVA"),
        ]
    )


def compute_sensitivity(ranking: Ranking) -> FloatArray:
    """Return the fraction of true pairs detected at each of FALSE_PAIR_COUNTS."""
    _, true_counts, false_counts = ranking.curve
    detected_counts = np.append(0, true_counts)[
        np.searchsorted(false_counts, FALSE_PAIR_COUNTS, side="right")
    ]
    return detected_counts / len(ranking.true_pairs)


def reproduce_roc_figure(context: ValidationContext, path: Path) -> bool:
    figure, is_best_by_panel = Figure(figsize=(8, 6), layout="constrained"), []
    print_header("mean sensitivity up to 200 false pairs", *METHODS)
    for design, axes in zip(
        PANELS, figure.subplots(2, 2, sharex=True, sharey=True).flat, strict=True
    ):
        studies = (
            context.simulate_study(design, replicate) for replicate in range(context.replicates)
        )
        curves = np.array(
            [
                [compute_sensitivity(r) for r in rank_by_each_method(context, *simulated)]
                for simulated in studies
            ]
        )
        for method, method_curves, colour in zip(
            METHODS, curves.swapaxes(0, 1), PALETTE, strict=False
        ):
            axes.plot(FALSE_PAIR_COUNTS, method_curves.mean(axis=0), color=colour, label=method)
            axes.fill_between(
                FALSE_PAIR_COUNTS,
                method_curves.min(0),
                method_curves.max(0),
                color=colour,
                alpha=0.15,
                lw=0,
            )
        axes.set(title=design.replace("-shared", ", shared noise"), xlim=(0, 200), ylim=(0, 1))
        areas = curves.mean(axis=(0, 2))
        print_row(design, *(f"{area:.2f}" for area in areas))
        is_best_by_panel.append(areas[0] > areas[1:].max())
    axes.legend(frameon=False)
    figure.supxlabel("False pairs called")
    figure.supylabel("Share of the 120 true pairs found")
    figure.savefig(path, dpi=110)
    return report_check(
        all(is_best_by_panel), f"MT-HESS has the highest curve in every panel of {path}"
    )


@click.command(help=f"{__doc__} Without names, both parts are run.")
@click.argument("names", nargs=-1, type=click.Choice(["tables", "figure"]))
@click.option("--figure", "path", default="roc.png", show_default=True, type=Path)
@add_context_options
def main(names: tuple[str, ...], path: Path, **settings: Any) -> None:
    context = ValidationContext(**settings)
    parts = {
        "tables": lambda: reproduce_tables(context),
        "figure": lambda: reproduce_roc_figure(context, path),
    }
    results = [parts[name]() for name in names or parts]
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
