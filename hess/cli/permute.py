import re
from pathlib import Path
from typing import Any

import click

from hess.cli._calling import add_calling_options, output_directory_option
from hess.cli._options import (
    overwrite_option,
    quiet_option,
    run_argument,
    seed_option,
    threads_option,
)


def _parse_part(
    ctx: click.Context, option: click.Parameter, text: str | None
) -> tuple[int, int] | None:
    if text is None:
        return None
    match = re.fullmatch(r"([0-9]+)/([0-9]+)", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise click.BadParameter(f"give I/N with I from 1 to N, such as 3/10, not '{text}'")
    return int(match[1]), int(match[2])


@click.command()
@run_argument
@click.option(
    "--permutations",
    "-n",
    type=click.IntRange(1, 99_999),
    default=100,
    show_default=True,
    help="Total number of permutations, over all parts.",
)
@click.option(
    "--part",
    metavar="I/N",
    callback=_parse_part,
    help="Run the I-th of N parts; `hess merge` joins them.",
)
@click.option(
    "--sweeps", type=click.IntRange(min=10), help="Per fit.  [default: as many as the run did]"
)
@add_calling_options
@seed_option
@threads_option
@output_directory_option
@overwrite_option
@quiet_option
def permute(
    run_path: Path,
    part: tuple[int, int] | None,
    threads: int | None,
    output: Path | None,
    overwrite: bool,
    **option_values: Any,
) -> None:
    """Get hotspot p-values and an empirical FDR by permuting the samples.

    RUN is the output directory of `hess run`, or its run file. Finished permutations are kept, so
    the same command continues after an interruption, and a larger number adds to them.
    """
    from hess.hotspot.permutation import jobs
    from hess.store.run import Run

    options = jobs.PermuteOptions(**option_values)
    headline = jobs.run_permutations(
        Run(run_path),
        options,
        part=part,
        output_directory=output,
        threads=threads,
        overwrite=overwrite,
    )
    click.echo(headline)
