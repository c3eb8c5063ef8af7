"""Pedigrees: a table with named columns, or a PLINK .fam file."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from hess.core.arrays import StringArray
from hess.core.errors import InputError
from hess.readers.limits import build_name_array
from hess.readers.names import match_samples, respell_names
from hess.readers.text.cells import is_missing
from hess.readers.text.files import read_numbered_lines
from hess.readers.text.table import read_table
from hess.spec.data import Source

SAMPLE_ALIASES = (
    "sample_id",
    "iid",
    "id",
    "individual",
    "individual_id",
    "subject",
    "animal",
    "name",
)
FAMILY_ALIASES = ("family_id", "fid", "fam", "famid", "pedigree", "ped", "pedigree_id", "sibship")
FATHER_ALIASES = ("father_id", "pat", "paternal_id", "sire", "dad", "dadid")
MOTHER_ALIASES = ("mother_id", "mat", "maternal_id", "dam", "mom", "momid")
FAM_COLUMNS = ("family", "sample", "father", "mother")
FAM_WIDTH = 6
MISSING_PARENT_CODES = ("0", "-9")


@dataclass(frozen=True)
class Pedigree:
    """A row per person. Unknown families and parents are empty."""

    path: Path
    samples: StringArray
    family: StringArray
    member: StringArray  # the person's name within the family
    father: StringArray  # as in `samples`; a parent without a row has a name that no sample has
    mother: StringArray


def read_pedigree(source: Source, known_samples: StringArray | None = None) -> Pedigree:
    """Use the sample column as IDs, or FAMILY_SAMPLE if that matches more `known_samples`.

    A parent is looked up by `member` within the family where there is such a column, and
    otherwise by sample.
    """
    lines, columns = _read_fam(source.path) if _is_fam(source.path) else _read_table(source)
    sample_ids, blank = columns["sample"], [""] * len(lines)
    has_parents = "father" in columns or "mother" in columns
    labels, member = columns.get("family", blank), columns.get("member", sample_ids)
    # With parent columns, 0 is PLINK's "no family"; otherwise it is a label like any other.
    family = ["" if is_missing(cell) or (has_parents and cell == "0") else cell for cell in labels]
    fathers, mothers = (
        _parse_parent_ids(columns.get(role, blank), member) for role in ("father", "mother")
    )
    qualified_ids = [f"{group}_{name}" for group, name in zip(labels, sample_ids, strict=True)]
    known_ids = set() if known_samples is None else set(known_samples.tolist())
    match_counts = [len(known_ids.intersection(names)) for names in (sample_ids, qualified_ids)]
    has_duplicates = len(set(sample_ids)) < len(sample_ids)
    samples = (
        qualified_ids
        if match_counts[1] > match_counts[0]
        or (has_duplicates and any(labels) and not match_counts[0])
        else sample_ids
    )
    typed_samples = samples
    if known_samples is not None:
        samples = respell_names(
            build_name_array(samples, source.path), known_samples, match_samples
        ).tolist()

    def make_row_error(row: int, reason: str) -> InputError:
        return InputError(f"{source.path}, line {lines[row]}: {reason}.")

    occurrence_counts = Counter[str]()
    for row, name in enumerate(samples):
        occurrence_counts[name] += 1
        if not sample_ids[row]:
            raise make_row_error(row, "the sample has no name")
        if occurrence_counts[name] > 1:
            raise make_row_error(row, f"{name} is listed again. Give each person one row")

    sample_by_id = dict(zip(typed_samples, samples, strict=True))
    sample_by_member = dict(zip(zip(family, member, strict=True), samples, strict=True))

    family_scoped_ids = _find_family_scoped_ids(family, fathers, mothers) - sample_by_id.keys()
    family_scoped_ids |= set(member) if "member" in columns else set()

    def resolve_parent(group: str, parent: str) -> str:
        if not parent or (group, parent) in sample_by_member:
            return sample_by_member[group, parent] if parent else ""
        if parent in family_scoped_ids:
            return f"{parent} of family {group}"
        return sample_by_id.get(parent, parent)

    father, mother = (list(map(resolve_parent, family, parents)) for parents in (fathers, mothers))
    for row, name in enumerate(samples):
        if name in (father[row], mother[row]):
            raise make_row_error(row, f"{name} is listed as their own parent")
        if father[row] and father[row] == mother[row]:
            raise make_row_error(row, f"{father[row]} is both the father and the mother of {name}")
    names = (
        build_name_array(column, source.path)
        for column in (samples, family, member, father, mother)
    )
    return Pedigree(source.path, *names)


def _parse_parent_ids(cells: list[str], members: list[str]) -> list[str]:
    """Empty where unknown. pandas writes 7 as 7.0 in a column that has gaps."""
    member_ids = set(members)
    names = (cell if cell in member_ids else re.sub(r"^(-?\d+)\.0$", r"\1", cell) for cell in cells)
    return ["" if name in MISSING_PARENT_CODES or is_missing(name) else name for name in names]


def _find_family_scoped_ids(family: list[str], fathers: list[str], mothers: list[str]) -> set[str]:
    """Parent IDs that recur across families, such as numbers or `dad`, so are family-scoped."""
    pairs = {pair for parents in (fathers, mothers) for pair in zip(family, parents, strict=True)}
    family_counts, half_family_count = (
        Counter(name for _, name in pairs),
        max(len(set(family)) / 2, 1),
    )
    return {
        name
        for name, count in family_counts.items()
        if count > (1 if name.isdecimal() else half_family_count)
    }


def _is_fam(path: Path) -> bool:
    return path.name.lower().removesuffix(".gz").endswith((".fam", ".tfam", ".ped"))


def _read_table(source: Source) -> tuple[list[int], dict[str, list[str]]]:
    optional = {
        "family": FAMILY_ALIASES,
        "father": FATHER_ALIASES,
        "mother": MOTHER_ALIASES,
        "member": (),
    }
    table = read_table(source, {"sample": SAMPLE_ALIASES}, optional)
    if "family" not in table and not ("father" in table and "mother" in table):
        raise InputError(
            f"{source.path} needs a column named 'family', or both 'father' and 'mother'. Name it "
            "in the file, or in the run spec: {path: ..., columns: {family: NAME}}."
        )
    return table.lines, table.columns


def _read_fam(path: Path) -> tuple[list[int], dict[str, list[str]]]:
    lines = (line for line in read_numbered_lines(path) if not line[1].startswith("#"))
    rows = {line_number: line.split(maxsplit=FAM_WIDTH)[:FAM_WIDTH] for line_number, line in lines}
    if not rows:
        raise InputError(f"{path} holds no data.")
    for line_number, cells in rows.items():
        if len(cells) < FAM_WIDTH - 1:
            raise InputError(
                f"{path}, line {line_number}: {len(cells)} fields, but a .fam file has"
                f" {FAM_WIDTH}: family, sample, father, mother, sex and phenotype."
            )
    columns = {role: [row[i] for row in rows.values()] for i, role in enumerate(FAM_COLUMNS)}
    return list(rows), columns
