"""Options of the commands that call associations or write results beside a run."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., None])

bfdr_option = click.option(
    "--bfdr", type=float, help="Call associations at this Bayesian FDR.  [default: 0.05]"
)
threshold_option = click.option(
    "--threshold", type=float, help="Call the pairs whose MPPI is above this, instead of --bfdr."
)
cis_window_option = click.option(
    "--cis-window",
    type=float,
    metavar="BP",
    help="Links within this distance are cis.  [default: that of the run's prior]",
)
locus_option = click.option(
    "--locus-r2", default=0.5, show_default=True, help="Minimum r^2 with the lead of a locus."
)
output_directory_option = click.option(
    "--output",
    type=click.Path(path_type=Path, file_okay=False),
    help="Output directory.  [default: the run's]",
)
runs_argument = click.argument(
    "run_paths", metavar="RUN...", nargs=-1, required=True, type=click.Path(path_type=Path)
)


def add_calling_options(command: Command) -> Command:
    """Add the `SummaryOptions` fields that determine association and hotspot calls."""
    return bfdr_option(threshold_option(cis_window_option(locus_option(command))))


def add_map_options(command: Command) -> Command:
    """Add the `SummaryOptions` fields that annotate a run after its fit."""
    for flag, description in (
        ("--cross-mappability", "Cross-mapping gene pairs, whose trans links are not called."),
        ("--gene-names", "A table of response IDs and their gene symbols."),
        ("--response-map", "Positions and symbols of the responses, overriding the run's."),
        ("--predictor-map", "Positions of the predictors, overriding the run's."),
    ):
        file_type = click.Path(path_type=Path, exists=True, dir_okay=False)
        command = click.option(flag, type=file_type, help=description)(command)
    return command


def configure_thread_pools(threads: int | None) -> int:
    """Limit BLAS and Polars to `threads`. Call it first: Polars sizes its pool at import."""
    import numpy  # noqa: F401  (loads the BLAS that is to be limited)
    from threadpoolctl import threadpool_limits

    from hess.runtime.resources import get_core_limit

    threads = threads or get_core_limit()
    os.environ.setdefault("POLARS_MAX_THREADS", str(threads))
    click.get_current_context().with_resource(threadpool_limits(threads, "blas"))
    return threads
