"""Whole sweeps, without the GIL."""

from libc.stdint cimport int64_t, uint64_t

from hess.family.sampler._columns cimport ColumnMoves
from hess.family.sampler._hierarchy cimport HierarchyMoves
from hess.family.sampler._traits cimport TraitMoves
from hess.mcmc.random_stream cimport derive_stream_key


def run_sweeps(
    ColumnMoves columns, TraitMoves traits, HierarchyMoves hierarchy,
    uint64_t seed, int chain, int64_t first_sweep, int64_t n_sweeps,
):
    cdef uint64_t key
    cdef int64_t sweep
    with nogil:
        for sweep in range(first_sweep, first_sweep + n_sweeps):
            key = derive_stream_key(derive_stream_key(seed, chain), sweep)
            columns.run_sweep(derive_stream_key(key, 0))
            traits.run_sweep(derive_stream_key(key, 1))
            hierarchy.run_sweep(derive_stream_key(key, 2))  # reads traits.active_snps
