from hess.core.arrays import IntArray
from hess.family.priors import Priors
from hess.family.sampler._traits import TraitMoves
from hess.family.sampler.layout import SamplerLayout
from hess.family.sampler.state import State

MOVES: tuple[str, ...]

class HierarchyMoves:
    enabled: int  # bit i allows MOVES[i]
    counts: IntArray  # (moves, proposed or accepted)

    def __init__(
        self,
        layout: SamplerLayout,
        priors: Priors,
        state: State,
        trait_moves: TraitMoves,
        threads: int,
    ) -> None: ...
