cimport cython
from libc.stdint cimport int64_t, uint64_t

from hess.family.sampler._traits cimport TraitWorkspace, TraitMoves
from hess.mcmc.random_stream cimport RandomStream

cdef enum:
    MAX_BLOCK = 5  # SNPs whose effects are drawn together: the two, and up to three near them


@cython.final
cdef class ColumnMoves:
    cdef public bint enabled
    cdef readonly int64_t[::1] counts

    cdef TraitMoves traits
    cdef int[::1] n_included, active_columns, affected, block_size
    cdef int[:, ::1] block
    cdef double[::1] terms
    cdef double[:, ::1] proposed

    cdef void run_sweep(self, uint64_t key) noexcept nogil
    cdef bint propose_exchange(
        self, RandomStream *stream, int current, int target, double log_ratio, uint64_t key
    ) noexcept nogil
    cdef double compute_trait_log_ratio(
        self, int n, int current, int target, uint64_t key, double *workspace
    ) noexcept nogil
    cdef void select_block(self, int n, int current, int target) noexcept nogil
    cdef void eliminate_block(
        self, TraitWorkspace *trait, double[MAX_BLOCK][MAX_BLOCK] precision, double[MAX_BLOCK] score
    ) noexcept nogil
    cdef double compute_normaliser_change(self, int current, int target) noexcept nogil
