cimport cython

from hess.hotspot.mixture.sampler.arrays cimport ArrayOwner
from hess.mcmc.random_stream cimport RandomStream

cdef enum:
    NO_HOTSPOT = -1
    NOT_CIS = -1

# The rows of `Hierarchy.class_weights`.
cdef enum:
    CIS_CLASS
    BACKGROUND_CLASS
    HOTSPOT_CLASS
    CLASS_COUNT


cdef struct HyperPrior:  # as `priors.HyperPrior`
    double omega_shape, kappa_shape
    double cis_shape, cis_rate
    double background_shape, background_rate
    double hotspot_a, hotspot_b, min_excess, max_excess, concentration, extra_exposure


@cython.final
cdef class Hierarchy(ArrayOwner):
    cdef int p, q, bin_count, pattern_count, weight_count
    cdef HyperPrior prior
    cdef const double *weight_shapes  # (classes, weights): Dirichlet priors
    cdef const int *cis_starts        # (q, bins): nested ranges of predictors, narrowest first
    cdef const int *cis_stops
    cdef double log_excess_normalizer

    cdef dict views
    cdef double *omega                # q: multiplies a response's trans rates
    cdef double *kappa                # q: multiplies its cis rates
    cdef double *cis_rates            # bins
    cdef public double background     # rho_j = background + excess_j
    cdef public double hotspot_fraction
    cdef double *class_weights        # (classes, weights): of the patterns, then of the scales

    # Hotspots are the predictors with a positive excess, in no particular order.
    cdef readonly int hotspot_count
    cdef int hotspot_capacity
    cdef int *hotspot_indices         # p: NO_HOTSPOT, or the index in the three arrays below
    cdef int *hotspot_predictors
    cdef double *excess
    cdef double *hotspot_weights
    cdef int *sorted_hotspots         # their predictors, ascending, as of `sort_hotspots`
    cdef int sorted_count

    cdef void set_hotspot(self, int predictor, double excess) noexcept nogil
    cdef void sort_hotspots(self) noexcept nogil
    cdef double compute_log_excess_prior(self, double excess) noexcept nogil
    cdef double compute_log_component_probability(self, const double *counts) noexcept nogil
    cdef double draw_excess(self, RandomStream *stream) noexcept nogil
    cdef void draw_weights(self, RandomStream *stream, const double *shapes, double *out) noexcept nogil
    cdef void draw_hotspot_weights(self, RandomStream *stream, const double *counts, double *out) noexcept nogil

    cdef inline int get_cis_bin(self, int response, int predictor) noexcept nogil:
        cdef const int *starts = self.cis_starts + response * self.bin_count
        cdef const int *stops = self.cis_stops + response * self.bin_count
        cdef int index = self.bin_count - 1
        if not starts[index] <= predictor < stops[index]:
            return NOT_CIS
        while index and starts[index - 1] <= predictor < stops[index - 1]:
            index -= 1
        return index

    cdef inline double get_excess(self, int predictor) noexcept nogil:
        cdef int index = self.hotspot_indices[predictor]
        return 0 if index == NO_HOTSPOT else self.excess[index]

    cdef inline double get_rate(self, int response, int predictor) noexcept nogil:
        """The pair is a signal with the prior probability 1 - exp(-rate)."""
        cdef int index = self.get_cis_bin(response, predictor)
        if index != NOT_CIS:
            return self.kappa[response] * self.cis_rates[index]
        return self.omega[response] * (self.background + self.get_excess(predictor))

    cdef inline double *get_trans_weights(self, int predictor) noexcept nogil:
        cdef int index = self.hotspot_indices[predictor]
        if index == NO_HOTSPOT:
            return self.class_weights + BACKGROUND_CLASS * self.weight_count
        return self.hotspot_weights + index * self.weight_count

    cdef inline double *get_weights(self, int response, int predictor) noexcept nogil:
        if self.get_cis_bin(response, predictor) != NOT_CIS:
            return self.class_weights + CIS_CLASS * self.weight_count
        return self.get_trans_weights(predictor)
