"""Gibbs updates of the components, effects and precisions of signals with fixed predictors."""

from libc.stdint cimport uint64_t

from hess.hotspot.mixture.sampler.regression cimport Regression
from hess.mcmc.random_stream cimport derive_stream_key, seed_stream


def update_effects(
    Regression regression, const int[::1] responses, const double[:, ::1] weights,
    const int[::1] weight_rows, uint64_t sweep,
):
    """Update each signal of `responses` once. `weight_rows` gives, in order, its row of `weights`."""
    cdef Py_ssize_t index, signal = 0
    cdef int slot
    with nogil:
        for index in range(responses.shape[0]):
            seed_stream(&regression.stream, derive_stream_key(derive_stream_key(0, sweep), responses[index]))
            regression.load(responses[index], False)
            for slot in range(regression.size[0]):
                regression.set_candidate(0, regression.signals[slot].predictor)
                regression.open_block(slot, 1)
                regression.weigh_candidate(0, &weights[weight_rows[signal], 0], slot)
                regression.close_block(slot, 0, regression.draw_component(0))
                signal += 1
            regression.update_precisions()
