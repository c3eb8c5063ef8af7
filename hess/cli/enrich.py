from functools import partial
from pathlib import Path
from typing import Any

import click

from hess.cli._calling import add_calling_options, configure_thread_pools, output_directory_option
from hess.cli._options import quiet_option, run_argument, threads_option

MAX_PRINTED_ROWS = 10
SIGNIFICANCE_LEVEL = 0.05
FAMILY_MPPI_THRESHOLD = 0.5


@click.command()
@run_argument
@click.argument("gmt_path", metavar="GMT", type=click.Path(path_type=Path))
@click.option(
    "--predictor",
    "names",
    metavar="NAME",
    multiple=True,
    help="Test this predictor or its locus; may be repeated.  [default: every hotspot]",
)
@click.option(
    "--by",
    type=click.Choice(["locus", "predictor"]),
    default="locus",
    show_default=True,
    help="Test the called responses of each locus or of each predictor.",
)
@click.option(
    "--genes",
    type=click.Path(path_type=Path),
    help="A table with columns response and gene, where the sets use other names.",
)
@add_calling_options
@threads_option
@output_directory_option
@quiet_option
def enrich(
    run_path: Path,
    gmt_path: Path,
    names: tuple[str, ...],
    by: str,
    genes: Path | None,
    threads: int | None,
    output: Path | None,
    **option_values: Any,
) -> None:
    """Test the gene sets of a GMT file among each hotspot's responses.

    For the family model, responses are called at MPPI > 0.5 unless an option says otherwise.
    """
    configure_thread_pools(threads)
    import polars as pl

    from hess.readers.gene_sets import read_gene_names, read_gmt
    from hess.report.console import format_table, log_warnings, write_analysis
    from hess.report.plots.enrichment import plot_enrichment
    from hess.store.run import Run, require_model
    from hess.summaries import enrichment
    from hess.summaries.formatting import format_count
    from hess.summaries.loci import load_loci
    from hess.summaries.options import SummaryOptions
    from hess.summaries.warnings import get_run_warnings

    run = Run(run_path)
    require_model(run, "enrich", "hess", "family")
    if (
        run.model == "family"
        and option_values["bfdr"] is None
        and option_values["threshold"] is None
    ):
        option_values["threshold"] = FAMILY_MPPI_THRESHOLD
    options = SummaryOptions(**option_values)
    gene_sets, gene_by_response = read_gmt(gmt_path), read_gene_names(genes) if genes else None
    loci = load_loci(run, options)
    associations, by_locus = loci.associations, by == "locus"
    if by_locus:
        responses = enrichment.get_locus_responses(loci, names)
    else:
        responses = enrichment.get_predictor_responses(associations, names)
    table = enrichment.compute_enrichment_table(
        associations, responses, gene_sets, gene_by_response
    )
    write_analysis(
        output or run.directory,
        {"enrichment": table},
        {"enrichment": partial(plot_enrichment, table)},
        inputs=[run.spec, gmt_path, genes],
    )
    log_warnings(get_run_warnings(run))
    if not responses:
        click.echo("The run has no hotspot. --predictor tests the responses of any predictor.")
        return
    enriched = table.filter(pl.col("adjusted_p") <= SIGNIFICANCE_LEVEL)
    tested_description = format_count(
        len(responses), *(("locus", "loci") if by_locus else ("predictor",))
    )
    click.echo(
        f"{format_count(len(enriched), 'enriched set')} (adjusted P <= {SIGNIFICANCE_LEVEL}) "
        f"among the responses of {tested_description}."
    )
    if len(enriched):
        click.echo(format_table(enriched[:MAX_PRINTED_ROWS, :7]))
