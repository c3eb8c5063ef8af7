cimport cython
from libc.stdint cimport uint8_t, uint64_t

from hess.hotspot.mixture.sampler.arrays cimport EVIDENCE_LEVELS, ArrayOwner, ProposalArrays
from hess.hotspot.mixture.sampler.hierarchy cimport Hierarchy
from hess.hotspot.mixture.sampler.kernels cimport Component
from hess.hotspot.mixture.sampler.links cimport LinkTable
from hess.hotspot.mixture.sampler.moves.statistics cimport MoveStatistics
from hess.hotspot.mixture.sampler.regression cimport Regression
from hess.mcmc.random_stream cimport RandomStream


@cython.final
cdef class HotspotBirthMove(ArrayOwner):
    cdef Hierarchy hierarchy
    cdef LinkTable links
    cdef ProposalArrays proposals
    cdef Regression regression
    cdef RandomStream stream
    cdef MoveStatistics statistics
    cdef double bayes_factors[<int>EVIDENCE_LEVELS]
    cdef const int *level_counts  # (candidates, levels)
    cdef int *changed             # the responses that gain or lose their link
    cdef uint8_t *is_linked       # q
    cdef double *counts           # weights
    cdef Component component      # of the link that `change_link` last weighed

    cdef void update_candidates(self) noexcept nogil
    cdef bint update_candidate(self, int candidate) noexcept nogil
    cdef double compute_approximate_log_ratio(self, int candidate, double excess) noexcept nogil
    cdef double change_link(self, int response, int predictor, uint64_t key, bint is_applied) noexcept nogil
