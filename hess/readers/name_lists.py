"""Files that list names, such as the samples to leave out."""

from pathlib import Path

from hess.core.arrays import StringArray
from hess.readers.limits import build_name_array
from hess.readers.text.cells import is_id_header
from hess.readers.text.dialect import detect_separator, split_line
from hess.readers.text.files import read_table_lines


def read_name_candidates(path: Path) -> list[StringArray]:
    """Return each reading of the list: whole lines, then FID_IID, column 2 and column 1."""
    lines = [line.strip(" \t,;") for _, line in read_table_lines(path)]
    lines = [line for line in lines if not line.lstrip('"').startswith("#")]
    candidates = [[line.strip('"') for line in lines]]
    if lines and len(split_line(lines[-1], separator := detect_separator(lines[:24]))) > 1:
        rows = [[*split_line(line, separator), ""] for line in lines]
        first, second = ([row[j] for row in rows] for j in (0, 1))
        candidates += [list(map("_".join, zip(first, second, strict=True))), second, first]
    return [build_name_array(names, path) for names in candidates]


def drop_header_name(names: StringArray) -> StringArray:
    """Drop a first entry such as `sample` or `FID_IID`."""
    is_header = len(names) and (is_id_header(names[0]) or names[0].upper() == "FID_IID")
    return names[1:] if is_header else names
