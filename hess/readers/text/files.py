"""The lines of a table: text, plain or gzipped, or a Parquet or xlsx file."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from isal import igzip, isal_zlib

from hess.core.errors import InputError
from hess.readers import limits
from hess.readers.text.frames import read_parquet_lines, read_workbook_lines

Line = tuple[int, str]  # counted from 1, without the line end
GZIP_MAGIC = b"\x1f\x8b"
DECOMPRESSION_ERRORS: tuple[Any, ...] = (
    EOFError,
    zlib.error,
    isal_zlib.error,
    igzip.BadGzipFile,
    zipfile.BadZipFile,
)
BUFFER_BYTES = 2**16
CONTENT_PATTERN = re.compile(r'[^\s,;|"]')
PARQUET_SUFFIXES = (".parquet", ".pq")
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")


def get_format_suffix(path: Path) -> str:
    """Return the lower-case suffix, without that of gzip."""
    return Path(re.sub(r"\.b?gz$", "", path.name.lower())).suffix


def is_frame_file(path: Path) -> bool:
    return path.suffix.lower() in PARQUET_SUFFIXES + WORKBOOK_SUFFIXES


def _open_bytes(path: Path, stack: ExitStack) -> Any:
    """Open a file, or the member of a zip archive that is written as archive.zip/member."""
    for archive in path.parents:
        if archive.suffix.lower() == ".zip" and archive.is_file():
            member = path.relative_to(archive).as_posix()
            try:
                return stack.enter_context(zipfile.ZipFile(archive)).open(member)
            except KeyError:
                raise InputError(f"{archive} has no file named {member}.") from None
            except RuntimeError as error:  # encrypted, or an unknown compression method
                raise InputError(f"{archive} cannot be unpacked: {error}.") from None
    return io.FileIO(path)


@contextmanager
def open_decompressed(path: Path) -> Iterator[Any]:
    """The file's bytes, decompressed."""
    try:
        with ExitStack() as stack, io.BufferedReader(_open_bytes(path, stack), BUFFER_BYTES) as raw:
            yield igzip.IGzipFile(fileobj=raw) if raw.peek(2).startswith(GZIP_MAGIC) else raw
    except UnicodeDecodeError:
        raise InputError(
            f"{path} is not UTF-8 text. Save it as a UTF-8 table (CSV or tab-separated)."
        ) from None
    except DECOMPRESSION_ERRORS:
        raise InputError(
            f"{path}: the compressed file is truncated or damaged. Copy it again."
        ) from None


def read_numbered_lines(path: Path) -> Iterator[Line]:
    """Every line of a text file that holds more than separators."""
    max_length, last_content = limits.MAX_LINE_LENGTH, 0
    with open_decompressed(path) as stream, io.TextIOWrapper(stream, encoding="utf-8-sig") as file:
        for line_number, line in enumerate(iter(partial(file.readline, max_length + 1), ""), 1):
            if len(line) > max_length:
                raise limits.make_long_line_error(path, line_number)
            if CONTENT_PATTERN.search(line):
                last_content = line_number
                yield line_number, line.rstrip("\n")
            elif line_number - last_content > limits.MAX_EMPTY_LINES:
                raise InputError(
                    f"{path} has more than {limits.MAX_EMPTY_LINES:,} empty lines after line"
                    f" {last_content}, which is the limit."
                )


def read_table_lines(path: Path, sheet: str | None = None) -> Iterator[Line]:
    """Like `read_numbered_lines`; the rows of a Parquet or xlsx file become tab-separated lines."""
    if not is_frame_file(path):
        return read_numbered_lines(path)
    is_parquet = path.suffix.lower() in PARQUET_SUFFIXES
    lines = read_parquet_lines(path) if is_parquet else read_workbook_lines(path, sheet)
    return (line for line in enumerate(lines, 1) if CONTENT_PATTERN.search(line[1]))
