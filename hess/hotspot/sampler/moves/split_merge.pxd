from hess.hotspot.sampler.state cimport Replica

cdef void update_split_merge(Replica *replica) noexcept nogil
