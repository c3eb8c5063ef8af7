"""Reproduce Tables 2 and 3 of Sutton et al. (2022), and run scenario 2 with three studies."""

import sys

import click
import numpy as np
from threadpoolctl import threadpool_limits

from hess.core.arrays import BoolArray, FloatArray
from hess.pleiotropy.fit import fit_studies
from hess.simulate.pleiotropy import DESIGNS, draw_studies
from hess.spec.pleiotropy import AnalysisSettings

ALPHAS = {"SMT": 1.0, "GMT": 0.0, "SGMT": "auto"}
METRICS = ("SNP MCC", "SNP TPR", "SNP TNR", "group MCC", "group TPR", "group TNR", "L1", "L2")
PUBLISHED = {
    ("sim1", "SMT"): (0.29, 0.22, 1.00, 0.41, 0.41, 1.00, 2.76, 1.20),
    ("sim1", "GMT"): (0.10, 0.36, 0.91, 0.35, 0.36, 0.99, 3.67, 1.52),
    ("sim1", "SGMT"): (0.47, 0.41, 1.00, 0.60, 0.63, 0.97, 3.66, 1.21),
    ("sim2", "SMT"): (0.55, 0.34, 1.00, 0.88, 0.84, 0.99, 9.62, 2.22),
    ("sim2", "GMT"): (0.34, 0.80, 0.83, 0.85, 0.80, 1.00, 13.60, 2.67),
    ("sim2", "SGMT"): (0.72, 0.56, 1.00, 0.95, 0.95, 0.99, 10.05, 2.09),
    ("sim3", "SMT"): (0.46, 0.24, 1.00, 0.91, 0.89, 0.99, 41.95, 4.95),
    ("sim3", "GMT"): (0.57, 0.98, 0.84, 0.99, 0.98, 1.00, 45.68, 5.01),
    ("sim3", "SGMT"): (0.73, 0.59, 1.00, 0.97, 0.99, 0.99, 39.63, 4.52),
    ("sim4", "SMT"): (0.21, 0.06, 1.00, 0.70, 0.61, 0.99, 193.14, 11.80),
    ("sim4", "GMT"): (0.86, 1.00, 0.94, 1.00, 1.00, 1.00, 174.58, 10.69),
    ("sim4", "SGMT"): (0.56, 0.38, 1.00, 0.99, 1.00, 1.00, 176.60, 10.85),
}
REPLICATES = {"sim1": 100, "sim2": 50, "sim3": 10, "sim4": 10, "three_studies": 20}
MCC_TOLERANCE = {"sim1": 0.15, "sim2": 0.08, "sim3": 0.08, "sim4": 0.08}
L2_TOLERANCE = 0.08


def compute_accuracy(selected: BoolArray, active: BoolArray) -> tuple[float, float, float]:
    """Matthews correlation (0 where undefined), and the true positive and negative rates."""
    mcc = np.corrcoef(selected, active)[0, 1] if 0 < selected.sum() < len(selected) else 0.0
    return mcc, selected[active].mean(), 1 - selected[~active].mean()


def score_replicate(design: str, method: str, seed: int, threads: int) -> FloatArray:
    studies, truth = draw_studies(DESIGNS[design], seed)
    published_settings = {
        "penalty": {"alpha": ALPHAS[method], "weights": "adaptive", "intercept": False},
        "cross_validation": {"refit_weights": False},
    }
    results = fit_studies(
        studies, AnalysisSettings.model_validate(published_settings), seed, threads
    )
    selection, error = results.selection, results.estimate.coefficients - truth
    active = truth.any(axis=0)
    return np.array(
        [
            *compute_accuracy(selection.selected, active),
            *compute_accuracy(
                selection.group_selected, np.isin(selection.groups, studies.groups[active])
            ),
            np.abs(error).sum(),
            np.linalg.norm(error),
        ]
    )


@click.command(help=__doc__)
@click.argument("designs", nargs=-1, type=click.Choice(list(REPLICATES)))
@click.option("--replicates", type=click.IntRange(min=1), help=f"[default: {REPLICATES}]")
@click.option("--seed", default=1, show_default=True, help="Of the first replicate.")
@click.option("--threads", default=1, show_default=True)
def main(designs: tuple[str, ...], replicates: int | None, seed: int, threads: int) -> None:
    print("Means over replicates, with the published value in brackets.\n")
    print(f"| design | method | {' | '.join(METRICS)} | verdict |\n{'|---' * 11}|")
    failures = 0
    for design in designs or REPLICATES:
        seeds = range(seed, seed + (replicates or REPLICATES[design]))
        for method in ALPHAS:
            means = np.mean(
                [
                    score_replicate(design, method, replicate_seed, threads)
                    for replicate_seed in seeds
                ],
                axis=0,
            )
            cells, verdict = [f"{mean:.2f}" for mean in means], "not published"
            if published := PUBLISHED.get((design, method)):
                cells = [f"{c} ({value:.2f})" for c, value in zip(cells, published, strict=True)]
                agrees = abs(means[0] - published[0]) <= MCC_TOLERANCE[design]
                agrees &= abs(means[-1] / published[-1] - 1) <= L2_TOLERANCE
                verdict = "pass" if agrees else "FAIL"
                failures += not agrees
            print(f"| {design} | {method} | {' | '.join(cells)} | {verdict} |", flush=True)
    print(f"\nFAIL: {failures} rows disagree." if failures else "\nPASS")
    sys.exit(bool(failures))


if __name__ == "__main__":
    with threadpool_limits(1, "blas"):
        main()
