from hess.family.sampler._columns import ColumnMoves
from hess.family.sampler._hierarchy import HierarchyMoves
from hess.family.sampler._traits import TraitMoves

def run_sweeps(
    columns: ColumnMoves,
    traits: TraitMoves,
    hierarchy: HierarchyMoves,
    seed: int,
    chain: int,
    first_sweep: int,
    n_sweeps: int,
) -> None: ...
