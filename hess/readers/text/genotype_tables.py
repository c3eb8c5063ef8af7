"""Text formats of genotypes: PLINK's .raw, vcftools' .012 and GEMMA's mean genotypes."""

import re
from pathlib import Path

import numpy as np

from hess.core.errors import InputError
from hess.core.features import Features
from hess.readers.limits import build_name_array
from hess.readers.matrix import Matrix, make_empty_names
from hess.readers.text.cells import is_missing, is_number, normalize_label
from hess.readers.text.dialect import TableDialect, detect_dialect, open_table
from hess.readers.text.files import read_numbered_lines
from hess.readers.text.rows import Rows, read_number_rows
from hess.readers.variants import build_plink_sample_ids, build_variant_features, parse_sex_codes

RAW_COLUMNS = ["fid", "iid", "pat", "mat", "sex", "phenotype"]
ALLELE_PATTERN = re.compile(r"[A-Za-z]+|[-*.0]|<.*>")


def is_raw_table(dialect: TableDialect) -> bool:
    return [normalize_label(label) for label in (dialect.header or [])[:6]] == RAW_COLUMNS


def read_raw(dialect: TableDialect) -> Matrix:
    rows = read_number_rows(dialect, len(RAW_COLUMNS), np.float32)
    # A column is ID_A, or ID_A(/G) with the other allele; ID_HET is a dominance term.
    parts = [label.rpartition("_") for label in rows.get_value_headers().tolist()]
    alleles = [part[2].rstrip(")").partition("(/") for part in parts]
    features = Features.from_names(
        [name or allele for name, _, allele in parts],
        counted_allele=[allele[0] for allele in alleles],
        other_allele=[allele[2] for allele in alleles],
    )
    samples, other = build_plink_sample_ids(rows.get_names(0), rows.get_names(1))
    matrix = Matrix(
        dialect.path,
        rows.values.T,
        features,
        samples,
        alternative_sample_ids=other,
        sex=parse_sex_codes(rows.labels[RAW_COLUMNS.index("sex")]),
        notes=rows.notes,
    )
    dominance = features.counted_allele == "HET"
    return matrix.take_features(~dominance) if dominance.any() else matrix


def is_mean_genotype_table(dialect: TableDialect) -> bool:
    """Whether there is no header, and each row has a name, two alleles and then numbers."""
    if dialect.header or dialect.width < 5:
        return False
    rows = dialect.split_head(5)
    return any(
        cell.isalpha() and not is_missing(cell) for row in rows for cell in row[1:3]
    ) and all(
        all(map(ALLELE_PATTERN.fullmatch, row[1:3]))
        and all(is_number(cell) or is_missing(cell) for cell in row[3:])
        for row in rows
    )


def read_mean_genotypes(dialect: TableDialect) -> Matrix:
    """The dosages count the first allele, and the samples have no names."""
    rows = read_number_rows(dialect, 3, np.float32)
    names, counted, other = rows.labels
    features = build_variant_features(
        dialect.path, names, [""] * len(names), np.zeros(len(names)), counted, other
    )
    return Matrix(dialect.path, rows.values, features, make_empty_names(rows.values.shape[1]))


def list_012_side_files(path: Path) -> list[Path]:
    """Return the files of sample names and of positions; they may not exist."""
    stem = str(path).removesuffix(".gz")
    plain_files = [Path(f"{stem}{suffix}") for suffix in (".indv", ".pos")]
    return [
        zipped if not plain.exists() and (zipped := Path(f"{plain}.gz")).exists() else plain
        for plain in plain_files
    ]


def read_012(path: Path) -> Matrix:
    """Each row is a 0-based row index and a sample's ALT counts, with -1 where missing."""
    rows = read_number_rows(open_table(path, has_header=False), 1, np.float32)
    if rows.labels[0] != [str(row) for row in range(len(rows.lines))]:
        raise InputError(f"{path}: the first column of a .012 file must count its rows from 0.")
    for row in rows.values:
        row[row == -1] = np.nan
    sample_file, site_file = list_012_side_files(path)
    samples = build_name_array([line.strip() for _, line in read_numbered_lines(sample_file)], path)
    features = _read_012_sites(site_file)
    for side_file, actual, expected in zip(
        (sample_file, site_file), (len(samples), len(features)), rows.values.shape, strict=True
    ):
        if actual != expected:
            raise InputError(
                f"{side_file} has {actual:,} lines, but {path.name} needs {expected:,}. The files"
                " do not belong together."
            )
    return Matrix(path, rows.values.T, features, samples)


def _read_012_sites(path: Path) -> Features:
    dialect = detect_dialect(path, read_numbered_lines(path), has_header=False)
    if dialect.width != 2:
        raise InputError(f"{path} has {dialect.width} columns, not a chromosome and a position.")
    lines, cells = dialect.read_cells()
    chrom, pos = cells[::2], cells[1::2]
    positions = Rows(dialect, [chrom, pos], np.empty(0), lines).parse_label_column(1)
    blank = [""] * len(chrom)
    return build_variant_features(path, blank, chrom, positions, blank, blank)
