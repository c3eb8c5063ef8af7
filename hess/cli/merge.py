from pathlib import Path

import click

from hess.cli._calling import runs_argument
from hess.cli._options import overwrite_option, quiet_option


@click.command()
@runs_argument
@click.option(
    "--output",
    type=click.Path(path_type=Path, file_okay=False),
    help="Output directory.  [default: the parent of the parts]",
)
@overwrite_option
@quiet_option
def merge(run_paths: tuple[Path, ...], output: Path | None, overwrite: bool) -> None:
    """Join chains, or permutations, that ran as separate jobs.

    For chains from `hess run --chain I`, give each one's directory or run file, or the parent
    of the chain-I directories. For parts from `hess permute --part`, give the run.
    """
    from hess.workflows import merge

    click.echo(merge.merge_runs(run_paths, output, overwrite=overwrite))
