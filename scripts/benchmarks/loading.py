"""Time the text reader beside general CSV readers, and the assembly of a large study."""

import importlib.util
import sys
import tempfile
from pathlib import Path

import click
import numpy as np

from scripts.benchmarks.measurement import ResourceUsage, measure_command

MAX_TIME_RATIO, MAX_MEMORY_RATIO = 1.5, 3
IMPORTS = "import sys, numpy as np; path = sys.argv[1]\n"
READERS = {
    "hess": "from hess.readers.formats import read_matrix; from hess.spec.data import Source\n"
    "read_matrix(Source(path=path)).values",
    "numpy": "width = open(path).readline().count('\\t')\n"
    "np.loadtxt(path, delimiter='\\t', skiprows=1, usecols=range(1, width + 1))",
    "polars": "import polars as pl\npl.read_csv(path, separator='\\t').drop('id').to_numpy()",
    "pyarrow": "from pyarrow import csv\n"
    "tabs = csv.ParseOptions(delimiter='\\t')\n"
    "table = csv.read_csv(path, csv.ReadOptions(block_size=2**26), tabs)\n"
    "np.array([column.to_numpy() for column in table.columns[1:]])",
}
ASSEMBLE_SOURCE = """import sys
from hess.spec.load import load_spec
from hess.study.assemble import assemble_study
assemble_study(load_spec(sys.argv[1]).data)"""


def write_matrix(path: Path, row_count: int, column_count: int, kind: str) -> None:
    rng = np.random.default_rng(1)
    tokens = np.array(["0", "1", "2"])
    if kind == "expression":
        tokens = np.char.mod("%.6g", rng.normal(size=10_000))
    tokens = tokens.astype(object)
    with path.open("w") as file:
        print("id", *(f"c{j}" for j in range(column_count)), sep="\t", file=file)
        for i in range(row_count):
            file.write(f"r{i}\t" + "\t".join(rng.choice(tokens, column_count).tolist()) + "\n")


def time_reader(reader: str, path: Path) -> ResourceUsage:
    return measure_command(sys.executable, "-c", IMPORTS + READERS[reader], path)


@click.command(help=__doc__)
@click.option("--samples", default=500, show_default=True)
@click.option("--features", default=100_000, show_default=True)
@click.option("--spec", type=click.Path(exists=True), help="Time this study's assembly instead.")
@click.option("--clock", type=click.Choice(["wall", "cpu"]), default="wall", show_default=True)
def main(samples: int, features: int, spec: str | None, clock: str) -> None:
    if spec:
        click.echo(f"{spec}: {measure_command(sys.executable, '-c', ASSEMBLE_SOURCE, spec)}")
        return
    field = f"{clock}_seconds"
    passed, array_megabytes = True, 8 * samples * features / 1e6
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "matrix.tsv")
        for kind in ("genotypes", "expression"):
            for shape in ((samples, features), (features, samples)):
                write_matrix(path, *shape, kind)
                click.echo(f"{kind}, {shape[0]:,} rows x {shape[1]:,} columns")
                usages = {
                    reader: time_reader(reader, path)
                    for reader in READERS
                    if importlib.util.find_spec(reader)
                }
                for reader, usage in usages.items():
                    click.echo(f"  {reader:8} {usage}")
                hess_usage = usages.pop("hess")
                time_ratio = getattr(hess_usage, field) / min(
                    getattr(usage, field) for usage in usages.values()
                )
                memory_ratio = hess_usage.peak_megabytes / array_megabytes
                click.echo(
                    f"  {time_ratio:.2f} x the fastest other; "
                    f"{memory_ratio:.2f} x the array's memory"
                )
                passed &= time_ratio <= MAX_TIME_RATIO and memory_ratio <= MAX_MEMORY_RATIO
    click.echo("PASS" if passed else "FAIL")
    sys.exit(not passed)


if __name__ == "__main__":
    main()
