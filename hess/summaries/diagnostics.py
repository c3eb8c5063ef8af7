"""Convergence diagnostics: rank-normalised R-hat, effective sample sizes and chain agreement."""

import math
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import polars as pl
from arviz_stats.base import array_stats

from hess.core.arrays import FloatArray
from hess.mcmc.convergence import ACCEPTABLE_RMS_MCSE, MIN_DRAWS, RELEVANT_MPPI
from hess.mcmc.samples import Samples
from hess.store.run import Run, require_model
from hess.study.study import Study
from hess.summaries.formatting import format_count, format_list
from hess.summaries.labels import Labels

MAX_CHECKED_ELEMENTS = 200  # of a vector: those with the largest posterior means
CATEGORICAL = ("locus", "hotspot_predictor")  # indices, whose means and ranks mean nothing
SLOW_MIXING_RHAT = 1.05
MAX_CONVERGED_RHAT = 1.1
MIN_BULK_ESS = 100
MAX_SLOW_FRACTION = 0.1  # of a vector's elements; among hundreds, a few look slow by chance
MAX_MPPI_RANGE = 0.5  # a larger MPPI difference between chains is reported
MAX_LISTED_PAIRS = 1000
IS_SLOW = (pl.col("rhat") > SLOW_MIXING_RHAT) | (pl.col("ess_bulk") < MIN_BULK_ESS)


@dataclass(frozen=True)
class Diagnosis:
    converged: bool
    verdict: str  # includes the recommended action
    parameters: pl.DataFrame  # a row per scalar, and per checked element of a vector
    agreement: pl.DataFrame  # a row per pair of chains
    discordant_pairs: pl.DataFrame  # the pairs on which the chains differ most
    moves: pl.DataFrame
    samples: Samples
    traces: dict[str, FloatArray]  # of the scalars, (chain, draw)

    def build_overview(self) -> pl.DataFrame:
        """A row per parameter, at its worst element."""
        return self.parameters.group_by("parameter", maintain_order=True).agg(
            pl.len().alias("checked"),
            IS_SLOW.sum().alias("slow"),
            pl.max("rhat"),
            pl.min("ess_bulk", "ess_tail"),
        )


def diagnose_run(run: Run) -> Diagnosis:
    require_model(run, "diagnose", "hess", "family")
    samples = run.read_results(Samples)
    tables, traces = [], {}
    for name, axes in run.traced().items():
        if name in CATEGORICAL:
            continue
        values = run.read(f"posterior/{name}")
        labels = [run.read(f"posterior/{axis}") for axis in axes]
        tables.append(_build_parameter_table(name, values, labels))
        if not axes:
            traces[name] = values
    parameters = pl.concat(tables)
    discordant_pairs = _find_discordant_pairs(samples, run.read("data/study", Study))
    converged, verdict = _assess_convergence(run, samples, parameters, discordant_pairs)
    return Diagnosis(
        converged,
        verdict,
        parameters,
        _compute_chain_agreement(samples),
        discordant_pairs,
        _build_move_table(samples),
        samples,
        traces,
    )


def _build_parameter_table(name: str, values: FloatArray, labels: list[np.ndarray]) -> pl.DataFrame:
    flat = values.reshape(*values.shape[:2], -1)
    checked = np.sort(
        np.argsort(-abs(flat.mean(axis=(0, 1))), kind="stable")[:MAX_CHECKED_ELEMENTS]
    )
    draws = np.moveaxis(flat[..., checked], 2, 0).astype(float)
    indices = np.unravel_index(checked, values.shape[2:]) if labels else ()
    parts = [axis[index].astype(str).tolist() for axis, index in zip(labels, indices, strict=True)]
    elements = [",".join(element) for element in zip(*parts, strict=True)]
    rhat, bulk, tail = np.full((3, len(checked)), np.nan)
    varies = np.ptp(draws, axis=(1, 2)) > 0
    if varies.any() and draws.shape[2] >= MIN_DRAWS:
        chains = draws[varies]
        if chains.shape[1] == 1:  # R-hat needs two chains, so split this one
            chains = chains[..., chains.shape[2] % 2 :].reshape(len(chains), 2, -1)
        with np.errstate(all="ignore"):
            rhat[varies] = array_stats.rhat(chains, method="rank")
            bulk[varies] = array_stats.ess(chains, method="bulk")
            tail[varies] = array_stats.ess(chains, method="tail", prob=(0.05, 0.95))
    return pl.DataFrame(
        {
            "parameter": name,
            "element": pl.Series(elements or [None], dtype=pl.String),
            "mean": draws.mean(axis=(1, 2)),
            "sd": draws.std(axis=(1, 2)),
            "rhat": rhat,
            "ess_bulk": bulk,
            "ess_tail": tail,
        },
        nan_to_null=True,
    )


def _compute_chain_agreement(samples: Samples) -> pl.DataFrame:
    by_chain = samples.inclusion.by_chain
    by_chain = by_chain[:, by_chain.max(axis=0) > RELEVANT_MPPI].astype(float)
    rows = []
    for (first, a), (second, b) in combinations(
        zip(samples.chains.tolist(), by_chain, strict=True), 2
    ):
        differences = abs(a - b)[np.maximum(a, b) > RELEVANT_MPPI]
        rms = math.sqrt(np.mean(differences**2)) if len(differences) else 0.0
        rows.append((first, second, len(differences), rms, float(differences.max(initial=0))))
    schema = dict.fromkeys(("chain", "other_chain", "n_pairs"), int)
    return pl.DataFrame(rows, schema | {"rms_difference": float, "largest": float}, orient="row")


def _find_discordant_pairs(samples: Samples, study: Study) -> pl.DataFrame:
    inclusion = samples.inclusion
    mppi_range = np.ptp(inclusion.by_chain, axis=0)
    pairs = np.flatnonzero(mppi_range > RELEVANT_MPPI)
    pairs = pairs[np.argsort(-mppi_range[pairs], kind="stable")[:MAX_LISTED_PAIRS]]
    return Labels(study).build_pair_table(
        inclusion.response[pairs],
        inclusion.predictor[pairs],
        mppi=inclusion.mppi[pairs],
        lowest=inclusion.by_chain[:, pairs].min(axis=0),
        highest=inclusion.by_chain[:, pairs].max(axis=0),
    )


def _build_move_table(samples: Samples) -> pl.DataFrame:
    rows = [(name, int(counts[0]), int(counts[1])) for name, counts in samples.moves.items()]
    table = pl.DataFrame(rows, {"move": str, "proposed": int, "accepted": int}, orient="row")
    return table.filter(pl.col("proposed") > 0).with_columns(
        rate=pl.col("accepted") / pl.col("proposed")
    )


def _assess_convergence(
    run: Run, samples: Samples, parameters: pl.DataFrame, discordant_pairs: pl.DataFrame
) -> tuple[bool, str]:
    convergence = samples.convergence
    scalars = parameters.filter(pl.col("element").is_null() & (pl.col("rhat") > MAX_CONVERGED_RHAT))
    reasons = [convergence.reason] if convergence.reason else []
    if len(scalars):
        reasons.append(
            f"rank-normalised R-hat is above {MAX_CONVERGED_RHAT} "
            f"for {format_list([*scalars['parameter']])}"
        )
    factor = np.clip(1.5 * (convergence.error / ACCEPTABLE_RMS_MCSE) ** 2, 2, 10)
    resume_command = "`hess run SPEC --resume`"
    if run.finished:
        resume_command = (
            f"`hess run SPEC --resume --set sampler.sweeps={round(factor * samples.sweeps)}`"
        )

    slow_fractions = parameters.group_by("parameter", maintain_order=True).agg(
        fraction=IS_SLOW.mean()
    )
    slow = slow_fractions.filter(pl.col("fraction") > MAX_SLOW_FRACTION)["parameter"].to_list()
    if reasons:
        text = (
            f"Not converged: {'; '.join(reasons)}. Calls may change with the seed. "
            f"Continue with {resume_command}."
        )
    else:
        text = f"Converged: the Monte Carlo error of the MPPIs is {convergence.error:.3f}."
        text += (
            f" The draws of {format_list(slow)} mix slowly; before you report their values, "
            f"continue with {resume_command}."
            if slow
            else " Go on with `hess summarize`."
        )
    if n_discordant := (
        discordant_pairs["highest"] - discordant_pairs["lowest"] > MAX_MPPI_RANGE
    ).sum():
        count = "At least " * (n_discordant == MAX_LISTED_PAIRS) + format_count(
            n_discordant, "MPPI"
        )
        text += (
            f" {count} differ{'s' * (n_discordant == 1)} by more than {MAX_MPPI_RANGE} between "
            "chains, usually because predictors in LD stand in for each other; "
            "see diagnose_pairs.tsv"
        )
        if run.read("data/mixture/max_size") is not None:
            text += ", and rely on the signals."
        elif run.model == "hess":
            text += ", and rely on the loci or raise sampler.temperatures."
        else:
            text += "."
    if unresolved_count := len(convergence.unresolved_responses):
        text += (
            f" The chains disagree on {format_count(unresolved_count, 'response')}, which "
            "responses.tsv of `hess summarize` names."
        )
    if len(samples.chains) == 1:
        text += " One chain cannot show that it is stuck: run several with sampler.chains."
    return not reasons, text
