from functools import partial
from pathlib import Path

import click

from hess.cli._calling import output_directory_option
from hess.cli._options import quiet_option, run_argument

MAX_PRINTED_ROWS = 10


@click.command()
@run_argument
@output_directory_option
@quiet_option
def diagnose(run_path: Path, output: Path | None) -> None:
    """Check that a run's chains converged, and say what to do if not."""
    from hess.report.console import format_table, log_warnings, read_responses, write_analysis
    from hess.report.plots.chains import plot_chain_agreement, plot_traces
    from hess.report.plots.style import FigureFactory
    from hess.store.run import Run
    from hess.summaries import diagnostics
    from hess.summaries.warnings import get_unfinished_warnings

    run = Run(run_path)
    diagnosis = diagnostics.diagnose_run(run)
    tables = {
        "diagnose_parameters": diagnosis.parameters,
        "diagnose_chains": diagnosis.agreement,
        "diagnose_pairs": diagnosis.discordant_pairs,
        "diagnose_moves": diagnosis.moves,
    }
    figures: dict[str, FigureFactory] = {
        "diagnose_traces": partial(plot_traces, diagnosis.samples, diagnosis.traces)
    }
    if len(diagnosis.agreement):
        figures["diagnose_agreement"] = partial(plot_chain_agreement, diagnosis.samples)
    write_analysis(
        output or run.directory, tables, figures, inputs=[run.spec], responses=read_responses(run)
    )
    log_warnings(get_unfinished_warnings(run))
    for title, table in (
        ("Parameters, each at its worst element", diagnosis.build_overview()),
        ("MPPIs between chains", diagnosis.agreement.top_k(MAX_PRINTED_ROWS, by="rms_difference")),
        ("Acceptance after burn-in", diagnosis.moves),
    ):
        if len(table):
            click.echo(f"{title}:\n{format_table(table)}\n")
    click.echo(diagnosis.verdict)
