from hess.hotspot.sampler.candidates cimport CandidateSet
from hess.hotspot.sampler.state cimport ModelChange, Replica, ThreadWorkspace

cdef ModelChange propose_slot_change(
    Replica *replica, int i, const CandidateSet *candidates, double odds, ThreadWorkspace *workspace
) noexcept nogil
cdef void scan_responses(Replica *replica) noexcept nogil
cdef void update_responses(Replica *replica) noexcept nogil
