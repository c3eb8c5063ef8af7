"""Positions of predictors and responses."""

import re
from dataclasses import replace

from hess.core.arrays import StringArray
from hess.core.errors import InputError
from hess.core.features import Features
from hess.readers.gtf import GTF_SUFFIXES, read_gtf
from hess.readers.plink import read_sites
from hess.readers.text import roles
from hess.readers.text.cells import is_missing, is_number, normalize_label
from hess.readers.text.dialect import TableDialect, open_table
from hess.readers.text.files import get_format_suffix
from hess.readers.text.table import read_table
from hess.spec.data import Source

CHROMOSOME_PATTERN = re.compile(r"(?i)chr.+|\d{1,2}|[XYZW]|MT?|XY|[IVX]+|[23][LR]")
BED_COLUMNS = {"chrom": "1", "pos": "2", "end": "3", "id": "4"}


def _has_chrom_header(dialect: TableDialect) -> bool:
    labels = map(normalize_label, dialect.header or [])
    return not {"chrom", *map(normalize_label, roles.CHROM_ALIASES)}.isdisjoint(labels)


def _infer_headerless_columns(dialect: TableDialect) -> dict[str, str]:
    """Number the columns of a BED file, of GEMMA's annotation, or of id, chrom, pos and end."""
    columns = [
        [cell for cell in dialect.get_head_column(j) if not is_missing(cell) and cell != "-9"]
        for j in range(min(dialect.width, 4))
    ]
    is_chrom = [all(map(CHROMOSOME_PATTERN.fullmatch, cells)) for cells in columns]
    is_position = [
        all(map(is_number, cells)) and not chrom
        for cells, chrom in zip(columns, is_chrom, strict=True)
    ]
    is_bed = get_format_suffix(dialect.path) == ".bed" or is_position[1:3] == [True, True]
    if is_bed and dialect.width > 3:
        return BED_COLUMNS
    if dialect.width in (3, 4) and is_position[1] and is_chrom[2]:
        return {"id": "1", "pos": "2", "chrom": "3"} | ({"cM": "4"} if dialect.width == 4 else {})
    if dialect.width > 2 and is_chrom[1] and is_position[2]:
        has_end = is_position[3:] == [True] and all(map(str.isdecimal, columns[3]))
        return {"id": "1", "chrom": "2", "pos": "3"} | ({"end": "4"} if has_end else {})
    raise InputError(
        f"{dialect.path} has no header, and the roles of its columns are unclear. Number them in"
        " the run spec: {path: ..., columns: {id: 1, chrom: 2, pos: 3}}."
    )


def read_map(source: Source, known_names: StringArray | None = None) -> Features:
    """`known_names` selects among several ID columns."""
    suffix = get_format_suffix(source.path)
    if suffix in GTF_SUFFIXES:
        return read_gtf(source, known_names)
    dialect = open_table(source.path, source.sheet)
    if suffix in (".bim", ".map") and not _has_chrom_header(dialect) and not source.columns:
        return read_sites(source.path)
    if not _has_chrom_header(dialect) and any(map(is_number, dialect.header or [])):
        dialect = open_table(source.path, source.sheet, has_header=False)
    is_bed = suffix == ".bed"
    if not dialect.header and not source.columns:
        columns = _infer_headerless_columns(dialect)
        source, is_bed = source.model_copy(update={"columns": columns}), columns is BED_COLUMNS
    table = read_table(
        source,
        {"id": (*roles.ID_ALIASES, "symbol", *roles.SYMBOL_ALIASES), "chrom": roles.CHROM_ALIASES},
        {
            "pos": roles.POS_ALIASES,
            "end": roles.END_ALIASES,
            "cM": roles.CM_ALIASES,
            "symbol": roles.SYMBOL_ALIASES,
        },
        known_names=known_names,
        dialect=dialect,
    )
    if "pos" not in table and "cM" not in table:
        raise InputError(
            f"{source.path} has no column named 'pos' or 'cM'. Name the column in the file, or in"
            " the run spec: {path: ..., columns: {pos: NAME}}."
        )
    coordinates = {
        role.lower(): table.parse_numbers(role) for role in ("pos", "end", "cM") if role in table
    }
    if "pos" in table:
        coordinates = roles.convert_positions(
            coordinates, table.labels["pos"], source.position_unit, source.path
        )
    cells = table.columns
    features = roles.build_features(
        source.path, cells["id"], cells["chrom"], cells.get("symbol", []), coordinates
    )
    return replace(features, pos=features.pos + 1) if is_bed else features  # BED is 0-based
