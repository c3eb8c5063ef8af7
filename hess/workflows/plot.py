"""The regional plot of a stored run."""

import re
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from hess.core.errors import InputError
from hess.store.run import Run, require_model
from hess.summaries.options import SummaryOptions

if TYPE_CHECKING:
    import polars as pl

MAX_STEM_LENGTH = 120


@dataclass(frozen=True)
class RegionPlot:
    """A figure's title and plotted points, and the files that hold them."""

    title: str
    points: "pl.DataFrame"
    files: list[Path]


def plot(
    run: Run | Path | str,
    *,
    response: str | None = None,
    locus: str | None = None,
    condition: str | None = None,
    window: float | None = None,
    options: SummaryOptions | None = None,
    output: Path | str | None = None,
) -> RegionPlot:
    """Write the figure and the table of a response, of a locus, or of a response at a locus."""
    # `hess run` imports this module through `hess.api`, and has no use for Matplotlib.
    from hess.hotspot.results.loading import load_analysis
    from hess.hotspot.results.region import RegionBuilder
    from hess.report.console import log_warnings, write_analysis
    from hess.report.plots.region import plot_region
    from hess.summaries.warnings import get_run_warnings

    if not (response or locus):
        raise InputError("Give --response NAME, --locus NAME or both.")
    if window is not None and not 0 < window < float("inf"):
        raise InputError(f"--window must be a positive distance in bp, not {window:g}.")
    run, options = run if isinstance(run, Run) else Run(run), options or SummaryOptions()
    require_model(run, "plot", "hess")
    builder = RegionBuilder(load_analysis(run, options), condition, window)
    region = (
        builder.build_for_response(response, locus)
        if response
        else builder.build_for_locus(str(locus))
    )
    stem = re.sub(
        r"[^\w.+-]",
        "_",
        "_".join(filter(None, ["plot", response, locus, condition])),
        flags=re.ASCII,
    )
    stem = stem[:MAX_STEM_LENGTH]
    files = write_analysis(
        Path(output or run.directory),
        {stem: region.points},
        {stem: partial(plot_region, region)},
        inputs=[run.spec, *options.input_files],
    )
    log_warnings(get_run_warnings(run))
    return RegionPlot(region.title, region.points, files)
