from hess.hotspot.sampler.state cimport LogProductTable, Replica

cdef double evaluate_log_product(const LogProductTable *table, double x) noexcept nogil
cdef void rebuild_omega_table(Replica *replica) noexcept nogil
cdef void rebuild_rho_table(Replica *replica) noexcept nogil
cdef void rebuild_rho_proposals(Replica *replica) noexcept nogil
cdef void count_columns(Replica *replica) noexcept nogil
cdef dict measure_cache_errors(const Replica *replica)
