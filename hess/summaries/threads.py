"""Limit BLAS threading in loops over small matrices."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_get_controller = cache(ThreadpoolController)


@contextmanager
def limit_blas_threads() -> Iterator[None]:
    """Use one BLAS thread: on a busy node, more make small products several times slower."""
    with _get_controller().limit(limits=1, user_api="blas"):
        yield
