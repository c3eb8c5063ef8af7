"""No command replaces or deletes a foreign file. What a command writes is found by running it."""

import json
import shutil
from contextlib import chdir
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from hess.cli import main
from hess.store.directory import OutputDirectory
from tests.report.drawing import patch_blank_figures

SHORT_RUN = "--threads=1 --set=sampler.sweeps=110"
TINY_STUDY = "--responses=12 --predictors=20 --set=hotspots=[5] --set=cis_effects=2"
# Command lines that write to `out`. Add every new command here, or to READ_ONLY_COMMANDS.
WRITING_COMMANDS = [
    "adequacy {run} {inputs}/chain-1 --output=out",
    "classic -model HESS -X {inputs}/X.txt -Y {inputs}/Y.txt -nsweep 30 -burn_in 10 -out out/a"
    " -DO_HESS_Postproc --threads=1 --overwrite",
    "compare {run} {inputs}/chain-1 --output=out",
    "diagnose {run} --output=out",
    "enrich {run} {inputs}/sets.gmt --output=out",
    "export {run} --format=eqtl-catalogue --output=out",
    "export {run} --format=weights --output=out",
    "init out/config.yaml --overwrite",
    "manova {run} --output=out",
    "mediate {run} --output=out",
    "merge {inputs}/chain-1 --output=out --overwrite",
    "permute {run} -n 1 --sweeps=10 --threads=1 --output=out --overwrite",
    "plot {run} --response=gene01 --output=out",
    f"run {{spec}} {SHORT_RUN} --output=out --overwrite",
    f"run {{spec}} {SHORT_RUN} --output=out --overwrite --time-limit=0",
    f"simulate out {TINY_STUDY} --set=covariates=1 --overwrite",
    "simulate out --model=family --design=null --responses=12 --predictors=20 --overwrite",
    "simulate out --model=pleiotropy --predictors=40 --samples=120 --overwrite",
    "summarize {run} --output=out",
]
READ_ONLY_COMMANDS = ["check"]
FOREIGN_BYTES = b'{"files": ["notes.tsv"]}\n'  # looks like a list of files to delete


def read_files(directory):
    paths = filter(Path.is_file, directory.rglob("*"))
    return {str(path.relative_to(directory)): path.read_bytes() for path in paths}


def write_files(directory, names):
    for name in names:
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(FOREIGN_BYTES)


@pytest.fixture(name="invoke", scope="module")
def create_command_runner(get_project, tmp_path_factory):
    """Run a command line in a directory, and return its exit status."""
    project, inputs = get_project("hess"), tmp_path_factory.mktemp("inputs")
    rng = np.random.default_rng(1)
    np.savetxt(inputs / "X.txt", rng.integers(0, 2, (20, 9)), "%d", header="20\n9", comments="")
    np.savetxt(inputs / "Y.txt", rng.normal(size=(20, 2)), header="20\n2\n1 1", comments="")
    (inputs / "sets.gmt").write_text("set\t\t" + "\t".join(f"gene{k}" for k in range(10, 30)))
    project.run_fit(inputs / "chain-1", "--chain=1", "--set=sampler.chains=1", *SHORT_RUN.split())
    paths = {"run": project.reference_output, "spec": project.spec, "inputs": inputs}

    def invoke_command(command, directory):
        directory.mkdir(exist_ok=True)
        with chdir(directory):
            arguments = [argument.format(**paths) for argument in command.split()]
            return CliRunner().invoke(main, arguments, catch_exceptions=False).exit_code

    return invoke_command


@pytest.fixture
def skip_drawing(monkeypatch):
    patch_blank_figures(monkeypatch)


def test_every_command_is_listed():
    listed = {command.split()[0] for command in WRITING_COMMANDS + READ_ONLY_COMMANDS}
    assert listed == set(main.list_commands(None))


@pytest.mark.usefixtures("skip_drawing")
@pytest.mark.parametrize("command", WRITING_COMMANDS, ids=lambda command: command.split()[0])
def test_foreign_files_survive(invoke, tmp_path, command):
    status = invoke(command, tmp_path / "empty")
    assert status in (0, 75)
    names = list(read_files(tmp_path / "empty"))
    assert names
    assert invoke(command, tmp_path / "empty") == status, "its own files are replaced"
    # A rejection hides the later checks, so each kind of file is also planted on its own.
    one_per_kind = {(Path(name).parent, Path(name).suffix): [name] for name in names}
    for index, planted in enumerate([names, *one_per_kind.values()]):
        directory = tmp_path / str(index)
        write_files(directory, planted := [*planted, "out/notes.tsv"])
        assert invoke(command, directory) in (2, status)
        files = read_files(directory)
        assert [name for name in planted if files.get(name) != FOREIGN_BYTES] == []


def test_a_new_run_deletes_derived_files_and_no_others(project, hess, tmp_path):
    directory = shutil.copytree(project.reference_output, tmp_path / "run")
    hess("summarize", directory, "--no-figures")
    hess("manova", directory)
    hess("permute", directory, "-n", 1, "--sweeps=10", "--threads=1")
    foreign = [
        "summary.json",
        "notes.tsv",
        "manova.tsv",
        "permutations/00002.json",
        "run.a.partial",
    ]
    write_files(directory, foreign)
    project.run_fit(directory, "--overwrite", *SHORT_RUN.split())
    assert {name for name in read_files(directory) if name[0] != "."} == {"run.h5", *foreign}


def test_an_edited_table_is_kept(project, hess, tmp_path):
    hess("manova", project.reference_output, "--output", tmp_path)
    with (tmp_path / "manova.tsv").open("a") as file:
        file.write("a note\n")
    message = hess("manova", project.reference_output, "--output", tmp_path, status=2)
    assert "changed since" in message
    assert (tmp_path / "manova.tsv").read_text().endswith("a note\n")


def test_an_output_that_became_an_input_is_kept(project, hess, tmp_path):
    directory = shutil.copytree(project.reference_output, tmp_path / "run")
    with OutputDirectory(directory, "summarize").stage_files(
        is_derived=True, remove_previous=True
    ) as staging_directory:
        shutil.copy(project.directory / "genes.tsv", staging_directory / "loci.tsv")
    setting = f"--set=data.response_map={directory / 'loci.tsv'}"
    project.run_fit(directory, "--overwrite", setting, *SHORT_RUN.split())
    assert "is an input" in hess("summarize", directory, "--no-figures", status=2)
    assert (directory / "loci.tsv").read_bytes() == (project.directory / "genes.tsv").read_bytes()


def test_simulate_keeps_the_genotypes_that_it_reads(hess, tmp_path):
    hess("simulate", tmp_path, *TINY_STUDY.split())
    before = read_files(tmp_path)
    options = ("--genotypes", tmp_path / "genotypes.tsv", "--overwrite", "--seed=2")
    assert "is an input" in hess("simulate", tmp_path, *TINY_STUDY.split(), *options, status=2)
    assert read_files(tmp_path) == before


def test_a_failed_command_leaves_the_previous_files(tmp_path):
    directory = OutputDirectory(tmp_path, "analyses")
    with directory.stage_files(is_derived=True, remove_previous=True) as staging_directory:
        (staging_directory / "a.tsv").write_text("first")
    before = read_files(tmp_path)
    with (
        pytest.raises(ZeroDivisionError),
        directory.stage_files(is_derived=True, remove_previous=True) as staging_directory,
    ):
        (staging_directory / "a.tsv").write_text("second")
        raise ZeroDivisionError
    assert read_files(tmp_path) == before


def test_the_output_of_release_0_1_is_recognised(project, hess, tmp_path):
    stored = Path(__file__).with_name("format-1")
    shutil.copy(stored / "hess.h5", tmp_path / "run.h5")
    shutil.copy(stored / "hess.tsv", tmp_path / "mppi.tsv")
    facts = {"model": "hess", "finished": True, "warnings": [], "files": ["mppi.tsv", "loci.tsv"]}
    (tmp_path / "summary.json").write_text(json.dumps(facts))
    (tmp_path / "diagnose_moves.tsv").write_text("move\tproposed\taccepted\trate\n")
    (tmp_path / ".analyses.json").write_text('{"files": ["diagnose_moves.tsv"]}')
    (tmp_path / "permutation_fdr.tsv").write_text(
        "threshold\tn_called\tbfdr\tnull_called\tempirical_fdr\tis_run_threshold\n"
    )
    hess("summarize", shutil.copytree(tmp_path, tmp_path / "copy"), "--no-figures")
    shutil.rmtree(tmp_path / "copy")
    write_files(tmp_path, ["loci.tsv"])  # listed, but since replaced by the user
    project.run_fit(tmp_path, "--overwrite", *SHORT_RUN.split())
    assert set(read_files(tmp_path)) == {"run.h5", ".lock", "loci.tsv"}


def test_a_study_simulated_by_release_0_1_is_recognised(hess, tmp_path):
    hess("simulate", tmp_path, *TINY_STUDY.split())
    (tmp_path / ".hess-simulate.json").unlink()
    hess("simulate", tmp_path, *TINY_STUDY.split(), "--overwrite", "--seed=2")
    assert "seed 2" in (tmp_path / "config.yaml").read_text()
