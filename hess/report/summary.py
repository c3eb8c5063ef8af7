"""The labelled tables, figures and report sections of a run of any model.

`hess run` imports this module too, so tables and plotting are imported only when they are used.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import polars as pl

    from hess.report.page import Section
    from hess.report.plots.style import FigureFactory


@dataclass
class Summary:
    """Everything that `hess summarize` writes. Keys are file names without their suffix."""

    title: str
    headline: str
    tables: dict[str, pl.DataFrame] = field(repr=False)
    facts: dict[str, Any]  # summary.json
    warnings: list[str] = field(default_factory=list)
    figures: dict[str, FigureFactory] = field(
        default_factory=dict, repr=False
    )  # drawn when written
    # A function, where they need analyses that the tables do not.
    sections: list[Section] | Callable[[], list[Section]] = field(default_factory=list, repr=False)
    inputs: list[Path] = field(default_factory=list, repr=False)  # never to be overwritten

    def write(self, folder: Path | str, *, figures: bool = True, report: bool = True) -> list[Path]:
        """Replace the summary in `folder`, and return its files. A report needs the figures."""
        from hess.report.page import render_page
        from hess.report.writing import write_summary

        def render_report(figure_directory: Path) -> str:
            sections = self.sections() if callable(self.sections) else self.sections
            return render_page(self.title, self.headline, self.warnings, sections, figure_directory)

        return write_summary(
            Path(folder),
            facts=self.facts | {"warnings": self.warnings},
            tables=self.tables,
            figures=self.figures if figures else {},
            render_report=render_report if report and figures else None,
            inputs=self.inputs,
        )
