from pathlib import Path
from typing import Any

import click

from hess.cli._calling import (
    add_calling_options,
    add_map_options,
    configure_thread_pools,
    output_directory_option,
)
from hess.cli._options import quiet_option, run_argument, threads_option


@click.command()
@run_argument
@click.option("--response", metavar="NAME", help="A response's ID or gene symbol.")
@click.option("--locus", metavar="NAME", help="A locus, by any of its predictors.")
@click.option(
    "--condition", metavar="NAME", help="Show this one's association.  [default: the strongest]"
)
@click.option(
    "--window",
    type=float,
    metavar="BP",
    help="Draw this far on either side of the lead.  [default: at least the cis window]",
)
@add_calling_options
@add_map_options
@threads_option
@output_directory_option
@quiet_option
def plot(
    run_path: Path,
    response: str | None,
    locus: str | None,
    condition: str | None,
    window: float | None,
    threads: int | None,
    output: Path | None,
    **option_values: Any,
) -> None:
    """Draw the region of a response or of a locus.

    With both --response and --locus, draw that response at that locus.
    """
    configure_thread_pools(threads)
    from hess.summaries.options import SummaryOptions
    from hess.workflows.plot import plot as plot_run

    result = plot_run(
        run_path,
        response=response,
        locus=locus,
        condition=condition,
        window=window,
        options=SummaryOptions(threads=threads, **option_values),
        output=output,
    )
    click.echo(result.title)
