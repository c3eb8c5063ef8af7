import logging
import re
import shlex
from pathlib import Path
from typing import Any

import click

from hess.cli import _options
from hess.runtime import launcher
from hess.runtime.signals import capture_stop_signals

log = logging.getLogger(__name__)


def _parse_duration(ctx: click.Context, option: click.Parameter, text: str | None) -> float | None:
    if text is None:
        return None
    if clock_match := re.fullmatch(r"(?:(\d+)-)?(\d+):(\d\d):(\d\d)", text):
        days, hours, minutes, seconds = (int(part or 0) for part in clock_match.groups())
        return ((days * 24 + hours) * 60 + minutes) * 60 + seconds
    if unit_match := re.fullmatch(r"(\d*\.?\d+) ?([smhd]?)", text.lower()):
        return float(unit_match[1]) * {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}[unit_match[2]]
    raise click.BadParameter(f"{text!r} is not a duration such as 600, 90m, 12h or 1-12:00:00.")


@click.command()
@_options.spec_argument
@click.option("--output", type=click.Path(path_type=Path), help="Output directory for run.h5.")
@_options.seed_option
@_options.threads_option
@_options.set_option
@click.option(
    "--resume", is_flag=True, help="Continue or extend the run; start it if there is none."
)
@_options.overwrite_option
@click.option(
    "--time-limit",
    metavar="TIME",
    callback=_parse_duration,
    help="Save and stop with status 75 after this long: seconds, 90m, 12h or 1-12:00:00.",
)
@click.option(
    "--chain",
    type=click.IntRange(min=1),
    metavar="I",
    help="Run chain I alone, for `hess merge`. Without --output it goes to <output>/chain-I.",
)
@click.option("--no-mpi", is_flag=True, help="Run alone, even as one of several tasks of a job.")
@_options.quiet_option
def run(no_mpi: bool, **options: Any) -> None:
    """Fit the model of a run spec and write run.h5.

    Under mpirun or srun, the ranks share one analysis, and --threads is per rank.
    """
    with (
        capture_stop_signals(),
        launcher.join_mpi_job(options["threads"], disable_mpi=no_mpi) as is_root_rank,
    ):
        if is_root_rank:
            _run_on_root_rank(**options)


def _run_on_root_rank(
    spec_path: Path,
    output: Path | None,
    seed: int | None,
    settings: tuple[str, ...],
    chain: int | None,
    **run_options: Any,
) -> None:
    from hess import api

    if seed is not None:
        settings += (f"sampler.seed={seed}",)
    spec = api.load_spec(spec_path, settings)
    if chain and not hasattr(spec.sampler, "chain"):
        raise api.InputError(f"The {spec.model} model has no chains, so it takes no --chain.")
    if chain:
        spec = api.load_spec(spec_path, [*settings, f"sampler.chain={chain}"])
    if launcher.get_world_size() > 1 and spec.model != "hess":
        log.warning("Warning: the %s model does not use MPI; only one rank works.", spec.model)
    chain = getattr(spec.sampler, "chain", None)
    output_directory = output or (spec.output / f"chain-{chain}" if chain else spec.output)
    headline = api.run(
        spec.model_copy(update={"output": output_directory.absolute()}), **run_options
    )
    if chain:  # one chain cannot assess convergence, so its headline would mislead
        merge_arguments = (
            "DIRECTORY... --output MERGED" if output else shlex.quote(str(spec.output))
        )
        click.echo(
            f"Chain {chain} is done.\nNext, when every chain is: hess merge {merge_arguments}"
        )
    else:
        click.echo(f"{headline}\nNext: hess summarize {shlex.quote(str(output_directory))}")
