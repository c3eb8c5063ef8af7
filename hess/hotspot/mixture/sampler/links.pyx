"""The signals of all responses, as the moves of the hierarchy need them on every MPI rank."""

cimport cython
from libc.string cimport memset

from hess.hotspot.mixture.sampler.arrays cimport Signal
from hess.hotspot.mixture.sampler.hierarchy cimport NOT_CIS
from hess.hotspot.mixture.sampler.kernels cimport SCALE_COUNT

import numpy as np


@cython.final
cdef class LinkTable(ArrayOwner):
    def __init__(self, SignalTable table, Hierarchy hierarchy, priors, reduce):
        """`reduce` sums an integer array over the ranks, in place. It is None in one process."""
        cdef Py_ssize_t capacity = <Py_ssize_t>hierarchy.q * table.max_size
        self.table, self.hierarchy, self.reduce = table, hierarchy, reduce
        self.exchange_view = np.zeros(max(capacity, 2 * hierarchy.q), np.int64)
        self.exchange = <int64_t *>self.retain(self.exchange_view, np.int64)
        self.links = <Link *>self.allocate(capacity * sizeof(Link))
        self.columns = <int *>self.allocate(capacity * sizeof(int))
        self.first_links = <int *>self.retain(np.full(hierarchy.p, NO_LINK), np.intc)
        self.omega_sums = <double *>self.allocate(2 * (hierarchy.q + 1) * sizeof(double))
        starts, stops = (bounds[:, hierarchy.bin_count - 1] for bounds in (priors.cis_starts, priors.cis_stops))
        self.start_order = <int *>self.retain(np.argsort(starts, kind="stable"), np.intc)
        self.stop_order = <int *>self.retain(np.argsort(stops, kind="stable"), np.intc)
        self.sorted_starts = <int *>self.retain(np.sort(starts), np.intc)
        self.sorted_stops = <int *>self.retain(np.sort(stops), np.intc)

    cdef void sum_over_ranks(self, int count) noexcept nogil:
        """Each value of `exchange` comes from one rank, and the others add zero to its bits."""
        if self.reduce is not None:
            with gil:
                self.reduce(self.exchange_view[:count])

    cdef void gather(self) noexcept nogil:
        cdef int first = self.table.first, row, slot, response, index, own_offset = 0
        cdef const Signal *signal
        cdef Link *link
        for index in range(self.count):
            self.first_links[self.links[index].predictor] = NO_LINK

        memset(self.exchange, 0, self.hierarchy.q * sizeof(int64_t))
        for row in range(self.table.row_count):
            self.exchange[first + row] = self.table.sizes[row]
        self.sum_over_ranks(self.hierarchy.q)
        self.count = 0
        for response in range(self.hierarchy.q):
            own_offset = self.count if response == first else own_offset
            for slot in range(self.exchange[response]):
                self.links[self.count].response = response
                self.count += 1

        memset(self.exchange, 0, self.count * sizeof(int64_t))
        for row in range(self.table.row_count):
            for slot in range(self.table.sizes[row]):
                signal = self.table.signals + <Py_ssize_t>row * self.table.max_size + slot
                self.exchange[own_offset] = (
                    <int64_t>signal.predictor << 32 | signal.component.pattern << 8 | signal.component.lane
                )
                own_offset += 1
        self.sum_over_ranks(self.count)
        self.column_count = 0
        for index in range(self.count):
            link = self.links + index
            link.predictor = self.exchange[index] >> 32
            link.pattern = self.exchange[index] >> 8 & 0xFFFF
            link.scale = (self.exchange[index] & 0xFF) % SCALE_COUNT
            link.cis_bin = self.hierarchy.get_cis_bin(link.response, link.predictor)
            if link.cis_bin == NOT_CIS:
                link.next, self.first_links[link.predictor] = self.first_links[link.predictor], index
                if link.next == NO_LINK:
                    self.columns[self.column_count] = link.predictor
                    self.column_count += 1

    cdef void index_exposures(self) noexcept nogil:
        cdef int q = self.hierarchy.q, index
        cdef double *by_stop = self.omega_sums + q + 1
        for index in range(q):
            self.omega_sums[index + 1] = self.omega_sums[index] + self.hierarchy.omega[self.start_order[index]]
            by_stop[index + 1] = by_stop[index] + self.hierarchy.omega[self.stop_order[index]]

    cdef double get_exposure(self, int predictor) noexcept nogil:
        """Return the sum of omega over the responses to which the predictor is trans, and any extra."""
        cdef int q = self.hierarchy.q
        cdef double cis_sum = (
            self.omega_sums[count_below(self.sorted_starts, q, predictor + 1)]
            - self.omega_sums[q + 1 + count_below(self.sorted_stops, q, predictor + 1)]
        )
        return max(self.omega_sums[q] - cis_sum, 0.0) + self.hierarchy.prior.extra_exposure
