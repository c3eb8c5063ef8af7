"""Write a run as the original program's output files."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from hess.classic.flags import ClassicFlags
from hess.classic.history import (
    HISTORY_OUTPUTS,
    TIME_OUTPUT,
    format_history_outputs,
    format_time_monitor,
    get_draw_sweep,
)
from hess.classic.lines import format_matrix_lines, format_mixed_lines, format_ragged_lines
from hess.classic.translate import ColumnNames
from hess.core.arrays import FloatArray, IntArray, split_blocks
from hess.hotspot.results.best_models import BestModels, iterate_best_models
from hess.hotspot.results.posterior import Posterior
from hess.readers.matrix import find_indices
from hess.store.run import Run

HESS_OUTPUTS = (
    *("Counts_Gamma_kj", "Av_Matrix_Omega_kj", "Av_Omega_k", "Av_Rho_j", "Tail_Prob_Rho_j"),
    *("History_g", "History_Omega_k", "History_Rho_j"),
)
RENORMALISED_OUTPUTS = (
    *("Matrix_Marg_Prob_Incl", "Best_Models_List", "Best_Models_Post_Prob"),
    "List_Models_Post_Prob",
)
ESS_OUTPUTS = ("marg_prob_incl", "best_visited_models")
UNLIMITED_MODEL_COUNT = 2**31
BLOCK_CELLS = 1_000_000

# (output name, next lines). Files reach gigabytes, so they are written in chunks.
OutputChunks = Iterator[tuple[str, pl.Series]]


def get_output_paths(flags: ClassicFlags) -> dict[str, Path]:
    """Return the path of each file that `flags.model` can write, by its original name."""
    if flags.model == "ESS":
        return {
            name: flags.get_output_path(f"{flags.nsweep}_sweeps_output_{name}.txt")
            for name in ESS_OUTPUTS + HISTORY_OUTPUTS * flags.history + (TIME_OUTPUT,) * flags.time
        }
    return {
        name: flags.get_output_path(f"{name}.txt") for name in HESS_OUTPUTS + RENORMALISED_OUTPUTS
    }


def write_outputs(
    run: Run,
    flags: ClassicFlags,
    columns: ColumnNames,
    timing: tuple[range, float] | None,
    staging_directory: Path,
) -> int:
    """Write the files and return their count. `timing` is the sweeps just run and their seconds."""
    paths, files = get_output_paths(flags), {}
    with ExitStack() as stack:
        for name, lines in _iterate_chunks(run, flags, columns, timing):
            if name not in files:
                files[name] = stack.enter_context((staging_directory / paths[name].name).open("wb"))
            files[name].write((lines.str.join("\n").item() + "\n").encode())
    return len(files)


def _iterate_chunks(
    run: Run, flags: ClassicFlags, columns: ColumnNames, timing: tuple[range, float] | None
) -> OutputChunks:
    formatter = _OutputFormatter(posterior := Posterior.from_run(run), flags, columns)
    if flags.model != "ESS":
        yield from formatter.format_hess_outputs()
        return
    yield from formatter.format_ess_outputs()
    if flags.history:
        yield from format_history_outputs(
            posterior, run.spec["prior"], flags, formatter.predictor_indices
        )
    if flags.time and timing:
        yield TIME_OUTPUT, format_time_monitor(*timing)


class _OutputFormatter:
    """Dropped features get zeros. Confounders are in every model, as in the original."""

    def __init__(self, posterior: Posterior, flags: ClassicFlags, columns: ColumnNames) -> None:
        self.posterior, self.flags = posterior, flags
        study = posterior.problem.study
        self.q, self.p = len(columns.responses), len(columns.predictors)
        self.response_indices = find_indices(study.responses.names, columns.responses)
        self.predictor_indices = find_indices(study.predictors.names, columns.predictors)
        self.retained_sweep_count = posterior.samples.sweeps - posterior.samples.burn_in
        self.rows_per_block = max(BLOCK_CELLS // max(self.q, self.p), 1)

    def format_hess_outputs(self) -> OutputChunks:
        yield from self._format_pair_matrices()
        yield from self._format_parameters()
        if self.flags.do_hess_postproc or self.flags.postprocess:
            yield from self._format_renormalised()

    def _format_pair_matrices(self) -> OutputChunks:
        samples, nconf = self.posterior.samples, self.flags.nconf
        inclusion = samples.inclusion
        pairs = (
            self.response_indices[inclusion.response],
            self.predictor_indices[inclusion.predictor],
        )
        visits = csr_array(
            (np.rint(inclusion.mppi * self.retained_sweep_count).astype(int), pairs),
            (self.q, self.p),
        )
        omega, rho = (samples.history[name][0, samples.burn_in :] for name in ("omega", "rho"))
        omega = _scatter_last_axis(omega, self.response_indices, self.q)
        for block in split_blocks(self.q, self.rows_per_block):
            counts = visits[block].toarray()
            product = _scatter_last_axis(
                omega[:, block].T @ rho / self.retained_sweep_count, self.predictor_indices, self.p
            )
            counts[:, :nconf], product[:, :nconf] = self.retained_sweep_count, 1
            yield "Counts_Gamma_kj", format_matrix_lines(counts)
            yield "Av_Matrix_Omega_kj", format_matrix_lines(product)

    def _format_parameters(self) -> OutputChunks:
        means, history = self.posterior.samples.means, self.posterior.samples.history
        responses, predictors = (self.response_indices, self.q), (self.predictor_indices, self.p)
        yield "Av_Omega_k", format_matrix_lines(_scatter_last_axis(means["omega"], *responses))
        yield "Av_Rho_j", format_matrix_lines(_scatter_last_axis(means["rho"], *predictors))
        yield (
            "Tail_Prob_Rho_j",
            format_matrix_lines(_scatter_last_axis(means["rho_above_one"], *predictors)),
        )
        for sweeps in split_blocks(self.posterior.samples.sweeps, self.rows_per_block):
            g, omega, rho = (history[name][0, sweeps] for name in ("g", "omega", "rho"))
            yield (
                "History_g",
                format_matrix_lines(
                    _scatter_last_axis(g, *responses) if self.flags.multiple_g else g
                ),
            )
            yield "History_Omega_k", format_matrix_lines(_scatter_last_axis(omega, *responses))
            yield "History_Rho_j", format_matrix_lines(_scatter_last_axis(rho, *predictors))

    def _format_renormalised(self) -> OutputChunks:
        analysed, model_lists = set(self.response_indices.tolist()), self._iterate_models()
        confounders = range(1, self.flags.nconf + 1)
        for k in range(self.q):
            ranked_models = next(model_lists) if k in analysed else None
            best = (
                [*confounders, *self._get_predictor_numbers(ranked_models, 0)]
                if ranked_models
                else []
            )
            probability = ranked_models.probability[:1] if ranked_models else np.zeros(1)
            yield (
                "Matrix_Marg_Prob_Incl",
                format_matrix_lines(self._compute_inclusion(ranked_models)[None]),
            )
            yield "Best_Models_List", format_mixed_lines([best])
            yield "Best_Models_Post_Prob", format_matrix_lines(probability)
            if ranked_models:
                yield "List_Models_Post_Prob", self._format_model_lines(k, ranked_models)

    def _format_model_lines(self, k: int, ranked_models: BestModels) -> pl.Series:
        lines, numbers = (
            np.arange(len(ranked_models.models)),
            self.predictor_indices[ranked_models.models.members] + 1,
        )
        order = np.argsort(numbers)
        return format_ragged_lines(
            len(lines),
            (lines, np.full_like(lines, k + 1)),
            (lines, ranked_models.probability),
            *((lines, np.full_like(lines, j + 1)) for j in range(self.flags.nconf)),
            (ranked_models.models.model_index[order], numbers[order]),
        )

    def format_ess_outputs(self) -> OutputChunks:
        """ESS omits the confounders and numbers the remaining predictors from 1."""
        [ranked_models], nconf = self._iterate_models(), self.flags.nconf
        inclusion = enumerate(self._compute_inclusion(ranked_models)[nconf:].tolist(), 1)
        yield "marg_prob_incl", format_mixed_lines([("Predictor", "Marg_Prob_Incl"), *inclusion])

        full_columns = ["Sweep_1st_visit", "#models_eval_before_1st_visit"] * self.flags.out_full
        score_columns = ["log_Post_Prob", "Model_Post_Prob", "Jeffreys_scale"]
        table: list[list[object]] = [
            ["Rank", "#Visits", *full_columns, "Model_size", *score_columns, "Model"]
        ]
        first_visits = self._find_first_visits()
        for m in range(min(self.flags.top or self.flags.nsweep, len(ranked_models.models))):
            model = [number - nconf for number in self._get_predictor_numbers(ranked_models, m)]
            first_visit_sweep = first_visits.get(frozenset(ranked_models.models[m].tolist()), 0)
            log_bayes_factor = float(ranked_models.log_bayes_factor[m])
            table.append(
                [
                    m + 1,
                    round(ranked_models.visit_frequency[m] * self.retained_sweep_count),
                    *[first_visit_sweep, "NA"] * self.flags.out_full,
                    len(model),
                    log_bayes_factor + float(ranked_models.log_prior_odds[m]),
                    float(ranked_models.probability[m]),
                    log_bayes_factor / np.log(10),
                    *model,
                ]
            )
        yield "best_visited_models", format_mixed_lines(table)

    def _iterate_models(self) -> Iterator[BestModels]:
        model_lists = iterate_best_models(
            self.posterior, UNLIMITED_MODEL_COUNT, 0, n_singletons=len(self.predictor_indices)
        )
        return (
            map(_select_visited_models, model_lists) if self.flags.no_single_models else model_lists
        )

    def _get_predictor_numbers(self, ranked_models: BestModels, m: int) -> list[int]:
        return sorted((self.predictor_indices[ranked_models.models[m]] + 1).tolist())

    def _find_first_visits(self) -> dict[frozenset[int], int]:
        samples, draws = self.posterior.samples, self.posterior.draws[0]
        return {
            frozenset(draws[i].tolist()): get_draw_sweep(samples, i)
            for i in reversed(range(len(draws)))
        }

    def _compute_inclusion(self, ranked_models: BestModels | None) -> FloatArray:
        probabilities = np.zeros(self.p)
        if ranked_models:
            models = ranked_models.models
            np.add.at(
                probabilities,
                self.predictor_indices[models.members],
                ranked_models.probability[models.model_index],
            )
        probabilities[: self.flags.nconf] = 1
        return probabilities.clip(max=1)


def _select_visited_models(ranked_models: BestModels) -> BestModels:
    visited = np.flatnonzero(ranked_models.visits)
    arrays = {
        name: vars(ranked_models)[name][visited] for name in vars(ranked_models) if name != "models"
    }
    arrays["probability"] /= arrays["probability"].sum()
    return BestModels(models=ranked_models.models.take(visited), **arrays)


def _scatter_last_axis(values: FloatArray, indices: IntArray, size: int) -> FloatArray:
    """Return zeros with a last axis of length `size`, holding `values` at `indices`."""
    scattered = np.zeros((*values.shape[:-1], size), dtype=values.dtype)
    scattered[..., indices] = values
    return scattered
