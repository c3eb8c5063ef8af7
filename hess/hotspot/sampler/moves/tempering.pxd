from hess.hotspot.sampler.state cimport Replica

cdef enum:
    MAX_REPLICAS = 16

cdef double exchange_replicas(Replica *replicas) noexcept nogil
