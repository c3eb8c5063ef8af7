"""The `hess` command. Each public module here defines one subcommand, named after it.

Subcommands import the library inside their function, so that `--help` is instant.
"""

import gc
import logging
import os
import pkgutil
from importlib import import_module
from typing import Any

import click

from hess import __version__
from hess.core.errors import InputError, StoppedEarly

EXIT_BAD_INPUT = 2
EXIT_RESUMABLE = 75


class LazyCommandGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name for module in pkgutil.iter_modules(__path__) if module.name[0] != "_"]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        return getattr(import_module(f"hess.cli.{cmd_name}"), cmd_name)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except StoppedEarly as stop:
            click.echo(stop, err=True)
            ctx.exit(EXIT_RESUMABLE)
        except InputError as error:
            click.echo(f"Error: {error}", err=True)
        except MemoryError as error:  # past `ulimit -v`, at a step that no estimate covers
            detail = f" ({error})" if str(error) else ""
            click.echo(f"Error: out of memory{detail}. Ask for more, or use less data.", err=True)
        except BrokenPipeError:
            raise
        except OSError as error:
            path_prefix = f"{error.filename}: " if error.filename else ""
            click.echo(f"Error: {path_prefix}{error.strerror or error}", err=True)
        ctx.exit(EXIT_BAD_INPUT)


@click.group(cls=LazyCommandGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="hess")
@click.pass_context
def main(ctx: click.Context) -> None:
    """Find eQTL hotspots: genetic variants that control many genes, in one tissue or several."""
    log = logging.getLogger("hess")
    log.handlers = [logging.StreamHandler()]
    log.setLevel(logging.INFO)
    # Imports allocate many long-lived objects; GC passes over them cost 10% of a small run.
    gc.set_threshold(200_000)
    if ctx.invoked_subcommand == "run":
        # A run calls BLAS from its own threads. OpenBLAS's pool would busy-wait at import.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
