import shlex
from pathlib import Path

import click

from hess.core.registry import MODELS


@click.command()
@click.argument("path", default="config.yaml", type=click.Path(path_type=Path))
@click.option("--model", type=click.Choice(list(MODELS)), default="hess", show_default=True)
@click.option("--overwrite", is_flag=True, help="Replace a template that has not been edited.")
def init(path: Path, model: str, overwrite: bool) -> None:
    """Write a commented run spec to PATH (config.yaml), or with - to the screen."""
    from hess.workflows.init import read_template, write_template

    if str(path) == "-":
        click.echo(read_template(model), nl=False)
        return
    if path.is_dir() or not path.suffix:
        path /= "config.yaml"
    write_template(path, model, overwrite)
    click.echo(f"Wrote {path}. Name your files in it, then: hess check {shlex.quote(str(path))}")
