"""The input files of a command, which no output may replace or delete."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hess.readers.input_files import list_member_files


def list_input_files(*sources: Any) -> list[Path]:
    """Return every path in `sources`, which are paths, None, or mappings such as a stored spec."""
    return [path for source in sources for path in _iterate_paths(source)]


def _iterate_paths(source: Any) -> Iterator[Path]:
    if isinstance(source, dict):
        paths = source.get("paths")  # other lists hold names
        for value in [*source.values(), *(paths if isinstance(paths, list) else [])]:
            yield from _iterate_paths(value)
    elif isinstance(source, str | Path):  # JSON does not tell a path from other text
        yield (path := Path(source))
        yield from list_member_files(path)
