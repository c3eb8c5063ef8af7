"""The criterion by which a predictor or a locus is a hotspot."""

import numpy as np
from scipy.special import pdtrc

from hess.core.arrays import BoolArray, IntArray

MIN_LINKS = 5
LEVEL = 0.05


def describe_hotspot_rule(has_positions: bool) -> str:
    links = "trans links" if has_positions else "links (without positions, every link counts)"
    return (
        f"A hotspot has at least {MIN_LINKS} called {links}, and more than any predictor or locus "
        f"would reach with probability {LEVEL} if the links outside hotspots fell on them at "
        "random."
    )


def compute_hotspot_threshold(links: IntArray) -> int:
    """The fewest links that make a hotspot, given the called trans links of every candidate.

    The background is Poisson. Its rate is estimated again without the hotspots found so far,
    so that one large hotspot does not hide the others.
    """
    size = int(links.max(initial=0)) + MIN_LINKS
    while (background := links[links < size]).size:
        threshold, rate = MIN_LINKS, background.mean()
        while len(links) * pdtrc(threshold - 1, rate) > LEVEL:
            threshold += 1
        if (links < threshold).sum() >= background.size:
            return threshold
        size = threshold
    return size


def is_hotspot(links: IntArray) -> BoolArray:
    return np.asarray(links >= compute_hotspot_threshold(links))
