from hess.hotspot.sampler.state cimport Replica

cdef void update_singletons(Replica *replica) noexcept nogil
