cimport cython
from libc.stdint cimport int64_t

from hess.hotspot.mixture.sampler.arrays cimport ArrayOwner, SignalTable
from hess.hotspot.mixture.sampler.hierarchy cimport Hierarchy

cdef enum:
    NO_LINK = -1


cdef struct Link:
    int response, predictor
    int pattern, scale
    int cis_bin
    int next  # the next trans link of the same predictor


@cython.final
cdef class LinkTable(ArrayOwner):
    cdef SignalTable table
    cdef Hierarchy hierarchy
    cdef object reduce
    cdef int64_t *exchange
    cdef object exchange_view

    cdef int count
    cdef Link *links         # ordered by response
    cdef int *first_links    # p: the head of each predictor's list of trans links
    cdef int *columns        # the predictors that had trans links at `gather`
    cdef int column_count
    cdef double *omega_sums  # (2, q + 1): cumulative, by the start and by the stop of the cis range
    cdef const int *start_order
    cdef const int *stop_order
    cdef const int *sorted_starts
    cdef const int *sorted_stops

    cdef void sum_over_ranks(self, int count) noexcept nogil
    cdef void gather(self) noexcept nogil
    cdef void index_exposures(self) noexcept nogil
    cdef double get_exposure(self, int predictor) noexcept nogil


cdef inline int count_below(const int *ascending, int count, int value) noexcept nogil:
    """Return the number of elements that are less than `value`."""
    cdef int low = 0, middle
    while low < count:
        middle = (low + count) // 2
        if ascending[middle] < value:
            low = middle + 1
        else:
            count = middle
    return low
