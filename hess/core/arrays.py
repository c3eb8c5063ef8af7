"""Array type aliases, block ranges, and aligned allocation for the SIMD kernels."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

FloatArray = NDArray[np.floating[Any]]
IntArray = NDArray[np.integer[Any]]
BoolArray = NDArray[np.bool_]
StringArray = NDArray[np.str_]

CACHE_LINE_BYTES = 64


def split_blocks(item_count: int, block_size: int) -> list[slice]:
    return [
        slice(start, min(start + block_size, item_count))
        for start in range(0, item_count, block_size)
    ]


def allocate_aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """Allocate zeros at a cache-line boundary: a vector load across two lines costs double."""
    n_bytes = math.prod(shape) * np.dtype(dtype).itemsize
    buffer = np.zeros(n_bytes + 2 * CACHE_LINE_BYTES, np.uint8)
    return buffer[-buffer.ctypes.data % CACHE_LINE_BYTES :][:n_bytes].view(dtype).reshape(shape)


def copy_aligned(values: NDArray[Any]) -> NDArray[Any]:
    copy = allocate_aligned_zeros(values.shape, values.dtype)
    copy[...] = values
    return copy


def select_evenly(item_count: int, max_count: int) -> IntArray:
    """Return at most `max_count` evenly spaced indices, ascending."""
    return np.unique(np.linspace(0, item_count - 1, max_count).astype(int))
