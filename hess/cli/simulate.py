from pathlib import Path

import click

from hess.cli._options import overwrite_option, seed_option

FILE = click.Path()
SIZE = click.IntRange(min=1)


@click.command()
@click.argument("output_directory", metavar="DIR", type=click.Path(path_type=Path), required=False)
@click.option("--model", type=click.Choice(["hess", "family", "pleiotropy"]), default="hess")
@click.option("--design", help="A named design; --list shows them.")
@click.option("--list", "show_designs", is_flag=True, help="List the model's designs and stop.")
@click.option("--samples", type=SIZE, help="Number of samples.")
@click.option("--predictors", type=SIZE, help="Number of predictors.")
@click.option("--responses", type=SIZE, help="Number of responses.")
@click.option("--conditions", type=SIZE, help="Number of conditions.")
@click.option("--genotypes", type=FILE, help="Use these genotypes, instead of simulated ones.")
@click.option("--map", "genotype_map", type=FILE, help="Positions of those genotypes' markers.")
@click.option(
    "--set",
    "settings",
    metavar="KEY=VALUE",
    multiple=True,
    help="Change a setting of the design, such as hotspots=[40,10].",
)
@seed_option
@overwrite_option
def simulate(
    output_directory: Path | None,
    model: str,
    design: str | None,
    show_designs: bool,
    settings: tuple[str, ...],
    seed: int | None,
    overwrite: bool,
    **fields: int | str | None,
) -> None:
    """Write a simulated study to DIR, with config.yaml to run it and truth.tsv to check it."""
    from hess.simulate.request import choose_design, get_simulator, simulate_study

    if show_designs:
        for name, named_design in get_simulator(model).DESIGNS.items():
            click.echo(f"{name:<21}{named_design.summary}")
        return
    if output_directory is None:
        raise click.UsageError("Missing argument 'DIR'.")
    overrides = {key: value for key, value in fields.items() if value}
    selected_design = choose_design(model, design, settings, **overrides)
    description = simulate_study(
        output_directory, model, selected_design, 1 if seed is None else seed, overwrite
    )
    click.echo(f"Simulated {description}.\nNext: hess run {output_directory / 'config.yaml'}")
