"""Give the responses whose chains disagree more steps in each sweep.

Every allocation leaves the posterior invariant, and it changes only when the kept sweeps double.
"""

import numpy as np

from hess.core.arrays import FloatArray
from hess.mcmc.convergence import RELEVANT_MPPI
from hess.mcmc.samples import Inclusion

MAX_EFFORT = 64.0
MAX_GROWTH = 4.0  # in one update, since the variances are estimated from few batches
MAX_SHARED_RESPONSES = 2.0
EMPTY_RESPONSE_COST = 0.1  # against 1 for each signal


def update_efforts(efforts: FloatArray, inclusion: Inclusion, draw_count: int) -> FloatArray:
    """Return efforts in proportion to the root of each response's variance over its cost.

    That minimises the total variance for a given cost, where only the variance beyond that of
    `draw_count` independent draws falls with the effort.
    """
    response, mppi = inclusion.response, inclusion.mppi.clip(max=1)
    # Where many responses share a predictor, the chains disagree on the hotspot, not on them.
    shared_counts = np.bincount(inclusion.predictor, mppi)[inclusion.predictor] - mppi
    is_relevant = (mppi > RELEVANT_MPPI) & (shared_counts < MAX_SHARED_RESPONSES)
    total = np.bincount(response, is_relevant * inclusion.mcse**2 * draw_count, len(efforts))
    independent = np.bincount(response, is_relevant * mppi * (1 - mppi), len(efforts))
    costs = EMPTY_RESPONSE_COST + np.bincount(response, inclusion.mppi, len(efforts))
    # The pooled estimate errs on the high side, by about a third.
    reducible = (total - 1.3 * independent).clip(0) * efforts
    # At this multiplier, more effort reduces the variance as cheaply as longer chains do.
    multiplier = np.sqrt(efforts @ costs / max(total.sum(), 1e-9))
    optimal = multiplier * np.sqrt(reducible / costs)
    return optimal.clip(np.maximum(efforts / 2, 1), np.minimum(efforts * MAX_GROWTH, MAX_EFFORT))
