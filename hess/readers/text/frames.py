"""Parquet files and xlsx workbooks as tab-separated lines, so that one table reader serves all."""

import json
import re
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from hess.core.errors import InputError
from hess.readers import limits

CELLS_PER_BATCH = 2**22
PANDAS_INDEX_PATTERN = re.compile(r"__index_level_\d+__")


def _format_cell(cell: Any) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")  # a workbook stores the ID 70 as 70.0
    text = re.sub(r"[\t\r\n]+", " ", str(cell))
    return '"' + text.replace('"', '""') + '"' if '"' in text else text


def _format_row(cells: Iterable[Any]) -> str:
    return "\t".join(map(_format_cell, cells))


def read_parquet_lines(path: Path) -> Iterator[str]:
    import polars as pl

    path.stat()
    try:
        scan = pl.scan_parquet(path, glob=False)
        columns, row_count = scan.collect_schema().names(), scan.select(pl.len()).collect().item()
        limits.require_capacity(
            path, 24 * row_count * len(columns), f"{row_count:,} rows of {len(columns):,} values"
        )
        # pandas stores its row names as the last columns.
        metadata = json.loads(pl.read_parquet_metadata(path).get("pandas", "{}"))
        index_columns = [name for name in metadata.get("index_columns", []) if name in columns]
        columns = list(dict.fromkeys(index_columns + columns))
        frame = scan.collect()[columns]
        frame = frame.with_columns(pl.col(pl.String).str.replace_all(r"[\t\r\n]+", " "))
        yield _format_row("" if PANDAS_INDEX_PATTERN.fullmatch(name) else name for name in columns)
        for batch in frame.iter_slices(1 + CELLS_PER_BATCH // max(len(columns), 1)):
            yield from batch.write_csv(separator="\t", include_header=False).split("\n")[:-1]
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{path} is not a Parquet table of text and numbers: {cause}.") from None


def read_workbook_lines(path: Path, sheet: str | None) -> Iterator[str]:
    """Read the sheet of that name, or else the only one that has a table."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
        if size > limits.MAX_WORKBOOK_BYTES:
            raise InputError(
                f"{path} unpacks to {size:,} bytes, and the limit for a workbook is"
                f" {limits.MAX_WORKBOOK_BYTES:,}. Save the table as CSV."
            )
        limits.require_capacity(path, 2 * size, f"its {size:,} unpacked bytes")
        workbook = CalamineWorkbook.from_path(path)
        names = [name for name in workbook.sheet_names if sheet in (None, name)]
        tables = (workbook.get_sheet_by_name(name, load_merged_cells=False) for name in names)
        sheets = [table for table in tables if table.height]
    except (zipfile.BadZipFile, CalamineError) as error:
        raise InputError(f"{path} is damaged, or is not an xlsx workbook ({error}).") from None
    sheets = [table for table in sheets if min(table.height, table.width) > 1] or sheets  # no notes
    if len(sheets) != 1:
        raise InputError(
            f"{path} has the sheets {', '.join(workbook.sheet_names[:12])}. Name one that holds"
            " the table: {path: ..., sheet: NAME}."
        )
    return map(_format_row, sheets[0].to_python(skip_empty_area=True))
