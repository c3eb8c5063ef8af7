"""What the commands after a fit print and write."""

import logging
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from hess.core.features import Features
from hess.report.tsv import write_tables
from hess.store.directory import OutputDirectory
from hess.store.inputs import list_input_files
from hess.store.manifest import ANALYSES
from hess.store.run import RUN_FILE, Run
from hess.summaries.formatting import format_list, format_value
from hess.summaries.labels import add_gene_symbols

if TYPE_CHECKING:
    from hess.report.plots.style import FigureFactory

log = logging.getLogger(__name__)


def format_table(table: pl.DataFrame) -> str:
    """Aligned columns; R-hat, which matters close to 1, gets more digits."""
    columns = []
    for column in table:
        precise = column.name == "rhat"
        cells = [f"{value:.3f}" if precise and value else format_value(value) for value in column]
        width = max(map(len, [column.name, *cells]))
        align = str.rjust if column.dtype.is_numeric() else str.ljust
        columns.append([align(cell, width) for cell in (column.name, *cells)])
    return "\n".join("  ".join(row).rstrip() for row in zip(*columns, strict=True))


def log_warnings(warnings: Iterable[str], subject: str = "") -> None:
    for warning in warnings:
        log.warning("Warning%s: %s", f" ({subject})" if subject else "", warning)


def read_responses(run: Run) -> Features:
    responses: Features = run.read("data/study/responses", Features)
    return responses


def write_analysis(
    output_directory: Path,
    tables: dict[str, pl.DataFrame],
    figures: dict[str, "FigureFactory"] | None = None,
    *,
    inputs: Iterable[Any] = (),
    responses: Features | None = None,
) -> list[Path]:
    """Write `tables` and `figures`. `inputs` are the command's input paths and stored specs.

    `responses` give their gene symbols to the tables.
    """
    tables = tables if responses is None else add_gene_symbols(tables, responses)
    directory = OutputDirectory(output_directory, ANALYSES, list_input_files(*inputs))
    is_derived = (output_directory / RUN_FILE).exists()
    with directory.stage_files(is_derived=is_derived, remove_previous=False) as staging_directory:
        write_tables(tables, staging_directory)
        files = [f"{name}.tsv" for name in tables]
        for name, draw in (figures or {}).items():
            from hess.report.plots.style import save_figure  # slow to import; not always needed

            files += save_figure(draw, staging_directory, name)
    log.info("Wrote %s to %s.", format_list(files), output_directory)
    return [output_directory / name for name in files]
