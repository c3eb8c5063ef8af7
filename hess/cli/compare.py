from functools import partial
from pathlib import Path
from typing import Any

import click

from hess.cli._calling import (
    add_calling_options,
    configure_thread_pools,
    output_directory_option,
    runs_argument,
)
from hess.cli._options import quiet_option, threads_option


@click.command()
@runs_argument
@click.option("--label", "labels", multiple=True, help="A name for each run, in their order.")
@add_calling_options
@threads_option
@output_directory_option
@quiet_option
def compare(
    run_paths: tuple[Path, ...],
    labels: tuple[str, ...],
    threads: int | None,
    output: Path | None,
    **option_values: Any,
) -> None:
    """Compare runs: all conditions against each alone, or different priors.

    Runs of different single conditions are also intersected (iST-HESS).
    """
    configure_thread_pools(threads)
    from hess.core.features import Features
    from hess.report.console import format_table, log_warnings, read_responses, write_analysis
    from hess.report.plots.manhattan import plot_run_comparison
    from hess.store.run import Run
    from hess.summaries.comparison import compare_runs
    from hess.summaries.options import SummaryOptions
    from hess.summaries.warnings import get_run_warnings

    runs = [Run(path) for path in run_paths]
    comparison = compare_runs(runs, labels, SummaryOptions(**option_values))
    write_analysis(
        output or runs[0].directory,
        {
            "compare_runs": comparison.runs,
            "compare_hotspots": comparison.hotspots,
            "compare_pairs": comparison.pairs,
        },
        {"compare_manhattan": partial(plot_run_comparison, comparison)},
        inputs=[run.spec for run in runs],
        responses=Features.concatenate([read_responses(run) for run in runs]),
    )
    for run in runs:
        log_warnings(get_run_warnings(run), str(run.path))
    click.echo(format_table(comparison.runs))
