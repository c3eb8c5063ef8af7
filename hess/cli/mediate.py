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

MAX_PRINTED_HOTSPOTS = 20


@click.command()
@run_argument
@click.option(
    "--window",
    type=float,
    metavar="BP",
    help="Test the genes within this distance of a hotspot's interval.  [default: the cis window]",
)
@add_calling_options
@add_map_options
@threads_option
@output_directory_option
@quiet_option
def mediate(
    run_path: Path,
    window: float | None,
    threads: int | None,
    output: Path | None,
    **option_values: Any,
) -> None:
    """Rank the genes near each hotspot as mediators of its trans effects."""
    configure_thread_pools(threads)
    from hess.hotspot.drivers.mediation import describe_candidates
    from hess.report.console import log_warnings, write_analysis
    from hess.store.run import Run
    from hess.summaries.formatting import format_count
    from hess.summaries.options import SummaryOptions
    from hess.summaries.warnings import get_run_warnings
    from hess.workflows.mediate import load_positioned_analysis, rank_mediators

    options, run = SummaryOptions(**option_values), Run(run_path)
    analysis = load_positioned_analysis(run, "mediate", options)
    table = rank_mediators(analysis, window)
    write_analysis(
        output or run.directory, {"mediation": table}, inputs=[run.spec, *options.input_files]
    )
    log_warnings(get_run_warnings(run))
    loci = analysis.loci
    if not len(hotspots := loci.ranked_hotspots):
        click.echo("The run has no hotspot.")
    for locus in hotspots[:MAX_PRINTED_HOTSPOTS]:
        name = str(analysis.study.predictors.names[loci.leads[locus]])
        links = format_count(loci.n_trans[locus], "trans link")
        click.echo(f"{name} ({links}): {describe_candidates(table, name)}")
    if (remainder := len(hotspots) - MAX_PRINTED_HOTSPOTS) > 0:
        click.echo(f"mediation.tsv also covers {format_count(remainder, 'smaller hotspot')}.")
