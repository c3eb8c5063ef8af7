from hess.core.arrays import IntArray
from hess.family.sampler._traits import TraitMoves

class ColumnMoves:
    enabled: bool
    counts: IntArray  # proposed and accepted

    def __init__(self, traits: TraitMoves) -> None: ...
