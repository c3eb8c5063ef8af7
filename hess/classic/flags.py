"""A command line of the original program."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class ClassicFlags:
    """Each field is the flag of that name in lower case."""

    model: str
    x: Path
    y: Path
    nsweep: int
    burn_in: int
    out: Path
    out_full: bool = False
    par: Path | None = None
    seed: int | None = None  # drawn at random, or that of the stored run
    g_set: float | None = None
    g_init: float | None = None
    pr_g_a: float | None = None
    pr_g_b: float | None = None
    multiple_g: bool = False
    a_om_k: float | None = None
    b_om_k: float | None = None
    c_rh_j: float = 1.2
    d_rh_j: float = 1.2  # scale parameter of the Gamma prior of rho
    init: Path | None = None
    init_omega_k: Path | None = None
    init_rho_j: Path | None = None
    gam_set: Path | None = None
    omega_k_set: Path | None = None
    rho_j_set: Path | None = None
    nconf: int = 0
    do_hess_postproc: bool = False
    no_single_models: bool = False
    top: int = 100
    postprocess: bool = False
    resume: bool = False
    timelimit: float | None = None  # hours
    shuffle: bool = False
    isot: bool = False
    history: bool = False
    time: bool = False

    def get_output_path(self, name: str) -> Path:
        """Return `name` with the -out prefix."""
        return Path(f"{self.out}_{name}")
