from hess.hotspot.sampler.state cimport (
    MoveScratch, Replica, SamplerContext, ThreadPool, ThreadWorkspace,
)


cdef class SamplerAllocator:
    cdef SamplerContext context
    cdef ThreadPool thread_pool
    cdef MoveScratch scratch
    cdef Replica *replicas
    cdef list buffers, arrays
    cdef object allreduce, totals

    cdef void *allocate_zeros(self, size_t count, size_t size) except NULL
    cdef void bind_data(self, precomputed) except *
    cdef void allocate_workspace(self, ThreadWorkspace *workspace, size_t n_slots, X32) except *
    cdef void allocate_scratch(self) except *
    cdef void allocate_replica(self, Replica *replica) except *
    cdef size_t count_resizable_bytes(self) noexcept
