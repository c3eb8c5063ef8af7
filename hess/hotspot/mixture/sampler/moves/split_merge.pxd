cimport cython
from libc.stdint cimport uint64_t

from hess.hotspot.mixture.sampler.arrays cimport ArrayOwner, LikelihoodArrays
from hess.hotspot.mixture.sampler.hierarchy cimport Hierarchy
from hess.hotspot.mixture.sampler.links cimport LinkTable
from hess.hotspot.mixture.sampler.moves.statistics cimport MoveStatistics
from hess.hotspot.mixture.sampler.regression cimport Regression
from hess.mcmc.random_stream cimport RandomStream


cdef struct Member:
    int link, side
    double likelihoods[2]  # with each of the two predictors; the larger is 1


cdef struct Split:
    double excess[2]
    const double *weights[2]


@cython.final
cdef class SplitMergeMove(ArrayOwner):
    cdef LikelihoodArrays arrays
    cdef Hierarchy hierarchy
    cdef LinkTable links
    cdef void **regressions  # one for each thread
    cdef int thread_count, linkage_reach, matching_count
    cdef const int *distant_pairs
    cdef int distant_pair_count
    cdef RandomStream stream
    cdef MoveStatistics statistics
    cdef int predictors[2]
    cdef double exposures[2]
    cdef Member *members
    cdef int member_count
    cdef double *weights     # (2, weights)
    cdef float *scratch      # (2, n)

    cdef void update_pairs(self) noexcept nogil
    cdef double compute_pair_r2(self, int first, int second) noexcept nogil
    cdef void offer_pair(self, int first, int second) noexcept nogil
    cdef void update_pair(self) noexcept nogil
    cdef void list_members(self) noexcept nogil
    cdef int open_member(self, Regression regression, int index) noexcept nogil
    cdef void weigh_member(self, Regression regression, int index) noexcept nogil
    cdef void move_member(self, Regression regression, int index, uint64_t key) noexcept nogil
    cdef double get_member_weight(self, const Member *member, const Split *split, int side) noexcept nogil
    cdef double compute_log_density(self, const Split *split) noexcept nogil
