from hess.hotspot.sampler.state cimport Replica
from hess.mcmc.random_stream cimport RandomStream

cdef double draw_rho_proposal(
    const Replica *replica, RandomStream *stream, double shape, double rate
) noexcept nogil
cdef double compute_rho_correction(const Replica *replica, double rho) noexcept nogil
cdef void update_omega(Replica *replica) noexcept nogil
cdef void update_rho(Replica *replica) noexcept nogil
