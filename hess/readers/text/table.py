"""Small tables with named columns: maps, pedigrees, groups."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from hess.core.arrays import FloatArray, StringArray
from hess.core.errors import InputError
from hess.readers.limits import build_name_array, require_short_names
from hess.readers.names import count_matches, match_names
from hess.readers.text.cells import is_missing, normalize_label
from hess.readers.text.dialect import TableDialect, open_table
from hess.readers.text.numbers import NumberReader
from hess.spec.data import Source


@dataclass(frozen=True)
class Table:
    """Text cells by role. An optional column that the file lacks is not `in` the table."""

    source: Source
    separator: str
    lines: list[int]  # each row's line in the file
    labels: dict[str, str]  # each role's header cell
    columns: dict[str, list[str]]

    def __contains__(self, role: str) -> bool:
        return role in self.columns

    def get_raw_cells(self, role: str) -> StringArray:
        """Cells exactly as typed."""
        return build_name_array(self.columns[role], self.source.path)

    def get_text(self, role: str) -> StringArray:
        """Cells as typed, but empty where missing."""
        cells = self.get_raw_cells(role)
        for token in filter(is_missing, set(self.columns[role])):
            cells[cells == token] = ""
        return cells

    def parse_numbers(self, role: str) -> FloatArray:
        reader = NumberReader(self.source.path, self.separator)
        return reader.parse_column(self.columns[role], self.lines, self.labels[role])


def get_configured_columns(source: Source, roles: Sequence[str]) -> dict[str, str]:
    """Return the name or number of the column that the spec gives for each role."""
    configured = source.columns or {}
    if isinstance(configured, dict):
        columns = {
            role: name
            for role, name in configured.items()
            if role in roles and isinstance(name, str)
        }
        if len(columns) == len(configured):
            return columns
    raise InputError(
        f"{source.path}: `columns` must map roles ({', '.join(roles)}) to column names or numbers."
    )


def read_table(
    source: Source,
    required: Mapping[str, Sequence[str]],
    optional: Mapping[str, Sequence[str]] | None = None,
    *,
    known_names: StringArray | None = None,
    dialect: TableDialect | None = None,
) -> Table:
    """Find a column for each role, by the role's name or one of its synonyms, in that order.

    Case and punctuation do not count, and `source.columns` can name or number the column of any
    role. The first role may also be a first column without a label, as R and pandas write row
    names. If several columns could have the first role, `known_names` selects among them.
    `dialect` is the table if it is already open.
    """
    dialect = dialect or open_table(source.path, source.sheet)
    roles = {**required, **(optional or {})}
    id_role, header = next(iter(roles)), dialect.header or []
    configured = get_configured_columns(source, list(roles))
    labels = [normalize_label(label) for label in header]
    candidates: dict[str, list[int]] = {}
    for role, synonyms in roles.items():
        aliases = map(normalize_label, [role, *synonyms, *([""] if role == id_role else [])])
        found = [label for label in aliases if label in labels]
        if role in configured:
            candidates[role] = [dialect.find_column(configured[role], role)]
        elif found and found[0] and labels.count(found[0]) > 1:
            raise InputError(f"{source.path} has more than one column named {found[0]!r}.")
        elif found:
            candidates[role] = list(map(labels.index, found))
        elif role in required:
            raise dialect.make_column_error(role, role)
    line_numbers, cells = dialect.read_cells()
    indices = {role: columns[0] for role, columns in candidates.items()}
    if known_names is not None and len(candidates[id_role]) > 1:
        id_columns = [cells[j :: dialect.width] for j in candidates[id_role]]
        names = [build_name_array(column, source.path) for column in id_columns]
        indices[id_role] = candidates[id_role][select_matching_names(names, known_names)]
    columns = {role: cells[index :: dialect.width] for role, index in indices.items()}
    for column in columns.values():
        require_short_names(column, source.path)
    return Table(
        source,
        dialect.separator,
        line_numbers,
        {role: header[index] if header else str(index + 1) for role, index in indices.items()},
        columns,
    )


def select_matching_names(candidates: Sequence[StringArray], known_names: StringArray) -> int:
    """Return the index of the first candidate that matches nearly as many names as any."""
    counts = []
    for names in candidates:
        counts.append(count_matches(match_names(known_names, names)))
        if 2 * counts[0] >= len(known_names):
            break
    return next(index for index, count in enumerate(counts) if 2 * count >= max(counts))
