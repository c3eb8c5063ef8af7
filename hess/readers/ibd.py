"""User-supplied IBD estimates, and allele frequencies for computing IBD."""

from dataclasses import dataclass

from hess.core.arrays import FloatArray, StringArray
from hess.core.errors import InputError
from hess.readers.text.roles import ID_ALIASES
from hess.readers.text.table import Table, read_table
from hess.spec.data import Source

ROUNDING_TOLERANCE = 0.01


@dataclass(frozen=True)
class PairwiseIbd:
    """A row per pair and marker."""

    family: (
        StringArray | None
    )  # if given, `first_sample` and `second_sample` may be names within the family
    first_sample: StringArray
    second_sample: StringArray
    marker: StringArray
    ibd_count: FloatArray  # expected alleles shared, 0 to 2; NaN if missing


def read_ibd(source: Source) -> PairwiseIbd:
    """The count itself, or the probabilities of sharing 1 and 2 alleles as MERLIN writes them."""
    table = read_table(
        source,
        {
            "sample1": ("id1", "iid1"),
            "sample2": ("id2", "iid2"),
            "predictor": (*ID_ALIASES, "locus"),
        },
        {"ibd": ("z",), "p1": ("z1",), "p2": ("z2",), "family": ("fid", "fid1")},
    )
    if "ibd" in table:
        count = _read_bounded_column(table, "ibd", 2)
    elif "p1" in table and "p2" in table:
        count = _read_bounded_column(table, "p1", 1) + 2 * _read_bounded_column(table, "p2", 1)
    else:
        raise InputError(
            f"{source.path} needs a column ibd, the expected number of alleles shared (0 to 2), "
            "or columns p1 and p2, the probabilities of sharing one and two."
        )
    family = table.get_raw_cells("family") if "family" in table else None
    first, second, marker = (
        table.get_raw_cells(role) for role in ("sample1", "sample2", "predictor")
    )
    return PairwiseIbd(family, first, second, marker, count.clip(0, 2))


def read_frequencies(source: Source) -> tuple[StringArray, FloatArray]:
    table = read_table(source, {"id": ID_ALIASES, "frequency": ("freq", "af")})
    return table.get_raw_cells("id"), _read_bounded_column(table, "frequency", 1).clip(0, 1)


def _read_bounded_column(table: Table, role: str, upper_bound: float) -> FloatArray:
    values = table.parse_numbers(role)
    out_of_range = (values < -ROUNDING_TOLERANCE) | (values > upper_bound + ROUNDING_TOLERANCE)
    if out_of_range.any():
        row = int(out_of_range.argmax())
        raise InputError(
            f"{table.source.path}, line {table.lines[row]}: {table.labels[role]} is "
            f"{values[row]:g}, but must be from 0 to {upper_bound}."
        )
    return values
