from hess.hotspot.sampler.state cimport Replica

cdef void update_shortlists(Replica *replica) noexcept nogil
