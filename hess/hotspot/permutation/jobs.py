"""Refit a finished run on permuted samples, in one job or many, and merge the results.

Each permutation is saved to its own file on completion, so an interrupted job loses at most one
permutation and concurrent jobs need no coordination.
"""

import json
import logging
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from hess.core.errors import InputError
from hess.core.protocols import Progress
from hess.hotspot.permutation.refit import fit_permutation
from hess.hotspot.problem import Problem
from hess.hotspot.results.calling import call_loci
from hess.hotspot.results.permutation import (
    NullResult,
    compute_empirical_fdr,
    compute_hotspot_p_values,
    compute_null_result,
)
from hess.mcmc.samples import Samples
from hess.report.tsv import write_tsv
from hess.runtime.progress import open_progress_display
from hess.runtime.resources import get_core_limit
from hess.spec.hotspot import Prior, TemperedSampler
from hess.store.atomic import write_atomically
from hess.store.directory import OutputDirectory
from hess.store.inputs import list_input_files
from hess.store.manifest import PERMUTATION
from hess.store.run import Run, require_model
from hess.store.signatures import (
    PERMUTATION_DIRECTORY,
    is_permutation_record,
    list_permutation_records,
    require_replaceable,
)
from hess.study.processing_log import ProcessingLog
from hess.summaries.formatting import format_count
from hess.summaries.loci import Loci
from hess.summaries.options import SummaryOptions

HOTSPOT_FILE = "permutation_hotspots.tsv"
FDR_FILE = "permutation_fdr.tsv"
SIGNIFICANCE_LEVEL = 0.05


@dataclass(frozen=True, kw_only=True)
class PermuteOptions:
    """The options of `hess permute`. The seed and the sweeps default to the run's."""

    permutations: int = 100
    seed: int | None = None
    sweeps: int | None = None
    bfdr: float | None = None
    threshold: float | None = None
    cis_window: float | None = None
    locus_r2: float = SummaryOptions.locus_r2

    @property
    def summary_options(self) -> SummaryOptions:
        return SummaryOptions(
            bfdr=self.bfdr,
            threshold=self.threshold,
            cis_window=self.cis_window,
            locus_r2=self.locus_r2,
        )


def _load_run(run: Run, options: PermuteOptions) -> tuple[Problem, Loci]:
    require_model(run, "permute", "hess")
    if not run.finished:
        raise InputError(
            f"The run in {run.directory} is unfinished: `hess run --resume` continues it."
        )
    if run.spec["prior"]["fixed"]["gamma"] is not None:
        raise InputError("This run holds its associations fixed, so there is nothing to permute.")
    problem = run.read("data", Problem)
    return problem, call_loci(problem, run.read_results(Samples), options.summary_options)


def _build_null_sampler(run: Run, observed: Samples, options: PermuteOptions) -> TemperedSampler:
    """Use the real run's chains and sweeps, so that all fits have similar Monte Carlo errors."""
    sampler = run.spec["sampler"] | {
        "chains": len(observed.chains),
        "chain": None,
        "sweeps": options.sweeps or observed.sweeps,
        "burn_in": "auto" if options.sweeps else observed.burn_in,
    }
    if options.seed is not None:
        sampler["seed"] = options.seed
    return TemperedSampler.model_validate(sampler)


def _get_record_path(output_directory: Path, number: int) -> Path:
    return output_directory / PERMUTATION_DIRECTORY / f"{number:05d}.json"


def _open_table_directory(run: Run, output_directory: Path) -> OutputDirectory:
    return OutputDirectory(output_directory, PERMUTATION, list_input_files(run.spec))


def _get_identity(run: Run, options: PermuteOptions) -> dict[str, Any]:
    """Return the settings that all permutations must have in common; their count may grow."""
    return {"run": run.attrs["file_id"], **asdict(options), "permutations": None}


def _read_record(path: Path) -> tuple[str, PermuteOptions, NullResult]:
    try:
        record = json.loads(path.read_bytes())
        return record["run"], PermuteOptions(**record["options"]), NullResult(**record["result"])
    except (ValueError, KeyError, TypeError):
        raise InputError(
            f"{path} is damaged, or was not written by hess. Move or delete it, and run "
            "`hess permute` again."
        ) from None


def _load_saved_result(
    run: Run, options: PermuteOptions, output_directory: Path, number: int
) -> NullResult | None:
    if not (path := _get_record_path(output_directory, number)).exists():
        return None
    file_id, stored_options, result = _read_record(path)
    stored, requested = (
        _get_identity(run, stored_options) | {"run": file_id},
        _get_identity(run, options),
    )
    if differing := [key for key in requested if stored[key] != requested[key]]:
        setting = "run" if "run" in differing else "--" + differing[0].replace("_", "-")
        raise InputError(
            f"{path} was made with another {setting}. Start again with --overwrite, "
            "or give another --output."
        )
    return result


def _save_result(run: Run, options: PermuteOptions, path: Path, result: NullResult) -> None:
    record = {"run": run.attrs["file_id"], "options": asdict(options), "result": asdict(result)}
    require_replaceable(path, is_permutation_record)
    with write_atomically(path) as stream:
        stream.write(json.dumps(record).encode())


@contextmanager
def _silence_processing_log() -> Iterator[None]:
    """Suppress the processing log, which every permutation would otherwise repeat."""
    logger = logging.getLogger(ProcessingLog.__module__)
    logger.disabled = True
    try:
        yield
    finally:
        logger.disabled = False


def run_permutations(
    run: Run,
    options: PermuteOptions,
    *,
    part: tuple[int, int] | None = None,
    output_directory: Path | None = None,
    threads: int | None = None,
    overwrite: bool = False,
) -> str:
    """Do the permutations not yet saved, and return the headline.

    With `part` (i, n), do only the i-th of n subsets and leave the tables to `merge_permutations`.
    """
    output_directory, (part_number, part_count) = output_directory or run.directory, part or (1, 1)
    problem, observed = _load_run(run, options)
    prior, threads = Prior.model_validate(run.spec["prior"]), threads or get_core_limit()
    samples = observed.associations.samples
    sampler = _build_null_sampler(run, samples, options)
    chain_states = run.read("state/chains", dict) if problem.mixture else {}
    hierarchies = [chain_states[str(index)]["hierarchy"] for index in range(len(chain_states))]
    numbers = range(part_number, options.permutations + 1, part_count)
    table_directory = _open_table_directory(run, output_directory)
    table_directory.require_writable([HOTSPOT_FILE, FDR_FILE])  # before hours of fitting
    (output_directory / PERMUTATION_DIRECTORY).mkdir(parents=True, exist_ok=True)
    if overwrite:
        for path in list_permutation_records(output_directory):
            if (int(path.stem) - part_number) % part_count == 0:
                path.unlink()
        table_directory.remove_files()
    pending = [
        number
        for number in numbers
        if not _load_saved_result(run, options, output_directory, number)
    ]
    with (
        threadpool_limits(1, "blas"),
        _silence_processing_log(),
        open_progress_display() as show_progress,
    ):
        for completed_count, number in enumerate(pending):
            show_progress(Progress(completed_count, len(pending), "permutations"))
            fits = fit_permutation(
                problem, samples.means, hierarchies, prior, sampler, number, threads
            )
            refitted, conditional = (
                call_loci(fits.problem, null_samples, options.summary_options)
                for null_samples in (fits.refitted, fits.conditional)
            )
            result = compute_null_result(observed, refitted, conditional)
            _save_result(run, options, _get_record_path(output_directory, number), result)
    if part:
        merge_command = f"hess merge {shlex.quote(str(output_directory))}"
        return (
            f"Part {part_number} of {part_count} is done "
            f"({format_count(len(numbers), 'permutation')}).\n"
            "Next, when every part has finished: "
            + (
                merge_command
                if output_directory == run.directory
                else "the same command without --part"
            )
        )
    return _write_tables(run, options, observed, output_directory)


def has_permutations(output_directory: Path) -> bool:
    return bool(list_permutation_records(output_directory))


def merge_permutations(run: Run) -> str:
    """Check that the saved permutations are complete and belong together; write the tables."""
    output_directory = run.directory
    saved = [_read_record(path)[1] for path in list_permutation_records(output_directory)]
    if not saved:
        raise InputError(
            f"There are no permutations in {output_directory}. `hess permute` makes them."
        )
    options = max(saved, key=lambda options: options.permutations)
    return _write_tables(run, options, _load_run(run, options)[1], output_directory)


def _write_tables(run: Run, options: PermuteOptions, observed: Loci, output_directory: Path) -> str:
    saved = {
        n: _load_saved_result(run, options, output_directory, n)
        for n in range(1, options.permutations + 1)
    }
    if missing := [str(number) for number, result in saved.items() if not result]:
        raise InputError(
            f"{len(missing)} of {len(saved)} permutations are not in "
            f"{output_directory / PERMUTATION_DIRECTORY} "
            f"({', '.join(missing[:5])}{', ...' * (len(missing) > 5)}). Run the missing parts, "
            "or `hess permute` without --part to fill the gaps."
        )
    nulls = [result for result in saved.values() if result]
    hotspots, fdr = (
        compute_hotspot_p_values(observed.associations, nulls),
        compute_empirical_fdr(observed, nulls),
    )
    with _open_table_directory(run, output_directory).stage_files(
        is_derived=True, remove_previous=True
    ) as staging_directory:
        write_tsv(hotspots, staging_directory / HOTSPOT_FILE)
        write_tsv(fdr, staging_directory / FDR_FILE)

    hotspot_p = hotspots.filter("is_hotspot")["p_value"]
    significant_count = (hotspot_p <= SIGNIFICANCE_LEVEL).sum()
    lines = [
        f"Genome-wide p <= {SIGNIFICANCE_LEVEL} for {significant_count} of the run's "
        f"{format_count(len(hotspot_p), 'hotspot')}; the smallest possible p is "
        f"{1 / (len(nulls) + 1):.2g}.",
        f"A hotspot was declared in {sum(null.n_hotspots > 0 for null in nulls)} of "
        f"{format_count(len(nulls), 'permutation')}.",
    ]
    threshold_row = fdr.filter("is_run_threshold").row(0, named=True)
    if threshold_row["n_called"]:
        lines.append(
            f"For the run's {format_count(threshold_row['n_called'], 'call')} the bFDR is "
            f"{threshold_row['bfdr']:.1%} and the empirical FDR "
            f"{threshold_row['empirical_fdr']:.1%}."
        )
    return "\n".join([*lines, f"Wrote {HOTSPOT_FILE} and {FDR_FILE} in {output_directory}."])
