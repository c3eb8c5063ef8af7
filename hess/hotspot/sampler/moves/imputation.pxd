from hess.hotspot.sampler.state cimport (
    ActiveSet, Replica, ResponseData, SamplerData, ThreadWorkspace,
)

cdef void rebuild_active_set(
    const SamplerData *data, const ResponseData *response, ActiveSet *active_set,
    ThreadWorkspace *workspace
) noexcept nogil
cdef bint impute_cells(const Replica *replica, int i, ThreadWorkspace *workspace) noexcept nogil
