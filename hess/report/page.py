"""One self-contained HTML page, built from sections of text, tables and figures."""

import base64
import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl
from jinja2 import Environment, PackageLoader, StrictUndefined
from jinja2.utils import htmlsafe_json_dumps
from PIL import Image

from hess import __version__
from hess.report.headings import format_heading
from hess.study.processing_log import LogEntry
from hess.summaries.formatting import format_value

MAX_CELL_LENGTH = 60
MAX_LISTED_NAMES = 200
MAX_SEARCH_BYTES = 10_000_000  # half of the limit on the page


@dataclass(frozen=True)
class Table:
    """A sortable table of the first `limit` rows; `file` is where the reader finds them all."""

    rows: pl.DataFrame
    caption: str = ""
    file: str = ""
    limit: int = 500


@dataclass(frozen=True)
class Picture:
    name: str  # a key of the summary's figures
    caption: str


@dataclass(frozen=True)
class Facts:
    values: dict[str, Any]


@dataclass(frozen=True)
class Notes:
    entries: list[LogEntry]


@dataclass(frozen=True)
class Code:
    """Preformatted text in a collapsed element."""

    title: str
    text: str


@dataclass(frozen=True)
class Bars:
    counts: dict[str, int]
    total: int  # the count that fills a bar
    caption: str


@dataclass(frozen=True)
class Search:
    """A table that is embedded whole, up to `MAX_SEARCH_BYTES`, and shows the rows that match."""

    rows: pl.DataFrame
    caption: str


@dataclass(frozen=True)
class Panel:
    """A collapsible box with two columns."""

    title: str
    left: list["Block"]
    right: list["Block"]
    is_open: bool


Block = (
    str | Table | Picture | Facts | Notes | Code | Bars | Search | Panel
)  # a str is a paragraph of plain text


@dataclass(frozen=True)
class Section:
    title: str
    blocks: list[Block]


def _arrange_columns(rows: pl.DataFrame) -> pl.DataFrame:
    """Drop the empty columns, and put the gene symbol first."""
    columns = [column for column in rows if column.null_count() < len(column)]
    return pl.DataFrame(sorted(columns, key=lambda column: column.name != "name"))


def _encode_search_rows(rows: pl.DataFrame) -> list[str]:
    """Return the first rows that fit in `MAX_SEARCH_BYTES`, with tabs between their cells."""
    lines, size = [], 0
    for row in rows.iter_rows():
        line = "\t".join(format_value(value).replace("\t", " ") for value in row)
        if (size := size + len(htmlsafe_json_dumps(line)) + 2) > MAX_SEARCH_BYTES:
            break
        lines.append(line)
    return lines


def _encode_image(png: Path) -> dict[str, Any]:
    """The figure in 256 colours, which keeps the page small."""
    with Image.open(png) as original:
        picture = original.convert("RGB")
        inches = original.width / original.info["dpi"][0]
    stream = io.BytesIO()
    picture.quantize(method=Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(
        stream, "png"
    )
    return {"data": base64.b64encode(stream.getvalue()).decode(), "inches": round(inches, 1)}


def render_page(
    title: str, headline: str, warnings: list[str], sections: list[Section], figure_directory: Path
) -> str:
    """All text is escaped. Pictures are read from the PNG files in `figure_directory`."""
    environment = Environment(
        loader=PackageLoader("hess.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "format_value": format_value,
        "get_type_name": lambda block: type(block).__name__,
        "arrange_columns": _arrange_columns,
        "format_heading": format_heading,
        "encode_search_rows": _encode_search_rows,
        "encode_image": lambda name: _encode_image(figure_directory / f"{name}.png"),
    }
    return environment.get_template("report.html").render(
        title=title,
        headline=headline,
        warnings=warnings,
        sections=sections,
        version=__version__,
        max_cell_length=MAX_CELL_LENGTH,
        max_listed_names=MAX_LISTED_NAMES,
    )
