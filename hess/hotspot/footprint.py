"""The peak memory of preparing a study, which is known as soon as its files have been read."""

from hess.runtime.resources import INTERPRETER_BYTES
from hess.study.study import Study

# Measured by `scripts.benchmarks.memory`.
SCAN_BYTES_PER_GENOTYPE = 5  # the single-precision copy that is scanned
MAX_SCAN_BUFFER_BYTES = 100e6
BYTES_PER_RESPONSE_VALUE = 42  # the input, and the copies that are adjusted and ranked


def estimate_preparation_memory(study: Study) -> int:
    scan_bytes = SCAN_BYTES_PER_GENOTYPE * study.X.size
    genotypes = study.X.nbytes + scan_bytes + min(scan_bytes, MAX_SCAN_BUFFER_BYTES)
    return int(INTERPRETER_BYTES + genotypes + BYTES_PER_RESPONSE_VALUE * study.Y.size)
