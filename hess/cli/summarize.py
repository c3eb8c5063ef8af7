import logging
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

log = logging.getLogger(__name__)


def _parse_peak_names(
    ctx: click.Context, option: click.Parameter, assignments: tuple[str, ...]
) -> dict[str, str]:
    parts = [text.rpartition("=") for text in assignments]
    if not all(name and label for name, _, label in parts):
        raise click.BadParameter("give a predictor and its label, such as rs123=IRA2")
    return {name: label for name, _, label in parts}


@click.command()
@run_argument
@add_calling_options
@click.option(
    "--min-mppi",
    default=0.01,
    show_default=True,
    help="Leave smaller probabilities out of the tables.",
)
@click.option(
    "--hotspot-size",
    default=10,
    show_default=True,
    help="Report the probability of acting on at least this many responses.",
)
@click.option(
    "--predictor", metavar="NAME", help="Draw this one in detail.  [default: the largest hotspot]"
)
@click.option(
    "--name-peak",
    "peak_names",
    metavar="NAME=LABEL",
    multiple=True,
    callback=_parse_peak_names,
    help="Label this predictor's peak in the Manhattan plot; may be repeated.",
)
@add_map_options
@click.option("--no-report", is_flag=True, help="Leave out report.html.")
@click.option("--no-figures", is_flag=True, help="Leave out the figures and report.html.")
@threads_option
@output_directory_option
@quiet_option
def summarize(
    run_path: Path,
    no_report: bool,
    no_figures: bool,
    threads: int | None,
    output: Path | None,
    **option_values: Any,
) -> None:
    """Write a run's tables, figures and report.

    RUN is the output directory of `hess run`, or its run file.
    """
    configure_thread_pools(threads)
    from hess.report.console import log_warnings
    from hess.store.manifest import REPORT_FILE
    from hess.store.run import Run
    from hess.summaries.options import SummaryOptions
    from hess.workflows.summarize import summarize as summarize_run

    options, run = SummaryOptions(threads=threads, **option_values), Run(run_path)
    summary = summarize_run(run, options)
    output_directory = output or run.directory
    files = summary.write(output_directory, figures=not no_figures, report=not no_report)
    log_warnings(summary.warnings)
    click.echo(summary.headline)
    log.info("Wrote %d files to %s.", len(files), output_directory)
    if output_directory / REPORT_FILE in files:
        log.info("Open %s in a browser.", output_directory / REPORT_FILE)
