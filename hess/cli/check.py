import shlex
from pathlib import Path

import click

from hess.cli import _options


@click.command()
@_options.spec_argument
@_options.set_option
@_options.threads_option
@click.option("--mixups/--no-mixups", default=True, help="List each likely sample mix-up.")
def check(spec_path: Path, settings: tuple[str, ...], threads: int | None, mixups: bool) -> None:
    """Read and validate everything without fitting, and say what would be analysed."""
    from hess.spec.load import load_spec
    from hess.workflows.check import check_spec

    click.echo(check_spec(load_spec(spec_path, settings), threads=threads, mixups=mixups))
    overrides = [argument for setting in settings for argument in ("--set", setting)]
    click.echo(f"Next: {shlex.join(['hess', 'run', str(spec_path), *overrides])}")
