from pathlib import Path

import click

from hess.cli._calling import configure_thread_pools, output_directory_option, runs_argument
from hess.cli._options import quiet_option, seed_option, threads_option


@click.command()
@runs_argument
@click.option(
    "--held-out",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    metavar="FRACTION",
    help="Refit without this fraction of the samples and predict them, instead of leave-one-out.",
)
@seed_option
@threads_option
@output_directory_option
@quiet_option
def adequacy(
    run_paths: tuple[Path, ...],
    held_out: float | None,
    seed: int | None,
    threads: int | None,
    output: Path | None,
) -> None:
    """Measure how well each response's best model predicts unseen samples.

    Further runs, such as those of single conditions, are compared with the first.
    """
    threads = configure_thread_pools(threads)
    from hess.hotspot.results.adequacy import aggregate_by_condition, assess_runs
    from hess.report.console import format_table, log_warnings, read_responses, write_analysis
    from hess.store.run import Run
    from hess.summaries.warnings import get_run_warnings

    runs = [Run(path) for path in run_paths]
    table, comparison = assess_runs(runs, held_out, 1 if seed is None else seed, threads)
    name = "adequacy_held_out" if held_out else "adequacy"
    tables = {name: table} | ({} if comparison is None else {f"{name}_comparison": comparison})
    write_analysis(
        output or runs[0].directory,
        tables,
        inputs=[run.spec for run in runs],
        responses=read_responses(runs[0]),
    )
    for run in runs:
        log_warnings(get_run_warnings(run), str(run.path))
    click.echo(format_table(aggregate_by_condition(table) if comparison is None else comparison))
    click.echo("Adequacy is near the number of samples where the model holds; far more is poor.")
