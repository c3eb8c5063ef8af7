import shutil

import numpy as np
import polars as pl
import pytest

from hess.core.errors import InputError
from hess.hotspot.permutation.jobs import FDR_FILE, HOTSPOT_FILE, merge_permutations
from hess.hotspot.permutation.refit import permute_genotypes
from hess.hotspot.preprocessing import build_problem
from hess.simulate.hotspot import draw_study
from hess.simulate.request import choose_design
from hess.spec.hotspot import Prior
from hess.store.run import Run

SIMULATE_ARGUMENTS = [
    "--predictors",
    40,
    "--responses",
    30,
    "--set",
    "hotspots=[12]",
    "--set",
    "cis_effects=2",
]
PERMUTE_ARGUMENTS = ["--sweeps", 60, "--threads", 1]


@pytest.fixture(scope="module", name="study_directory")
def create_study(hess, tmp_path_factory):
    directory = tmp_path_factory.mktemp("permute")
    hess("simulate", directory, *SIMULATE_ARGUMENTS)
    hess("run", directory / "config.yaml", "--set", "sampler.sweeps=300", "--threads", 1)
    return directory


@pytest.fixture(name="run_directory")
def copy_run(study_directory, tmp_path):
    """Moved away from its input files, which permutation must not need."""
    return shutil.copytree(study_directory / "results", tmp_path / "results")


def read_tables(directory):
    return [(directory / name).read_text() for name in (HOTSPOT_FILE, FDR_FILE)]


def test_only_the_true_hotspot_is_significant(hess, study_directory, run_directory):
    assert "1 of the run's 1 hotspot" in hess(
        "permute", run_directory, "-n", 19, *PERMUTE_ARGUMENTS
    )
    truth = pl.read_csv(study_directory / "truth.tsv", separator="\t")
    hotspots = pl.read_csv(run_directory / HOTSPOT_FILE, separator="\t")
    assert hotspots["predictor"][0] == truth["predictor"][0]
    assert hotspots["p_value"][0] == 1 / 20
    assert hotspots["p_value"].median() > 0.5

    fdr = pl.read_csv(run_directory / FDR_FILE, separator="\t", null_values="NA")
    threshold_row = fdr.filter("is_run_threshold").row(0, named=True)
    assert threshold_row["n_called"] >= len(truth)
    assert threshold_row["empirical_fdr"] == pytest.approx(
        threshold_row["null_called"] / threshold_row["n_called"], rel=1e-5
    )
    assert fdr["null_called"][0] > fdr["null_called"][-1]


def test_parts_and_extensions_equal_one_job(hess, run_directory, tmp_path):
    hess(
        "permute",
        run_directory,
        "-n",
        4,
        "--output",
        tmp_path / "whole",
        "--sweeps",
        60,
        "--threads",
        2,
    )
    hess("permute", run_directory, "-n", 4, "--part", "2/2", *PERMUTE_ARGUMENTS)
    with pytest.raises(InputError, match=r"2 of 4 permutations are not in .* \(1, 3\)"):
        merge_permutations(Run(run_directory))
    hess("permute", run_directory, "-n", 4, "--part", "1/2", *PERMUTE_ARGUMENTS)
    merge_permutations(Run(run_directory))
    assert read_tables(run_directory) == read_tables(tmp_path / "whole")

    for count in (2, 4):
        hess(
            "permute",
            run_directory,
            "-n",
            count,
            "--output",
            tmp_path / "grown",
            *PERMUTE_ARGUMENTS,
        )
    assert read_tables(tmp_path / "grown") == read_tables(run_directory)


def test_incompatible_permutations_are_rejected(hess, study_directory, run_directory):
    hess("permute", run_directory, "-n", 1, *PERMUTE_ARGUMENTS)
    assert "another --seed" in hess(
        "permute", run_directory, "-n", 2, "--seed", 5, *PERMUTE_ARGUMENTS, status=2
    )
    hess("permute", run_directory, "-n", 2, "--seed", 5, "--overwrite", *PERMUTE_ARGUMENTS)
    other_run, output_option = run_directory / "other", f"--output={run_directory}"
    hess("run", study_directory / "config.yaml", "--output", other_run, "--set=sampler.sweeps=40")
    assert "another run" in hess(
        "permute", other_run, output_option, "-n", 2, "--seed", 5, *PERMUTE_ARGUMENTS, status=2
    )


def test_invalid_part_and_corrupt_record_are_rejected(hess, run_directory):
    assert "I/N" in hess("permute", run_directory, "--part", "3/2", status=2)
    (run_directory / "permutations").mkdir()
    (run_directory / "permutations" / "00001.json").write_text("{")
    assert "damaged" in hess("permute", run_directory, "-n", 1, *PERMUTE_ARGUMENTS, status=2)


def test_permutation_reorders_genotypes_and_drops_hidden_factors():
    design = choose_design("hess", "factors", samples=60, predictors=50, covariates=2)
    input_study, _ = draw_study(design, 1)
    problem = build_problem(input_study, Prior())
    assert problem.design.hidden_factors
    null = permute_genotypes(problem, np.random.default_rng(1))
    np.testing.assert_array_equal(null.Y, problem.study.Y)
    assert [len(covariates.names) for covariates in null.condition_covariates] == [2, 2, 2]
    assert (null.X != problem.study.X).any()
    np.testing.assert_array_equal(null.X @ null.X.T, problem.study.X @ problem.study.X.T)
