"""Tables with a feature and its position in each row, and a column for each sample.

These are phenotype BED, dosage tables headed CHROM POS REF ALT, featureCounts, PLINK's .traw,
HapMap and GeneNetwork's .geno.
"""

import re
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import PurePath

import numpy as np

from hess.core.arrays import FloatArray, StringArray
from hess.core.errors import InputError
from hess.core.features import Features
from hess.readers.matrix import Matrix
from hess.readers.text import roles
from hess.readers.text.cells import is_number, normalize_label
from hess.readers.text.columns import find_text_columns, move_columns_first
from hess.readers.text.dialect import TableDialect
from hess.readers.text.letters import has_letter_genotypes
from hess.readers.text.rows import Rows, read_number_rows, read_token_rows
from hess.readers.variants import build_variant_features, extract_individual_ids

MAX_LABEL_COLUMNS = 30  # searched at each end of the header
MAX_UNKNOWN_COLUMNS = 1  # between annotation columns; a longer run holds samples
ROLE_LABELS = {
    "chrom": ("chrom", *roles.CHROM_ALIASES),
    "pos": ("pos", *(alias for alias in roles.POS_ALIASES if alias != "s1")),
    "end": ("end", *(alias for alias in roles.END_ALIASES if alias != "s2")),
    "cm": ("cm", *roles.CM_ALIASES),
    "id": ("id", *roles.ID_ALIASES, "pid", "locus", "rs", ""),
    "symbol": ("symbol", *roles.SYMBOL_ALIASES),
    "counted": ("counted", "alt", "effect_allele", "a1", "allele1"),
    "other": ("ref", "other_allele", "a2", "allele2", "alt"),
}
IGNORED_LABELS = frozenset(
    {"strand", "strd", "score", "length", "gid", "group", "groupid", "info", "qual", "filter"}
    | {"alleles", "assembly", "center", "protlsid", "assaylsid", "panellsid", "qccode"}
    | {"maf", "af", "freq", "rsq", "gc", "gccontent", "mbmm9", "mbmm10", "mbmm39"}
)


@dataclass(frozen=True)
class AnnotatedTable:
    dialect: TableDialect  # with the annotation columns first
    indices: dict[str, int]  # by role
    label_count: int
    is_bed: bool


def _has_alleles(dialect: TableDialect, columns_by_label: dict[str, int], label: str) -> bool:
    """A1 and A2 can also be samples, named by their wells."""
    return label not in ("a1", "a2") or not (
        "a3" in columns_by_label
        or all(map(is_number, dialect.get_head_column(columns_by_label[label])))
    )


def detect_annotated_table(
    dialect: TableDialect, id_column: str | None = None
) -> AnnotatedTable | None:
    """Find the roles of the first and last columns; None without a chromosome and a position."""
    header = dialect.header or []
    searched = sorted(
        {*range(len(header))[:MAX_LABEL_COLUMNS], *range(len(header))[-MAX_LABEL_COLUMNS:]}
    )
    by_label = {normalize_label(header[j]): j for j in reversed(searched)}
    indices: dict[str, int] = {}
    label_columns = {j for label, j in by_label.items() if label in IGNORED_LABELS}
    for role, aliases in ROLE_LABELS.items():
        labels = [label for label in map(normalize_label, aliases) if label in by_label]
        if role in ("counted", "other"):
            labels = [
                label
                for label in labels
                if by_label[label] not in indices.values()
                and _has_alleles(dialect, by_label, label)
            ]
        label_columns.update(by_label[label] for label in labels)
        if labels:
            indices[role] = by_label[labels[0]]
    if "chrom" not in indices or indices.keys().isdisjoint(("pos", "cm")):
        return None
    if "format" in by_label:
        raise InputError(f"{dialect.path} is a VCF that does not start with ##fileformat=VCF.")
    is_bed = [indices.get(role) for role in ("chrom", "pos", "end")] == [
        0,
        1,
        2,
    ] and "start" in header[1].lower()
    if id_column is not None:
        indices["id"] = dialect.find_column(id_column, "id")
    elif is_bed and len(header) > 4 and normalize_label(header[3]) not in IGNORED_LABELS | {"ref"}:
        indices["id"] = 3
    elif (
        "id" not in indices
        and 0 not in label_columns
        and (1 in label_columns or not any(map(is_number, dialect.get_head_column(0))))
    ):
        indices["id"] = 0
    elif "id" not in indices and "symbol" in indices:
        indices["id"] = indices["symbol"]
    label_columns.update(indices.values())
    for left, right in pairwise(sorted(label_columns)):
        if right - left <= MAX_UNKNOWN_COLUMNS + 1:
            label_columns.update(range(left, right))
    order = sorted(label_columns)
    indices = {role: order.index(column) for role, column in indices.items()}
    return AnnotatedTable(move_columns_first(dialect, order), indices, len(order), is_bed)


def read_annotated(
    table: AnnotatedTable,
    *,
    is_genotype: bool,
    has_codes: bool = False,
    position_unit: str | None = None,
) -> tuple[Matrix, list[str]]:
    """Return the matrix and, if its cells are codes, the tokens that its values index."""
    dialect, label_count = table.dialect, table.label_count
    if is_genotype and (has_codes or has_letter_genotypes(dialect, label_count)):
        rows = read_token_rows(dialect, label_count)
    else:
        leading = [*range(label_count), *find_text_columns(dialect, label_count)]
        dtype = np.float32 if is_genotype else np.float64
        rows = read_number_rows(move_columns_first(dialect, leading), len(leading), dtype)
    samples = rows.get_value_headers()
    matrix = Matrix(
        dialect.path,
        rows.values,
        _build_features(rows, table, is_genotype, position_unit),
        samples,
        alternative_sample_ids=_strip_alignment_paths(samples),
        notes=rows.notes,
    )
    is_traw = "counted" in map(normalize_label, (dialect.header or [])[:label_count])
    if is_traw and (individuals := extract_individual_ids(samples)) is not None:
        matrix = replace(matrix, samples=individuals, alternative_sample_ids=samples)
    return matrix, rows.tokens


def _strip_alignment_paths(samples: StringArray) -> StringArray | None:
    """featureCounts names each sample by the path of its alignments."""
    if not all(name.endswith((".bam", ".sam", ".cram")) for name in samples.tolist()):
        return None
    pattern = re.compile(r"([._]?Aligned.*|([._](sorted|sort|dedup|markdup))*\.(bam|sam|cram))$")
    return np.array([pattern.sub("", PurePath(name).name) for name in samples.tolist()])


def _parse_coordinates(rows: Rows, column: int, reduction: np.ufunc) -> FloatArray:
    """featureCounts lists the coordinates of all exons, joined by semicolons."""
    if not any(";" in cell for cell in rows.labels[column]):
        return rows.parse_label_column(column)
    parts = [cell.split(";") for cell in rows.labels[column]]
    counts = np.array(list(map(len, parts)))
    labels = [[part for cell in parts for part in cell]] * (column + 1)
    exons = replace(rows, labels=labels, lines=np.repeat(rows.lines, counts).tolist())
    return reduction.reduceat(exons.parse_label_column(column), np.cumsum(counts) - counts)


def _build_features(
    rows: Rows, table: AnnotatedTable, is_genotype: bool, position_unit: str | None
) -> Features:
    indices, path, row_count = table.indices, rows.dialect.path, len(rows.lines)
    coordinates: dict[str, FloatArray] = {
        role: _parse_coordinates(rows, indices[role], np.fmax if role == "end" else np.fmin)
        for role in ("pos", "end", "cm")
        if role in indices
    }
    if "pos" in indices:
        label = (rows.dialect.header or [])[indices["pos"]]
        coordinates = roles.convert_positions(coordinates, label, position_unit, path)
    if table.is_bed and "pos" in coordinates:
        coordinates["pos"] += 1  # BED is 0-based

    def get_cells(role: str) -> list[str]:
        return rows.labels[indices[role]] if role in indices else [""] * row_count

    chrom = [cell.partition(";")[0].removesuffix(".0") for cell in get_cells("chrom")]
    if is_genotype:
        pos = coordinates.get("pos", np.full(row_count, np.nan))
        alleles = get_cells("counted"), get_cells("other")
        return build_variant_features(
            path, get_cells("id"), chrom, pos, *alleles, coordinates.get("cm", 0.0)
        )
    names, symbols = get_cells("id"), get_cells("symbol")
    return roles.build_features(path, names, chrom, symbols, coordinates)
