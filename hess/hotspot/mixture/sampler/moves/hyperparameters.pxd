cimport cython
from libc.stdint cimport uint64_t

from hess.hotspot.mixture.sampler.arrays cimport ArrayOwner
from hess.hotspot.mixture.sampler.hierarchy cimport Hierarchy
from hess.hotspot.mixture.sampler.links cimport LinkTable
from hess.hotspot.mixture.sampler.moves.statistics cimport MoveStatistics
from hess.mcmc.random_stream cimport RandomStream


@cython.final
cdef class HyperparameterMoves(ArrayOwner):
    cdef Hierarchy hierarchy
    cdef LinkTable links
    cdef RandomStream stream
    cdef MoveStatistics statistics
    cdef int *event_counts     # by link
    cdef double *excess_sums   # cumulative, by sorted hotspot
    cdef double *bin_sums      # (2, bins)
    cdef double *counts        # weights
    cdef double *shapes        # (classes, weights)

    cdef void draw_event_counts(self) noexcept nogil
    cdef void update_rates(self) noexcept nogil
    cdef void update_background(self) noexcept nogil
    cdef void update_hotspots(self) noexcept nogil
    cdef void update_linked_column(self, int predictor) noexcept nogil
    cdef void update_unlinked_columns(self) noexcept nogil
    cdef void count_components(self, int predictor) noexcept nogil
    cdef void update_class_weights(self) noexcept nogil
    cdef void update_hotspot_weights(self) noexcept nogil
