"""The files that make up one input: the matches of a glob, and their side files."""

import re
from contextlib import suppress
from pathlib import Path

from hess.core.errors import InputError
from hess.readers.bgen import get_sample_file
from hess.readers.crosses.qtl2 import CONTROL_SUFFIXES, list_control_files
from hess.readers.plink import FILESETS, find_plink_fileset, list_plink_files
from hess.readers.text.files import get_format_suffix
from hess.readers.text.genotype_tables import list_012_side_files

SIDE_FILE_SUFFIXES = (".tbi", ".csi", ".bgi", ".sample", ".log", ".nosex", ".hh", ".indv", ".pos")


def _get_natural_sort_key(path: Path) -> list[str]:
    return [part.zfill(12) if part.isdecimal() else part for part in re.split(r"(\d+)", str(path))]


def expand_glob(path: Path) -> list[Path]:
    """Return the data files that `path` matches, chr2 before chr10; or `path` if it is no glob."""
    root = next((parent for parent in path.parents if parent.is_dir()), Path())
    pattern = str(path.relative_to(root))
    if path.exists() or not re.search(r"[*?[]", pattern):
        return [path]
    matches = set()
    # A PLINK prefix has no suffix.
    for suffix in ("", *(fileset[0] for fileset in FILESETS)):
        for match in filter(Path.is_file, root.glob(pattern + suffix)):
            if match.suffix not in SIDE_FILE_SUFFIXES:
                matches.add((find_plink_fileset(match) or [match])[0])
        if matches:
            return sorted(matches, key=_get_natural_sort_key)
    raise InputError(f"No file matches {path}.")


def list_member_files(path: Path) -> list[Path]:
    """Return every existing file that is read when the spec names `path`, in a fixed order."""
    files = set()
    with suppress(InputError, OSError, ValueError):  # the reader reports these
        for member in expand_glob(path):
            files.update([member, *list_plink_files(member)])
            suffix = get_format_suffix(member)
            if suffix == ".bgen":
                files.add(get_sample_file(member))
            elif suffix == ".012":
                files.update(list_012_side_files(member))
            elif suffix in CONTROL_SUFFIXES:
                files.update(list_control_files(member))
    return sorted(filter(Path.is_file, files))
