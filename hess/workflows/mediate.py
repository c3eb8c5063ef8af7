"""Rank the candidate mediators of a stored run's hotspots."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from hess.core.errors import InputError
from hess.store.run import Run, require_model
from hess.summaries.options import SummaryOptions

if TYPE_CHECKING:  # `hess run` imports this module through `hess.api`, and needs no Polars
    import polars as pl

    from hess.hotspot.results.analysis import Analysis


def load_positioned_analysis(run: Run, command: str, options: SummaryOptions | None) -> Analysis:
    """Raise `InputError` unless `run` is a HESS run with positions of predictors and responses."""
    from hess.hotspot.results.loading import load_analysis

    require_model(run, command, "hess")
    analysis = load_analysis(run, options or SummaryOptions())
    if not analysis.associations.labels.has_positions:
        raise InputError(
            f"`hess {command}` needs the positions of the predictors and of the responses. "
            "Give those that the run lacks with --predictor-map and --response-map."
        )
    return analysis


def rank_mediators(analysis: Analysis, window: float | None) -> pl.DataFrame:
    from hess.hotspot.drivers.mediation import build_mediation_table

    if window is not None and not 0 <= window < float("inf"):
        raise InputError(f"--window must be a distance in bp, not {window:g}.")
    return build_mediation_table(analysis.scorer, analysis.loci, analysis.intervals, window)


def mediate(
    run: Run | Path | str, options: SummaryOptions | None = None, *, window: float | None = None
) -> pl.DataFrame:
    """The table of `hess mediate`, for genes within `window` bp of a hotspot's interval."""
    run = run if isinstance(run, Run) else Run(run)
    return rank_mediators(load_positioned_analysis(run, "mediate", options), window)
