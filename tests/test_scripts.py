"""The scripts take too long to run in full, so these tests use their smallest settings."""

import subprocess
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner

from hess.simulate.effects import Truth
from scripts.validation import fuzz_readers, scans, signal_counts
from scripts.validation.planted import PlantedStudy
from scripts.validation.scoring import Ranking
from tests.hotspot.mixture import problems

REPOSITORY_ROOT = Path(__file__).parents[1]
COMMAND_MODULES = sorted(
    f"scripts.{path.parent.name}.{path.stem}"
    for path in REPOSITORY_ROOT.glob("scripts/*/*.py")
    if "__main__" in path.read_text(encoding="utf-8")
)


def run_validation_script(command):
    """Return the table's cells by row name, and whether each check passed."""
    arguments = f"scripts.validation.{command} --replicates 1 --sweeps 20 --threads 1".split()
    process = subprocess.run(
        [sys.executable, "-m", *arguments], capture_output=True, text=True, cwd=REPOSITORY_ROOT
    )
    assert "Traceback" not in process.stderr, process.stderr
    lines = process.stdout.splitlines()
    header, *rows = (line[2:-2].split(" | ") for line in lines if line.startswith("| "))
    check_results = [line.startswith("PASS") for line in lines if line.startswith(("PASS", "FAIL"))]
    assert process.returncode == (0 if all(check_results) else 1)
    return {row[0]: dict(zip(header, row, strict=True)) for row in rows}, check_results


@pytest.mark.parametrize("module_name", COMMAND_MODULES)
def test_script_imports_and_prints_help(module_name):
    module = import_module(module_name)
    result = CliRunner().invoke(module.main, ["--help"])
    assert result.exit_code == 0
    assert " ".join(module.__doc__.split()[:4]) in result.output


def test_fuzzing_the_readers_finds_no_crash():
    result = CliRunner().invoke(fuzz_readers.main, ["--files", "100"])
    assert result.output == "PASS: 0 crashes in 100 files\n"


def test_ranking_selects_the_largest_set_within_the_true_fdr():
    # In score order: 8 true, 1 false, 1 true (FDR 1/10), 2 false, 1 true (FDR 3/13).
    pairs = np.array(list("abcdefghXiYZj"))
    ranking = Ranking(pairs, -np.arange(13.0), true_pairs=np.array(list("abcdefghijk")))
    assert "".join(pairs[ranking.at_true_fdr]) == "abcdefghXi"
    assert ranking.power == 9


def test_paper_tables_rank_the_methods_as_published():
    table, check_results = run_validation_script("reproduce_paper tables")
    joint, intersected, manova = (
        float(table[method]["trans"].split()[0]) for method in ("MT-HESS", "iST-HESS", "MANOVA")
    )
    assert joint > intersected > manova
    assert check_results == [joint >= 91.8, True]


def test_fdr_check_agrees_with_its_counts():
    table, check_results = run_validation_script("calibrate fdr --design balanced")
    false_count, called_count = map(int, table["pooled"]["false / called"].split(" / "))
    # One short run of a design with 120 true pairs supports only coarse bounds.
    assert called_count - false_count > 120 / 2
    assert false_count / called_count < 0.2
    assert table["pooled"]["true FDR"] == f"{false_count / called_count:.1%}"
    assert check_results == [false_count / called_count <= 0.06]


def test_signal_counts_separate_true_and_false_findings():
    """Predictor 1 mirrors predictor 0, which acts on gene 0 in cis and on gene 1 in trans."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4, 50))
    X[1] = 0.2 * X[1] - X[0]
    study = problems.build_study(X, np.zeros((2, 2, 50)), np.array([0, 3]))
    truth = Truth(np.arange(2), np.zeros(2, int), np.ones(2), np.arange(2) == 0, np.eye(2))
    planted = PlantedStudy.from_truth(study, truth)
    signals = pl.DataFrame(
        [
            ("gene000", 1, "cis", True, "snp001", "snp001,snp000"),
            ("gene000", 2, "trans", True, "snp003", "snp003"),
            ("gene001", 1, "trans", False, "snp000", "snp000"),
        ],
        ["response", "signal", "link", "called", "lead_predictor", "credible_set"],
        orient="row",
    )
    counts = signal_counts.count_signals(planted, signals, problems.SPACING_BP)
    counts += signal_counts.count_credible_sets(planted, signals)
    names = "called", "false", "planted", "found", "sets", "members", "covering", "true_sets"
    assert [counts["cis", name] for name in names] == [1, 0, 1, 1, 1, 2, 1, 1]
    assert [counts["trans", name] for name in names] == [1, 1, 1, 0, 1, 1, 0, 0]

    effects = pl.DataFrame(
        [
            ("gene000", "snp001", "tissue000", -1.0, 0.01),  # right
            ("gene000", "snp001", "tissue001", -1.0, 0.01),  # null
            ("gene001", "snp000", "tissue001", -1.0, 0.01),  # wrong sign
            ("gene000", "snp003", "tissue000", 1.0, 0.01),  # false signal
            ("gene001", "snp000", "tissue000", 1.0, 0.5),  # not active
        ],
        ["response", "lead_predictor", "condition", "effect", "lfsr"],
        orient="row",
    )
    counts = signal_counts.count_active_conditions(planted, effects)
    assert (counts["conditions", "active"], counts["conditions", "wrong"]) == (4, 3)


def test_scans_find_planted_effects_and_have_uniform_null_p_values():
    rng = np.random.default_rng(0)
    X, Y = problems.simulate_predictors(rng, 200, 60, 0.3), rng.normal(size=(200, 1, 60))
    Y[:2] += 2 * X[0]
    study = problems.build_study(X, Y, np.append([0, 100], np.arange(2, 200)))
    p_values = scans.compute_cis_p_values(study, 2 * problems.SPACING_BP)
    assert p_values[0] == 1 / (1 + scans.PERMUTATION_COUNT)
    assert p_values[1:].mean() == pytest.approx(0.5, abs=4 / np.sqrt(12 * 199))
    assert (1, 0) in zip(*scans.call_trans_pairs(study, 2 * problems.SPACING_BP), strict=True)


GENERATOR = """
from types import SimpleNamespace

import numpy as np


def simulate_two_effects(seed, tissue_count=1):
    rng = np.random.default_rng(seed)
    X = rng.binomial(2, 0.4, (80, 20))
    markers = np.column_stack([np.arange(20) // 10, 10**8 + np.arange(20)])
    effects = np.zeros((12, 1, tissue_count))
    effects[[0, 11]] = 2
    Y = rng.normal(size=(80, 12, tissue_count)) + np.einsum("nc,kcr->nkr", X[:, :1], effects)
    return SimpleNamespace(
        X=X, Y=Y, marker_map=markers, gene_map=markers[:12], effects=effects,
        causal_genotypes=X[:, :1], causal_map=markers[:1],
    )
"""


def test_signals_are_scored_on_a_file_of_generators(tmp_path):
    (path := tmp_path / "generators.py").write_text(GENERATOR)
    table, check_results = run_validation_script(
        f"signals fdr --designs {path} --design two-effects:conditions=2"
    )
    for link in ("cis", "trans"):
        assert table["pooled"][f"{link}: found / planted"] == "1 / 1 (100.0%)"
    assert len(check_results) == 3
