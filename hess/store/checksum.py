"""Checksums of whole files, and the trailer that holds the checksum of an HDF5 file.

HDF5's Fletcher-32 filter covers neither attributes, scalars, strings nor the file's structure, and
the library can hang on damaged structure. The trailer is verified before HDF5 parses any byte.
HDF5 readers ignore bytes past the end address in the superblock.
"""

import os
from pathlib import Path
from typing import BinaryIO

import xxhash

TRAILER_PREFIX = b"\nhess xxh3-64 "
TRAILER_BYTES = len(TRAILER_PREFIX) + 16
BLOCK_BYTES = 2**18  # fits in the L2 cache


def _hash_prefix(stream: BinaryIO, byte_count: int) -> str:
    digest = xxhash.xxh3_64()
    stream.seek(0)
    for offset in range(0, byte_count, BLOCK_BYTES):
        digest.update(stream.read(min(BLOCK_BYTES, byte_count - offset)))
    return digest.hexdigest()


def compute_file_checksum(path: Path) -> str:
    with path.open("rb") as stream:
        return _hash_prefix(stream, stream.seek(0, os.SEEK_END))


def _build_trailer(stream: BinaryIO, byte_count: int) -> bytes:
    return TRAILER_PREFIX + _hash_prefix(stream, byte_count).encode()


def append_trailer(stream: BinaryIO) -> None:
    stream.write(_build_trailer(stream, stream.seek(0, os.SEEK_END)))


def read_trailer(stream: BinaryIO) -> bytes | None:
    """Return the trailer, or None if the file has none."""
    stream.seek(max(stream.seek(0, os.SEEK_END) - TRAILER_BYTES, 0))
    trailer = stream.read()
    return trailer if trailer.startswith(TRAILER_PREFIX) else None


def matches_trailer(stream: BinaryIO) -> bool:
    trailer = read_trailer(stream)
    return trailer == _build_trailer(stream, stream.seek(0, os.SEEK_END) - TRAILER_BYTES)
