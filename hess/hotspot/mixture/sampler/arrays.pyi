from typing import Any

import numpy as np

from hess.core.arrays import IntArray
from hess.hotspot.mixture.likelihood import Likelihood
from hess.hotspot.mixture.proposals import Proposals

PREDICTOR_TABLE_BYTES: int
EVIDENCE_TABLE_BYTES: int
SIGNAL_DTYPE: np.dtype[np.void]

class LikelihoodArrays:
    n: int
    max_size: int
    def __init__(self, likelihood: Likelihood) -> None: ...

class SignalTable:
    def __init__(self, arrays: LikelihoodArrays, first: int, row_count: int) -> None: ...
    def get_predictors(self, response: int) -> IntArray: ...
    def save(self) -> dict[str, Any]: ...
    def restore(self, state: dict[str, Any]) -> None: ...

class ProposalArrays:
    def __init__(self, arrays: LikelihoodArrays, proposals: Proposals) -> None: ...
