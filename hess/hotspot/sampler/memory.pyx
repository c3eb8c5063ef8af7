"""Allocate the structs of `state.pxd`. NumPy owns all but the buffers that grow with a model."""

cimport cython
from libc.stdint cimport int64_t, uintptr_t
from libc.stdlib cimport free

from functools import partial

import numpy as np

from hess.hotspot.sampler.candidates cimport SCAN_LANES
from hess.hotspot.sampler.likelihood cimport count_factor_values
from hess.hotspot.sampler.state cimport (
    SPLIT_POINTS, ActiveSet, ColumnAssignment, ColumnPair, ReductionSlot, ResponseData,
    ResponseState, SamplerData,
)

from hess.core.arrays import allocate_aligned_zeros
from hess.hotspot.sampler.tuning import MOVES


cdef void *get_address(array) except? NULL:
    return NULL if array is None else <void *><uintptr_t>array.ctypes.data


cdef void call_allreduce(void *allocator, int count) noexcept nogil:
    with gil:
        (<SamplerAllocator>allocator).allreduce((<SamplerAllocator>allocator).totals[:count])


def multiply_leading_rows(vectors, matrix, products, count):
    np.matmul(vectors[:count], matrix, out=products[:count])


cdef void free_active_set(ActiveSet *active_set) noexcept:
    free(active_set.members)
    free(active_set.factor)


@cython.no_gc_clear  # `__dealloc__` reads structs that `buffers` owns
cdef class SamplerAllocator:
    """Owns the memory of one chain.

    `allreduce` sums an integer array over the processes in place, if there are several. `arrays`
    holds each replica's omega, rho and shortlists under their checkpoint keys, as NumPy arrays.
    """

    def __init__(self, precomputed, priors, tuning, int threads, allreduce):
        cdef int thread, index
        self.buffers, self.arrays, self.allreduce = [precomputed], [], allreduce
        self.context.prior = {name: getattr(priors, name) for name in dict(self.context.prior)}
        enabled = [move in tuning.moves for move in MOVES]
        self.context.tuning = (
            {name: getattr(tuning, name, enabled) for name in dict(self.context.tuning)}
        )
        self.context.data.max_model_size = priors.max_model_size
        self.bind_data(precomputed)

        n_slots = max(self.context.data.q, self.context.data.p * SPLIT_POINTS // 2, 2)
        self.totals = np.zeros(n_slots, np.int64)
        self.thread_pool.totals = <ReductionSlot *>get_address(self.totals)
        if allreduce:
            self.thread_pool.allreduce = call_allreduce
        self.thread_pool.allreduce_argument = <void *>self
        self.thread_pool.workspaces = <ThreadWorkspace *>self.allocate_zeros(
            threads, sizeof(ThreadWorkspace)
        )
        self.thread_pool.n_threads = threads
        for thread in range(threads):
            self.allocate_workspace(self.thread_pool.workspaces + thread, n_slots, precomputed.X32)
        self.context.thread_pool = &self.thread_pool
        self.allocate_scratch()
        self.replicas = <Replica *>self.allocate_zeros(tuning.n_replicas, sizeof(Replica))
        for index in range(tuning.n_replicas):
            self.replicas[index].index = index
            self.allocate_replica(self.replicas + index)

    def __dealloc__(self):
        cdef int index, i
        for index in range(self.context.tuning.n_replicas if self.replicas else 0):
            for i in range(self.context.data.n_local if self.replicas[index].responses else 0):
                free_active_set(&self.replicas[index].responses[i].active_set)
                free(self.replicas[index].responses[i].shortlist.gram)
        for index in range(self.thread_pool.n_threads):
            free_active_set(self.thread_pool.workspaces[index].offspring)
            free_active_set(self.thread_pool.workspaces[index].offspring + 1)

    cdef void *allocate_zeros(self, size_t count, size_t size) except NULL:
        zeros = allocate_aligned_zeros((count or 1, size), np.uint8)
        self.buffers.append(zeros)
        return get_address(zeros)

    cdef void bind_data(self, precomputed) except *:
        cdef SamplerData *data = &self.context.data
        cdef const int64_t[::1] columns = precomputed.first_column
        cdef const int64_t[::1] cells = precomputed.first_missing
        cdef const double[::1] nu = precomputed.nu, h = precomputed.h
        cdef const double *Y = <double *>get_address(precomputed.Y)
        cdef const float *cross = <float *>get_address(precomputed.cross)
        cdef const int *missing = <int *>get_address(precomputed.missing)
        cdef int i
        data.p, data.n = precomputed.X.shape
        data.p_padded, data.q, data.r_max = (
            len(precomputed.X32), precomputed.n_responses, precomputed.r_max
        )
        data.first_response, data.n_local = precomputed.first_response, len(nu)
        data.X, data.X32 = (
            <double *>get_address(precomputed.X), <float *>get_address(precomputed.X32)
        )
        data.gram, data.gram32 = (
            <double *>get_address(precomputed.gram), <float *>get_address(precomputed.gram32)
        )
        data.basis, data.n_basis = <double *>get_address(precomputed.basis), len(precomputed.basis)
        data.matchings, data.n_matchings = (
            <int *>get_address(precomputed.matchings), len(precomputed.matchings)
        )
        cdef ResponseData *responses = <ResponseData *>self.allocate_zeros(
            data.n_local, sizeof(ResponseData)
        )
        data.responses = responses
        for i in range(data.n_local):
            responses[i] = ResponseData(
                columns[i + 1] - columns[i], nu[i], h[i], Y + columns[i] * data.n, NULL,
                cells[i + 1] - cells[i], missing + cells[i],
            )
            if cross and not responses[i].n_missing:
                responses[i].cross = cross + columns[i] * data.p_padded
        self.buffers.append(np.float32(np.arange(self.context.tuning.shortlist_size) < data.p))
        data.ones = <float *>get_address(self.buffers[len(self.buffers) - 1])

    cdef void allocate_workspace(self, ThreadWorkspace *workspace, size_t n_slots, X32) except *:
        cdef size_t n = self.context.data.n, p = self.context.data.p_padded
        cdef size_t r = self.context.data.r_max
        cdef size_t width = r + self.context.data.max_model_size + 1
        cdef size_t scratch_size = width + self.context.data.n_basis
        workspace.reduction = <ReductionSlot *>self.allocate_zeros(n_slots, sizeof(ReductionSlot))
        workspace.residual.lower = <double *>self.allocate_zeros(r * r, sizeof(double))
        workspace.entry = <double *>self.allocate_zeros(width, sizeof(double))
        workspace.scratch_vector = <double *>self.allocate_zeros(scratch_size, sizeof(double))
        workspace.imputation_buffer = <double *>self.allocate_zeros(
            r * (2 * n + 2 * r + scratch_size), sizeof(double)
        )
        workspace.index_buffer = <int *>self.allocate_zeros(width, sizeof(int))
        workspace.scanned_members = <int *>self.allocate_zeros(width, sizeof(int))
        workspace.triangle = <float *>self.allocate_zeros(width * width, sizeof(float))
        workspace.products = <const float **>self.allocate_zeros(width, sizeof(float *))
        workspace.substitution_buffer = <float *>self.allocate_zeros(
            width * SCAN_LANES, sizeof(float)
        )
        workspace.weights = <float *>self.allocate_zeros(p, sizeof(float))
        workspace.weight_sums = <float *>self.allocate_zeros(p // SCAN_LANES, sizeof(float))
        workspace.candidate_score = <float *>self.allocate_zeros(p, sizeof(float))
        workspace.shortlist_rho = <float *>self.allocate_zeros(
            self.context.tuning.shortlist_size, sizeof(float)
        )
        workspace.float_vector = <float *>self.allocate_zeros(n, sizeof(float))
        vectors = np.zeros((self.context.tuning.max_vectors, n), np.float32)
        products = np.zeros((self.context.tuning.max_vectors, p), np.float32)
        matmul_callback = partial(multiply_leading_rows, vectors, X32.T, products)
        self.buffers.append(matmul_callback)
        workspace.vectors, workspace.vector_products = (
            <float *>get_address(vectors), <float *>get_address(products)
        )
        workspace.matmul_callback = <void *>matmul_callback

    cdef void allocate_scratch(self) except *:
        cdef const SamplerData *data = &self.context.data
        cdef MoveScratch *scratch = &self.scratch
        cdef size_t p = data.p
        cdef int i
        scratch.smoothed_rho32 = <float *>self.allocate_zeros(data.p_padded, sizeof(float))
        scratch.proposed_rho = <double *>self.allocate_zeros(p, sizeof(double))
        scratch.log_ratios = <double *>self.allocate_zeros(p, sizeof(double))
        scratch.occupied = <int *>self.allocate_zeros(p, sizeof(int))
        scratch.occupied_index = <int *>self.allocate_zeros(p, sizeof(int))
        scratch.pair_index = <int *>self.allocate_zeros(p, sizeof(int))
        scratch.pairs = <ColumnPair *>self.allocate_zeros(p // 2, sizeof(ColumnPair))
        scratch.assignments = <ColumnAssignment *>self.allocate_zeros(
            data.n_local, sizeof(ColumnAssignment)
        )
        for i in range(data.n_local):
            scratch.assignments[i].pair = -1

    cdef size_t count_resizable_bytes(self) noexcept:
        cdef size_t n_bytes = 0
        cdef size_t slot_bytes = self.context.tuning.shortlist_size * sizeof(float) + sizeof(int)
        cdef size_t capacity
        cdef const ResponseState *state
        cdef int index, i
        for index in range(self.context.tuning.n_replicas):
            for i in range(self.context.data.n_local):
                state = self.replicas[index].responses + i
                capacity = state.active_set.capacity
                n_bytes += count_factor_values(state.active_set.r, capacity) * sizeof(double)
                n_bytes += capacity * sizeof(int) + state.shortlist.n_slots * slot_bytes
        return n_bytes

    cdef void allocate_replica(self, Replica *replica) except *:
        cdef const SamplerData *data = &self.context.data
        cdef size_t p = data.p, count = self.context.tuning.shortlist_size
        cdef size_t n_columns = 0, n_values = 0
        cdef const ResponseData *response
        cdef ResponseState *state
        cdef int i
        arrays = {
            "omega": np.zeros(data.q),
            "rho": np.zeros(p),
            "shortlist": np.tile(np.arange(count, dtype=np.intc), (data.n_local, 1)),
            "merit": np.zeros((data.n_local, count), np.float32),
        }
        self.arrays.append(arrays)
        replica.context, replica.scratch = &self.context, &self.scratch
        replica.parameters.omega = <double *>get_address(arrays["omega"])
        replica.parameters.rho = <double *>get_address(arrays["rho"])
        replica.cache.omega_table.large = <double *>self.allocate_zeros(data.q, sizeof(double))
        replica.cache.rho_table.large = <double *>self.allocate_zeros(p, sizeof(double))
        replica.cache.rho32 = <float *>self.allocate_zeros(data.p_padded, sizeof(float))
        replica.cache.rho_cumulative = <double *>self.allocate_zeros(p, sizeof(double))
        replica.cache.column_counts = <int *>self.allocate_zeros(p, sizeof(int))
        replica.responses = <ResponseState *>self.allocate_zeros(
            data.n_local, sizeof(ResponseState)
        )

        for i in range(data.n_local):
            response = data.responses + i
            n_columns += response.r
            n_values += response.r * response.r
            if response.n_missing:
                n_values += response.r * data.n + response.n_missing
        cdef int *ids = <int *>get_address(arrays["shortlist"])
        cdef float *candidate_score = <float *>get_address(arrays["merit"])
        cdef float *cross = <float *>self.allocate_zeros(n_columns * count, sizeof(float))
        cdef double *values = <double *>self.allocate_zeros(n_values, sizeof(double))
        for i in range(data.n_local):
            state, response = replica.responses + i, data.responses + i
            state.active_set.r, state.active_set.nu = response.r, response.nu
            state.shortlist.ids, state.shortlist.candidate_score = (
                ids + i * count, candidate_score + i * count
            )
            state.shortlist.cross = cross
            cross += response.r * count
            state.active_set.scatter_matrix, state.active_set.Y = values, <double *>response.Y
            values += response.r * response.r
            if response.n_missing:
                state.active_set.Y, state.active_set.imputed = values, values + response.r * data.n
                values += response.r * data.n + response.n_missing
