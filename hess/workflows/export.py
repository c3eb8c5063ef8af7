"""Write a stored run's results in the formats of other tools."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from hess.core.errors import InputError
from hess.store.directory import OutputDirectory
from hess.store.inputs import list_input_files
from hess.store.manifest import EXPORTS
from hess.store.run import RUN_FILE, Run, require_model
from hess.summaries.options import SummaryOptions
from hess.workflows.mediate import load_positioned_analysis

if TYPE_CHECKING:  # `hess run` imports this module through `hess.api`, and needs no Polars
    from hess.hotspot.export.catalogue import CatalogueWriter
    from hess.hotspot.export.weights import WeightWriter


def _create_writer(
    run: Run, format: str, options: SummaryOptions, hidden_factors: bool
) -> CatalogueWriter | WeightWriter:
    from hess.hotspot.export.catalogue import CatalogueWriter
    from hess.hotspot.export.weights import WeightWriter
    from hess.hotspot.results.loading import load_analysis
    from hess.report.console import log_warnings

    if format == "weights":
        if hidden_factors:
            raise InputError("--hidden-factors applies to --format eqtl-catalogue only.")
        require_model(run, "export", "hess")
        analysis = load_analysis(run, options)
        if (analysis.study.predictors.counted_allele == "").any():
            log_warnings(["Where the genotypes name no allele, counted_allele is NA."])
        return WeightWriter(analysis)
    analysis = load_positioned_analysis(run, "export", options)
    if analysis.posterior.problem.mixture is None:
        log_warnings(["The g-prior has no signals, so only the nominal statistics are written."])
    return CatalogueWriter(analysis, hidden_factors)


def export(
    run: Run | Path | str,
    format: str,
    output_directory: Path | str | None = None,
    options: SummaryOptions | None = None,
    *,
    hidden_factors: bool = False,
) -> list[Path]:
    """Write the files of `hess export` to the subdirectory `format`, and return their paths."""
    from hess.report.console import log_warnings
    from hess.summaries.warnings import get_run_warnings

    if format not in EXPORTS:
        raise InputError(f"--format must be {' or '.join(EXPORTS)}, not {format!r}.")
    run, options = run if isinstance(run, Run) else Run(run), options or SummaryOptions()
    writer = _create_writer(run, format, options, hidden_factors)
    output_directory = Path(output_directory or run.directory)
    inputs = list_input_files(run.spec, *options.input_files)
    is_derived = (output_directory / RUN_FILE).exists()
    directory = OutputDirectory(output_directory, format, inputs)
    with directory.stage_files(is_derived=is_derived, remove_previous=True) as staging_directory:
        (subdirectory := staging_directory.absolute() / format).mkdir()
        for condition, name in enumerate(writer.study.conditions.tolist()):
            writer.write_condition(condition, f"{subdirectory}/{quote(name, safe=' ')}")
        names = sorted(path.name for path in subdirectory.iterdir())
    log_warnings(get_run_warnings(run))
    return [output_directory / format / name for name in names]
