from hess.core.arrays import FloatArray, IntArray
from hess.family.priors import Priors
from hess.family.sampler.layout import SamplerLayout
from hess.family.sampler.state import State

MOVES: tuple[str, ...]

class TraitMoves:
    enabled: int  # bit i allows MOVES[i]
    counts: IntArray  # (traits, moves, proposed or accepted)
    inclusion: FloatArray  # (traits, SNPs): running sums
    effect_sum: FloatArray
    locus_sum: FloatArray  # (traits, loci)
    r2: FloatArray  # per trait, after the last sweep
    pair_r2: FloatArray
    log_likelihood: FloatArray

    def __init__(
        self, layout: SamplerLayout, priors: Priors, state: State, threads: int
    ) -> None: ...
