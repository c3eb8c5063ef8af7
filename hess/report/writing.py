"""Write a summary's tables, figures and report to a directory."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import polars as pl

from hess.report.plots.style import FORMATS, FigureFactory, save_figure
from hess.report.tsv import write_tables
from hess.store.directory import OutputDirectory
from hess.store.manifest import REPORT_FILE, SUMMARY, SUMMARY_FILE


def write_summary(
    output_directory: Path,
    *,
    facts: dict[str, Any],
    tables: dict[str, pl.DataFrame],
    figures: dict[str, FigureFactory],
    render_report: Callable[[Path], str] | None,
    inputs: list[Path],
) -> list[Path]:
    """Replace the summary in `output_directory`, unless a foreign file or input is in the way.

    `render_report` returns the HTML, given the directory that holds the saved figures.
    """
    files = [f"{name}.tsv" for name in tables]
    files += [f"{name}.{suffix}" for name in figures for suffix in FORMATS]
    files += [REPORT_FILE] * (render_report is not None)
    directory = OutputDirectory(output_directory, SUMMARY, inputs)
    directory.require_writable([*files, SUMMARY_FILE])  # before the slow drawing
    with directory.stage_files(is_derived=True, remove_previous=True) as staging_directory:
        facts = facts | {"files": files}
        (staging_directory / SUMMARY_FILE).write_text(json.dumps(facts, indent=2) + "\n")
        write_tables(tables, staging_directory)
        for name, draw in figures.items():
            save_figure(draw, staging_directory, name)
        if render_report is not None:
            page = render_report(staging_directory)
            (staging_directory / REPORT_FILE).write_text(page, encoding="utf-8")
    return [output_directory / name for name in (*files, SUMMARY_FILE)]
