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
@click.option(
    "--format",
    "format_name",
    type=click.Choice(["eqtl-catalogue", "weights"], case_sensitive=False),
    required=True,
    help="Cis statistics and Bayes factors for coloc, or weights for plink2 --score.",
)
@click.option(
    "--hidden-factors",
    is_flag=True,
    help="Adjust the nominal statistics for the run's hidden factors too.",
)
@add_calling_options
@add_map_options
@threads_option
@output_directory_option
@quiet_option
def export(
    run_path: Path,
    format_name: str,
    hidden_factors: bool,
    threads: int | None,
    output: Path | None,
    **option_values: Any,
) -> None:
    """Write a run's results in the format of another tool."""
    configure_thread_pools(threads)
    from hess.summaries.formatting import format_count
    from hess.summaries.options import SummaryOptions
    from hess.workflows.export import export as export_run

    options = SummaryOptions(**option_values)
    paths = export_run(run_path, format_name, output, options, hidden_factors=hidden_factors)
    if paths:
        click.echo(f"Wrote {format_count(len(paths), 'file')} to {paths[0].parent}.")
    else:
        click.echo("The run has no called link, so there are no weights.")
