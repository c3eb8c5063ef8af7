"""The files that ESS writes with -history and -time, for the untempered chain."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl
from scipy.special import betaln

from hess.classic.flags import ClassicFlags
from hess.classic.lines import format_mixed_lines
from hess.core.arrays import FloatArray, IntArray
from hess.hotspot.results.posterior import Posterior
from hess.mcmc.samples import Samples

HISTORY_OUTPUTS = (
    "g_history",
    "model_size_history",
    "log_cond_post_prob_history",
    "models_history",
)
TIME_OUTPUT = "time_monitor"


def get_draw_sweep(samples: Samples, draw_index: int) -> int:
    """Return the sweep, counted from 1, after which a stored draw was taken."""
    return samples.burn_in + draw_index * samples.stride + 1


def format_history_outputs(
    posterior: Posterior, prior: dict[str, Any], flags: ClassicFlags, predictor_indices: IntArray
) -> Iterator[tuple[str, pl.Series]]:
    """Unlike in the other ESS files, sizes and predictor numbers here include the confounders."""
    samples = posterior.samples
    g, sizes, log_marginal = (
        samples.history[name][0].ravel().astype(float)
        for name in ("g", "n_pairs", "log_likelihood")
    )
    log_posterior = log_marginal + _compute_log_prior(prior, g, sizes, len(predictor_indices))
    for name, title, values in (
        ("g_history", "g", g),
        ("model_size_history", "Chain_1", sizes.astype(int) + flags.nconf),
        ("log_cond_post_prob_history", "Chain_1", log_posterior),
    ):
        yield name, format_mixed_lines([("Sweep", title), *enumerate(values.tolist(), 1)])

    table: list[tuple[object, ...]] = [
        ("Sweep", "Model_size", "log_marg", "log_cond_post", "Model")
    ]
    draws = posterior.draws[0]
    for index in range(len(draws)):
        sweep = get_draw_sweep(samples, index)
        model = [*range(1, flags.nconf + 1), *sorted(predictor_indices[draws[index]] + 1)]
        scores = log_marginal[sweep - 1], log_posterior[sweep - 1]
        table.append((sweep, len(model), *scores, " ".join(map(str, model))))
    yield "models_history", format_mixed_lines(table)


def _compute_log_prior(
    prior: dict[str, Any], g: FloatArray, sizes: FloatArray, predictor_count: int
) -> FloatArray:
    """log p(gamma) + log p(g) up to a constant, with omega integrated out unless it is fixed."""
    if (omega := prior["fixed"]["omega"]) is None:
        log_prior = betaln(
            prior["omega"]["a"] + sizes, prior["omega"]["b"] + predictor_count - sizes
        )
    else:
        log_prior = sizes * (np.log(omega) - np.log1p(np.negative(omega)))
    if isinstance(prior["g"], dict):
        log_prior -= (prior["g"]["shape"] + 1) * np.log(g) + prior["g"]["scale"] / g
    return log_prior


def format_time_monitor(sweeps: range, seconds: float) -> pl.Series:
    """Sweeps run in compiled batches, so each is given the mean time."""
    rows = [(sweep, seconds / len(sweeps), "NA") for sweep in sweeps]
    return format_mixed_lines([("Sweep", "Time", "Time_per_eval_model"), *rows])
