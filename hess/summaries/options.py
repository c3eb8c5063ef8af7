"""The choices that a summary depends on."""

from dataclasses import dataclass, field
from pathlib import Path

from hess.core.errors import InputError


@dataclass(frozen=True, kw_only=True)
class SummaryOptions:
    """The options of `hess summarize`. Without `bfdr` or `threshold`, calls are at bFDR 5%."""

    bfdr: float | None = None
    threshold: float | None = None  # call the pairs whose MPPI is above this
    min_mppi: float = 0.01
    cis_window: float | None = None  # bp; None derives it from the chromosome lengths
    locus_r2: float = 0.5
    hotspot_size: int = 10
    predictor: str | None = None  # for the figures about one hotspot; None is the largest
    peak_names: dict[str, str] = field(default_factory=dict)  # labels in the Manhattan plot
    predictor_map: Path | str | None = None  # these three files override the run's annotation
    response_map: Path | str | None = None
    gene_names: Path | str | None = None
    cross_mappability: Path | str | None = None  # replaces `data.cross_mappability`
    threads: int | None = None  # None is the job's cores; no result depends on it

    @property
    def input_files(self) -> list[Path]:
        paths = self.predictor_map, self.response_map, self.gene_names, self.cross_mappability
        return [Path(path) for path in paths if path]

    def __post_init__(self) -> None:
        if self.bfdr is not None and self.threshold is not None:
            raise InputError("Give --bfdr or --threshold, not both: each determines the other.")
        for name in ("bfdr", "threshold", "min_mppi", "locus_r2"):
            value = getattr(self, name)
            if value is not None and not 0 <= value <= 1:
                raise InputError(f"--{name.replace('_', '-')} must be from 0 to 1, not {value:g}.")
        if self.cis_window is not None and not 0 <= self.cis_window < float("inf"):
            raise InputError(f"--cis-window must be a distance in bp, not {self.cis_window:g}.")
        if self.hotspot_size < 1:
            raise InputError(f"--hotspot-size must be at least 1, not {self.hotspot_size}.")
