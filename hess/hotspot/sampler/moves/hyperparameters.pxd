from hess.hotspot.sampler.state cimport Replica

cdef void update_omega_scale(Replica *replica) noexcept nogil
cdef void update_g(Replica *replica) noexcept nogil
