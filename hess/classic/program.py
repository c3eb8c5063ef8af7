"""Run one command line of the original program."""

import logging
import secrets
import shlex
import time
from collections.abc import Callable, Sequence
from dataclasses import astuple, replace
from pathlib import Path

import yaml

from hess import api
from hess.classic.flags import ClassicFlags
from hess.classic.outputs import get_output_paths, write_outputs
from hess.classic.parameters import read_parameters
from hess.classic.translate import translate_flags
from hess.core.errors import InputError, StoppedEarly
from hess.store.directory import OutputDirectory
from hess.store.identity import compute_input_checksums, require_same_analysis
from hess.store.inputs import list_input_files
from hess.store.manifest import CLASSIC_PREFIX
from hess.store.run import RUN_FILE

log = logging.getLogger(__name__)

SEED_COUNT = 2**31  # the original's -seed is a C int


def _rewrite_as_classic_flags(message: str) -> str:
    return message.replace("--resume", "-resume").replace("--set sampler.sweeps=", "-nsweep ")


def _resolve_flags(flags: ClassicFlags, stored_run: api.Run | None) -> ClassicFlags:
    """Without -seed, take the stored run's or draw one. A stored run also fixes -history."""
    if stored_run is None:
        return replace(flags, seed=secrets.randbelow(SEED_COUNT)) if flags.seed is None else flags
    sampler = stored_run.spec["sampler"]
    if flags.history and not sampler["history"]:
        log.warning("Warning: %s was started without -history, so it has none.", stored_run.path)
    seed = sampler["seed"] if flags.seed is None else flags.seed
    return replace(flags, seed=seed, history=sampler["history"])


def run_classic(
    flags: ClassicFlags,
    unused_flags: Sequence[str] = (),
    *,
    threads: int | None = None,
    overwrite: bool = False,
    echo: Callable[[str], None] = print,
) -> None:
    run_path = flags.get_output_path("run") / RUN_FILE
    reuses_run = (flags.resume or flags.postprocess) and run_path.exists()
    stored_run = api.Run(run_path) if reuses_run else None
    flags, parameters = _resolve_flags(flags, stored_run), read_parameters(flags.par)
    if unused := [*unused_flags, *parameters.unused_tags]:
        log.info("Unused, since they do not change the posterior: %s.", ", ".join(unused))
    spec_mapping, columns = translate_flags(flags, parameters)
    spec = api.parse_spec(spec_mapping, origin="The equivalent run spec")
    document = yaml.safe_dump(spec_mapping, sort_keys=False, default_flow_style=None, width=100)
    echo(f"# -seed {flags.seed} repeats this run")
    echo(f"# The equivalent run spec, for `hess run`\n{document}")

    paths = get_output_paths(flags).values()
    if not (overwrite or reuses_run or flags.postprocess):
        for path in (*paths, run_path):
            if path.exists():
                raise InputError(f"{path} exists. Give another -out, or add --overwrite.")
    prefix = flags.get_output_path("")
    inputs = list_input_files(*(value for value in astuple(flags) if isinstance(value, Path)))
    directory = OutputDirectory(prefix.parent, CLASSIC_PREFIX + prefix.name[:-1], inputs)
    config_name = f"{spec.output.name}/config.yaml"
    directory.require_writable([*(path.name for path in paths), config_name])
    timing = None
    if flags.postprocess:
        require_same_analysis(
            api.Run(spec.output).attrs,
            spec.model_dump(mode="json"),
            compute_input_checksums(spec),
            ignored_keys=("output",),
            error_template="-postProcess needs the flags of the run: {changes}.",
        )
    else:
        time_limit_seconds = flags.timelimit * 3600 if flags.timelimit else None
        completed_sweeps = (stored_run and stored_run.read("state/position/sweeps")) or 0
        start_time = time.monotonic()
        try:
            headline = api.run(
                spec,
                threads=threads,
                resume=flags.resume,
                overwrite=overwrite,
                time_limit=time_limit_seconds,
            )
        except StoppedEarly as stop:
            directory.remove_files()  # they describe the previous run
            raise StoppedEarly(_rewrite_as_classic_flags(str(stop))) from None
        if sweeps := range(completed_sweeps + 1, flags.nsweep + 1):
            timing = sweeps, time.monotonic() - start_time
        echo(_rewrite_as_classic_flags(headline))
    with directory.stage_files(
        is_derived=False, remove_previous=not flags.postprocess
    ) as staging_directory:
        (staging_directory / config_name).parent.mkdir()
        (staging_directory / config_name).write_text(document, encoding="utf-8")
        file_count = write_outputs(api.Run(spec.output), flags, columns, timing, staging_directory)
    echo(f"Wrote {file_count} files, {flags.get_output_path('*.txt')}.")
    echo(f"For a report: hess summarize {shlex.quote(str(flags.get_output_path('run')))}")
