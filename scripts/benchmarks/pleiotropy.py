"""Time the pleiotropy model beside the authors' R package, and at their application's size."""

import sys
import tempfile
import time
from pathlib import Path

import click
import numpy as np
from threadpoolctl import threadpool_limits

from hess.core.arrays import FloatArray
from hess.pleiotropy.fit import PleiotropyFit
from hess.pleiotropy.reference import compute_objective
from hess.pleiotropy.results.estimates import Results
from hess.pleiotropy.studies import Studies
from hess.pleiotropy.tuning import draw_folds
from hess.simulate.pleiotropy import DESIGNS, draw_studies
from hess.spec.pleiotropy import AnalysisSettings
from hess.store.run import Run
from scripts.benchmarks.measurement import HESS_COMMAND, measure_command

ALPHA, FOLD_COUNT, TIMING_REPEATS = 0.5, 10, 5
MIN_SPEEDUP = {"sim2": 50, "sim4": 100}
OBJECTIVE_TOLERANCE = 1e-12
REFIT_COUNT, MAX_SECONDS = 1000, 120
PEER_SCRIPT = """
arguments <- commandArgs(TRUE)
.libPaths(c(arguments[1], .libPaths()))
suppressMessages(library(SGMT))
setwd(arguments[2])
studies <- lapply(0:1, function(k) as.matrix(read.table(paste0("study", k))))
read_vector <- function(name) scan(name, quiet = TRUE)
inputs <- list(
  lapply(studies, function(s) s[, -(1:2)]), lapply(studies, function(s) s[, 1, drop = FALSE]),
  foldid = lapply(studies, function(s) s[, 2]), groups = read_vector("groups"), intercept = FALSE,
  alpha = as.numeric(arguments[3]), ind_weights = read_vector("v"), grp_weights = read_vector("w")
)
timing <- system.time(fit <- do.call(cv_multi, inputs))
write_vector <- function(values, name) writeLines(sprintf("%.17g", values), name)
write_vector(timing[["user.self"]] + timing[["sys.self"]], "seconds")
write_vector(fit$lambda, "lambdas")
write_vector(fit$multi.fit$beta, "coefficients")
write_vector(fit$cvm, "deviance")
"""


def cross_validate(studies: Studies, weights: str, lambdas: object, seed: int) -> PleiotropyFit:
    """Cross-validate and fit every lambda, with the weights held fixed as in the R package."""
    settings = {
        "penalty": {"alpha": ALPHA, "lambda": lambdas, "weights": weights, "intercept": False},
        "cross_validation": {"folds": FOLD_COUNT, "refit_weights": False},
    }
    fit = PleiotropyFit(studies, AnalysisSettings.model_validate(settings), seed)
    while fit.fitted is None:
        fit.run_step()
    return fit


def run_peer(library: Path, fit: PleiotropyFit, directory: Path) -> dict[str, FloatArray]:
    """The package gets our folds and weights, and chooses the lambdas."""
    design, studies = fit.design, fit.studies
    folds = 1 + draw_folds(design, FOLD_COUNT, 1, fit.seed)[0]
    for k, (cohort, sample_slice) in enumerate(
        zip(studies.cohorts, design.sample_slices, strict=True)
    ):
        np.savetxt(
            directory / f"study{k}", np.vstack([cohort.is_case, folds[sample_slice], cohort.X]).T
        )
    np.savetxt(directory / "groups", 1 + np.unique(studies.groups, return_inverse=True)[1], "%d")
    np.savetxt(directory / "v", fit.weights.columns)
    np.savetxt(directory / "w", fit.weights.groups[1:])
    (directory / "fit.R").write_text(PEER_SCRIPT)
    measure_command("Rscript", directory / "fit.R", library.absolute(), directory, ALPHA)
    names = ("seconds", "lambdas", "coefficients", "deviance")
    return {name: np.loadtxt(directory / name) for name in names}


def compare_with_peer(name: str, library: Path, weights: str, seed: int, directory: Path) -> bool:
    studies, truth = draw_studies(DESIGNS[name], seed)
    peer = run_peer(library, cross_validate(studies, weights, 1.0, seed), directory)
    lambdas, timings = peer["lambdas"], []
    for _ in range(TIMING_REPEATS):
        start_time = time.process_time()
        fit = cross_validate(studies, weights, lambdas.tolist(), seed)
        timings.append(time.process_time() - start_time)
    results, seconds = fit.build_results(), np.median(timings)
    peer_path = peer["coefficients"].reshape(len(lambdas), *truth.shape)
    hess_path, path = np.zeros(peer_path.shape), results.estimate.path
    hess_path[:, :, path.predictors] = path.coefficients
    v, w = fit.weights.columns, fit.weights.groups[1:]
    excess = max(
        compute_objective(studies, hess_coefficients, ALPHA, lambda_, v, w)
        - compute_objective(studies, peer_coefficients, ALPHA, lambda_, v, w)
        for hess_coefficients, peer_coefficients, lambda_ in zip(
            hess_path, peer_path, lambdas, strict=True
        )
    )
    speedup, best_index = peer["seconds"] / seconds, results.curves[0].deviance.argmin()
    print(
        f"{name}: {seconds:.3f} s CPU against {peer['seconds']:.1f}, {speedup:.0f} times as fast "
        f"(required: {MIN_SPEEDUP[name]}). Our objective is at most {excess:.1g} above theirs. "
        f"The minimum deviance is at lambda {best_index + 1}, "
        f"against {peer['deviance'].argmin() + 1}."
    )
    return bool(speedup >= MIN_SPEEDUP[name] and excess <= OBJECTIVE_TOLERANCE)


def benchmark_application(threads: int, seed: int, directory: Path) -> bool:
    """Time whole commands. The paper's rule, `minimum`, gives denser refits than the default."""
    study = directory / "application"
    measure_command(
        *HESS_COMMAND,
        "simulate",
        study,
        "--model=pleiotropy",
        "--design=application",
        "--seed",
        seed,
    )
    command = [*HESS_COMMAND, "run", study / "config.yaml", "--threads", threads, "--overwrite"]
    usage = measure_command(
        *command, "--set=cross_validation.rule=minimum", "--set=bootstrap.resamples=0"
    )
    print(f"application, cross-validation over ten alphas: {usage}")
    estimate = Run(study / "results").read_results(Results).estimate
    penalty = [f"--set=penalty.alpha={estimate.alpha}", f"--set=penalty.lambda={estimate.lambda_}"]
    usage = measure_command(*command, *penalty, f"--set=bootstrap.resamples={REFIT_COUNT}")
    print(
        f"application, {REFIT_COUNT:,} refits: {usage} (required: {MAX_SECONDS} s wall on 2 cores)"
    )
    return usage.wall_seconds <= MAX_SECONDS


@click.command(help=__doc__)
@click.argument("workloads", nargs=-1, type=click.Choice([*MIN_SPEEDUP, "application"]))
@click.option(
    "--sgmt",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The R library that holds SGMT; sim2 and sim4 need it.",
)
@click.option("--weights", type=click.Choice(["adaptive", "default"]), default="adaptive")
@click.option("--seed", default=1, show_default=True)
@click.option("--threads", default=2, show_default=True, help="For the application.")
def main(
    workloads: tuple[str, ...], sgmt: Path | None, weights: str, seed: int, threads: int
) -> None:
    check_results = []
    with tempfile.TemporaryDirectory() as directory:
        for name in workloads or [*(MIN_SPEEDUP if sgmt else []), "application"]:
            if name == "application":
                check_results.append(benchmark_application(threads, seed, Path(directory)))
            elif sgmt:
                check_results.append(compare_with_peer(name, sgmt, weights, seed, Path(directory)))
            else:
                raise click.UsageError(f"{name} needs --sgmt.")
    print("PASS" if all(check_results) else "FAIL")
    sys.exit(not all(check_results))


if __name__ == "__main__":
    with threadpool_limits(1, "blas"):
        main()
