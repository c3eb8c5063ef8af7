"""The pleiotropy model's implementation of `hess.core.protocols.Model`."""

from typing import Any

from hess.pleiotropy import validation
from hess.pleiotropy.fit import PleiotropyFit
from hess.pleiotropy.preprocessing import assemble_studies
from hess.pleiotropy.studies import Studies
from hess.runtime.resources import INTERPRETER_BYTES
from hess.spec.pleiotropy import PleiotropySpec
from hess.store.run import Run

BYTES_PER_GENOTYPE = 10  # the input, the design matrix and its packed copy
SOLVER_ARRAYS = 20  # of coefficients, at most, in each thread


def prepare_data(spec: PleiotropySpec, threads: int = 1) -> Studies:
    studies = assemble_studies(spec.data)
    validation.check_covariate_separation(studies, spec.penalty.intercept)
    if spec.penalty.lambda_ == "auto" and not spec.penalty.scale:
        validation.check_predictor_ranges(studies)
    validation.log_separating_predictors(studies)
    return studies


def load_data(run: Run) -> Studies:
    return run.read("data", Studies)


def estimate_memory(data: Studies, spec: PleiotropySpec, threads: int) -> int:
    p, n = len(data.predictors), sum(len(cohort.samples) for cohort in data.cohorts)
    settings, coefs = spec.cross_validation, p * len(data.cohorts)
    folds = settings.folds * settings.repeats
    paths = (3 + threads) * settings.grid_size * (coefs + n)
    fixed = int(INTERPRETER_BYTES) + BYTES_PER_GENOTYPE * p * n
    return fixed + 8 * (folds * (4 * coefs + n) + paths + threads * SOLVER_ARRAYS * coefs)


def start_fit(
    data: Studies, spec: PleiotropySpec, threads: int, state: dict[str, Any] | None
) -> PleiotropyFit:
    return PleiotropyFit(data, spec, spec.sampler.seed, threads, state)
