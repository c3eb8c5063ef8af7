"""The priors of the mixture model's hierarchy; docs/model.md gives the reasons."""

from dataclasses import dataclass

import numpy as np

from hess.core.arrays import FloatArray, IntArray
from hess.core.records import OptionalName, stored_as
from hess.hotspot.mixture.likelihood import (
    MAX_SUBSET_CONDITIONS,
    SCALE_COUNT,
    SHARED_PATTERNS,
    count_patterns,
)

SIGNAL_CLASSES = ("cis", "background", "hotspot")  # the rows of the mixture weights
MIN_HOTSPOT_LINKS = 2
MAX_EXCESS = 3.0  # such a hotspot acts on 95% of the responses
PRIOR_HOTSPOT_COUNT = 5
PRIOR_RESPONSE_COUNT = 2  # the priors of the rates weigh as much as this many responses


@stored_as(
    omega_shape="omega_shape",
    kappa_shape="kappa_shape",
    cis_shape="cis_shape",
    cis_rate="cis_rate",
    background_shape="background_shape",
    background_rate="background_rate",
    hotspot_a="hotspot_a",
    hotspot_b="hotspot_b",
    min_excess="min_excess",
    max_excess="max_excess",
    concentration="concentration",
    extra_exposure=OptionalName("extra_exposure"),
)
@dataclass(frozen=True)
class HyperPrior:
    omega_shape: float  # omega_k ~ Gamma(shape, shape)
    kappa_shape: float  # kappa_k likewise
    cis_shape: float  # the Gamma prior of each distance bin's rate per predictor
    cis_rate: float
    background_shape: float  # the Gamma prior of the background rate; 0 without trans pairs
    background_rate: float
    hotspot_a: float  # the Beta prior of the fraction of predictors that are hotspots
    hotspot_b: float
    min_excess: float  # the range of a hotspot's excess rate
    max_excess: float
    concentration: float  # of a hotspot's mixture weights around their mean
    extra_exposure: float = 0.0  # a hotspot's prior odds are multiplied by exp(-excess * this)


@stored_as(
    hyperprior="hyperprior",
    weight_shapes="weight_shapes",
    cis_window="cis_window",
    cis_starts="cis_starts",
    cis_stops="cis_stops",
)
@dataclass(frozen=True)
class MixturePriors:
    hyperprior: HyperPrior
    weight_shapes: FloatArray  # (classes, patterns + scales): two Dirichlet priors for each class
    cis_window: float
    cis_starts: IntArray  # (responses, bins): nested ranges of the predictors in genome order
    cis_stops: IntArray

    @property
    def has_trans_pairs(self) -> bool:
        return self.hyperprior.background_shape > 0

    @property
    def mean_weights(self) -> FloatArray:
        parts = np.split(self.weight_shapes, [-SCALE_COUNT], axis=1)
        return np.hstack([part / part.sum(axis=1, keepdims=True) for part in parts])

    @property
    def reference_weights(self) -> FloatArray:
        """The mixture weights of the Bayes factors that guide proposals."""
        return self.mean_weights[SIGNAL_CLASSES.index("hotspot")]


def build_weight_shapes(condition_count: int) -> FloatArray:
    patterns = np.ones(count_patterns(condition_count))
    if condition_count > 1:
        patterns[len(SHARED_PATTERNS) :] = 2 / condition_count
        patterns[SHARED_PATTERNS.index("subset")] = 2 < condition_count <= MAX_SUBSET_CONDITIONS
    shapes = np.tile(np.append(patterns, [1.0, 1.0, 0.5, 0.5]), (len(SIGNAL_CLASSES), 1))
    # Among all predictors, isolated effects of the smallest scale cannot be told from none.
    shapes[SIGNAL_CLASSES.index("background"), -SCALE_COUNT] = 0
    return shapes


def resolve_mixture_priors(
    predictor_count: int,
    condition_count: int,
    cis_window: float,
    cis_ranges: tuple[IntArray, IntArray],
    has_trans_pairs: bool,
) -> MixturePriors:
    starts, stops = cis_ranges
    response_count, bin_count = starts.shape
    widths = (stops - starts)[:, -1]
    mean_width = widths[widths > 0].mean() if widths.any() else 1.0
    hyperprior = HyperPrior(
        omega_shape=5.0,
        kappa_shape=2.0,
        cis_shape=0.5,
        cis_rate=PRIOR_RESPONSE_COUNT * float(mean_width) / bin_count + 1,
        background_shape=1.0 * has_trans_pairs,
        background_rate=float(PRIOR_RESPONSE_COUNT * predictor_count),
        hotspot_a=0.5,
        hotspot_b=1 + 0.5 * predictor_count / PRIOR_HOTSPOT_COUNT,
        min_excess=min(MIN_HOTSPOT_LINKS / response_count, MAX_EXCESS / 2),
        max_excess=MAX_EXCESS,
        concentration=3.0,
    )
    return MixturePriors(
        hyperprior, build_weight_shapes(condition_count), cis_window, starts, stops
    )
