"""Write tab-separated tables."""

from pathlib import Path

import polars as pl

from hess.core.arrays import FloatArray

SIGNIFICANT_DIGITS = 7
MIN_ROUNDED_MAGNITUDE = 1e-15  # below this, rounding a float does not shorten its decimal form
FORMULA_PATTERN = r"^'*\s*[=+\-@]"
NUMBER_PATTERN = r"^[+\-]?[0-9.]*$"  # a sign by itself, or a number


def _escape_formulas(cells: pl.Series) -> pl.Series:
    """Put an apostrophe before what a spreadsheet would evaluate; quoting does not stop it."""
    is_formula = cells.str.contains(FORMULA_PATTERN) & ~cells.str.contains(NUMBER_PATTERN)
    return (
        ("'" + cells).zip_with(is_formula, cells).alias(cells.name) if is_formula.any() else cells
    )


def _round_numbers(numbers: pl.Series) -> pl.Series:
    numbers = numbers.cast(pl.Float64).fill_nan(None)
    rounded = numbers.round_sig_figs(SIGNIFICANT_DIGITS)
    tiny_indices = numbers.abs().is_between(0, MIN_ROUNDED_MAGNITUDE, closed="right").arg_true()
    if not len(tiny_indices):
        return rounded
    formatted = [f"{number:.{SIGNIFICANT_DIGITS}g}" for number in numbers.gather(tiny_indices)]
    return rounded.cast(pl.String).scatter(tiny_indices, formatted)


def _format_column(column: pl.Series) -> pl.Series:
    if column.dtype == pl.String:
        return _escape_formulas(column)
    return _round_numbers(column) if column.dtype.is_float() else column


def write_tsv(table: pl.DataFrame, path: Path) -> None:
    """Unknown values, null or NaN, are written as NA."""
    header = _escape_formulas(pl.Series(table.columns))
    cells = pl.DataFrame(dict(zip(header, map(_format_column, table), strict=True)))
    with path.open("wb") as file:
        cells.write_csv(file, separator="\t", null_value="NA")


def write_matrix(keys: pl.DataFrame, names: list[str], values: FloatArray, path: Path) -> None:
    """Write `keys`, then a column for each row of `values`, in single precision.

    With thousands of columns, `write_tsv` would spend its time on rounding them one by one.
    """
    header = _escape_formulas(pl.Series([*keys.columns, *names])).to_list()
    numbers = pl.from_numpy(values.astype("float32").T, header[keys.width :], orient="row")
    with path.open("wb") as file:
        table = pl.DataFrame(list(map(_format_column, keys))).hstack(numbers)
        table.write_csv(file, separator="\t", null_value="NA")


def write_tables(tables: dict[str, pl.DataFrame], staging_directory: Path) -> None:
    for name, table in tables.items():
        write_tsv(table, staging_directory / f"{name}.tsv")
