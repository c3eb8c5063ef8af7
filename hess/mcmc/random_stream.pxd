"""Random draws for compiled samplers; see csrc/common/random_stream.h."""

from libc.math cimport log
from libc.stdint cimport uint64_t


cdef extern from "common/random_stream.h" nogil:
    ctypedef struct bitgen_t:
        pass

    ctypedef struct RandomStream:
        bitgen_t bits

    uint64_t derive_stream_key(uint64_t key, uint64_t index)
    void seed_stream(RandomStream *stream, uint64_t key)
    double draw_uniform(RandomStream *stream)
    int draw_integer(RandomStream *stream, int n)


cdef extern from "numpy/random/distributions.h" nogil:
    double random_standard_normal(bitgen_t *bits)
    double random_standard_gamma(bitgen_t *bits, double shape)
    double random_beta(bitgen_t *bits, double a, double b)


cdef inline double draw_normal(RandomStream *stream) noexcept nogil:
    return random_standard_normal(&stream.bits)


cdef inline double draw_gamma(RandomStream *stream, double shape) noexcept nogil:
    return random_standard_gamma(&stream.bits, shape)


cdef inline double draw_beta(RandomStream *stream, double a, double b) noexcept nogil:
    return random_beta(&stream.bits, a, b)


cdef inline bint accept_proposal(RandomStream *stream, double log_ratio) noexcept nogil:
    """The Metropolis-Hastings test."""
    return log_ratio >= 0 or log(draw_uniform(stream)) < log_ratio
