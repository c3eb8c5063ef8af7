"""Count how often the pleiotropy model selects anything from pure noise."""

import sys
from dataclasses import replace

import click
from threadpoolctl import threadpool_limits

from hess.pleiotropy.fit import fit_studies
from hess.simulate.pleiotropy import DESIGNS, draw_studies
from hess.spec.pleiotropy import AnalysisSettings

MAX_SELECTION_RATE = 0.05
NULL = DESIGNS["null"]
GENOTYPES = replace(NULL, samples=200, predictors=100, groups=10, genotypes=True)
CASES = {  # the design, and the settings
    "default": (NULL, {}),
    "genotypes": (GENOTYPES, {}),
    "one_study": (replace(GENOTYPES, studies=1), {}),
    "one_group": (replace(GENOTYPES, predictors=30, groups=1), {}),
    "pathways": (replace(GENOTYPES, samples=100, predictors=300, groups=3), {}),
    "adaptive": (NULL, {"penalty": {"weights": "adaptive"}}),
}


@click.command(help=__doc__)
@click.argument("cases", nargs=-1, type=click.Choice(list(CASES)))
@click.option("--replicates", default=100, show_default=True, type=click.IntRange(min=1))
@click.option("--seed", default=1, show_default=True, help="Of the first replicate.")
@click.option("--threads", default=1, show_default=True)
def main(cases: tuple[str, ...], replicates: int, seed: int, threads: int) -> None:
    print(f"| case | studies | with a non-empty fit | with a selection | verdict |\n{'|---' * 5}|")
    failures = 0
    for case in cases or CASES:
        design, settings = CASES[case]
        non_empty_count = selection_count = 0
        for replicate_seed in range(seed, seed + replicates):
            studies, _ = draw_studies(design, replicate_seed)
            results = fit_studies(
                studies, AnalysisSettings.model_validate(settings), replicate_seed, threads
            )
            non_empty_count += results.estimate.coefficients.any()
            selection_count += results.selection.selected.any()
        failed = selection_count > MAX_SELECTION_RATE * replicates
        failures += failed
        verdict = "FAIL" if failed else "pass"
        print(
            f"| {case} | {replicates} | {non_empty_count} | {selection_count} | {verdict} |",
            flush=True,
        )
    print(f"\nFAIL: {failures} cases select too often." if failures else "\nPASS")
    sys.exit(bool(failures))


if __name__ == "__main__":
    with threadpool_limits(1, "blas"):
        main()
