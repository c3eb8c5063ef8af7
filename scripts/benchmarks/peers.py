"""Run peer programs on a study, for the benchmarks."""

from pathlib import Path

import numpy as np

from hess.study.study import Study
from scripts.benchmarks.measurement import ResourceUsage, measure_command

ATLASQTL_SCRIPT = """
arguments <- commandArgs(TRUE)
.libPaths(c(arguments[1], .libPaths()))
read_matrix <- function(path) as.matrix(read.table(path, colClasses = "numeric"))
fit <- atlasqtl::atlasqtl(
  read_matrix(arguments[2]), read_matrix(arguments[3]), p0 = c(2, 4), user_seed = 1, verbose = 0
)
"""


def write_original_inputs(study: Study, directory: Path) -> tuple[object, ...]:
    """Write X and Y in the original program's layouts, and return the flags that name them."""
    q, r, n = study.Y.shape
    X, Y = directory / "X.txt", directory / "Y.txt"
    np.savetxt(X, study.X.T, "%g", "\t", header=f"{n}\n{len(study.X)}", comments="")
    y_header = f"{n}\n{q * r}\n" + " ".join([str(r)] * q)
    np.savetxt(Y, study.Y.reshape(q * r, n).T, "%.6g", "\t", header=y_header, comments="")
    return "-model", "HESS", "-X", X, "-Y", Y


def run_original(
    program: Path, parameter_path: Path, study: Study, directory: Path
) -> ResourceUsage:
    """The paper's rat analysis: 15,000 sweeps, with the parameter file of its example."""
    flags = (*write_original_inputs(study, directory), "-par", parameter_path, "-seed", 1)
    return measure_command(
        program, *flags, "-nsweep", 15000, "-burn_in", 5000, "-out", directory / "run"
    )


def run_atlasqtl(library: Path, study: Study, directory: Path) -> ResourceUsage:
    """atlasqtl takes one condition, so it gets the first."""
    X, Y, script = (directory / name for name in ("X.txt", "Y.txt", "fit.R"))
    np.savetxt(X, study.X.T, "%g")
    np.savetxt(Y, study.Y[:, 0].T, "%.6g")
    script.write_text(ATLASQTL_SCRIPT)
    return measure_command("Rscript", script, library, Y, X)
