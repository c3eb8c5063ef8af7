"""Whole fits: one result for one seed, cis pairs alone, and degenerate studies."""

from dataclasses import replace

import numpy as np
import pytest
import yaml

from hess.core.errors import InputError
from hess.hotspot.mixture.sampler import arrays
from hess.hotspot.model import sample_posterior
from hess.spec.hotspot import TemperedSampler
from scripts.validation.kill_and_resume import find_differing_datasets
from tests.hotspot.mixture import problems
from tests.runtime.test_mpi import needs_mpi, run_on_ranks
from tests.simulated_projects import Project

SHORT_RUN = {"sweeps": 120, "burn_in": 40, "chains": 2}


def create_project(hess, directory, *options):
    """The study has three conditions with absent donors and missing cells."""
    hess("simulate", directory, "--predictors=60", "--conditions=3", *options)
    table = np.loadtxt(directory / "tissue1.tsv", str)
    table[1:, 1:][np.random.default_rng(1).random(table[1:, 1:].shape) < 0.02] = "NA"
    np.savetxt(directory / "tissue1.tsv", table[:-5], "%s", "\t")
    project = Project(directory, hess)
    sections = {"sampler": SHORT_RUN, "prior": {"effects": "mixture", "hidden_factors": 0}}
    project.spec.write_text(project.spec.read_text() + yaml.safe_dump(sections))
    project.run_fit(project.reference_output)
    return project


@pytest.fixture(scope="module", name="mixture_project")
def create_mixture_project(hess, tmp_path_factory):
    directory = tmp_path_factory.mktemp("mixture")
    return create_project(hess, directory, "--responses=70", "--set=hotspots=[30,6]")


def test_thread_count_changes_nothing(mixture_project, tmp_path):
    mixture_project.run_fit(tmp_path, "--threads=5")
    assert not mixture_project.list_differences(tmp_path)


def test_another_seed_changes_the_result(mixture_project, tmp_path):
    mixture_project.run_fit(tmp_path, "--seed=2")
    assert "results/inclusion/mppi" in mixture_project.list_differences(tmp_path)


def test_checkpoints_change_nothing(mixture_project, tmp_path):
    for _ in range(2):
        mixture_project.run_fit(tmp_path, "--resume", "--time-limit=0", status=75)
    mixture_project.run_fit(tmp_path, "--resume")
    assert not mixture_project.list_differences(tmp_path)


@pytest.mark.parametrize("byte_count", [0, 1000])
def test_cache_sizes_change_nothing(mixture_project, tmp_path, monkeypatch, byte_count):
    monkeypatch.setattr(arrays, "PREDICTOR_TABLE_BYTES", 10 * byte_count)
    monkeypatch.setattr(arrays, "EVIDENCE_TABLE_BYTES", byte_count // 5)
    mixture_project.run_fit(tmp_path, "--threads=2")
    assert not mixture_project.list_differences(tmp_path)


@needs_mpi
def test_run_moves_from_one_process_to_two_ranks(mixture_project, tmp_path, monkeypatch):
    monkeypatch.setenv("UCX_TLS", "self,sm")
    mixture_project.run_fit(tmp_path, "--time-limit=0", status=75)
    run_on_ranks(2, *mixture_project.build_command(tmp_path, "--resume"))
    assert not mixture_project.list_differences(tmp_path)


@needs_mpi
def test_more_ranks_than_responses(hess, tmp_path, monkeypatch):
    monkeypatch.setenv("UCX_TLS", "self,sm")
    sizes = "--responses=2", "--set=hotspots=[2]", "--set=cis_effects=0"
    project = create_project(hess, tmp_path / "study", *sizes)
    run_on_ranks(3, *project.build_command(tmp_path / "ranks"))
    assert not find_differing_datasets(project.reference_output, tmp_path / "ranks")


def simulate_study(response_count=6, predictor_count=30, condition_count=2, has_positions=True):
    """Predictor 0 acts on the first response, in cis, and on the last, in trans."""
    rng = np.random.default_rng(0)
    X = problems.simulate_predictors(rng, predictor_count, 80, correlation=0.3)
    Y = problems.simulate_noise(rng, response_count, condition_count, 80)
    Y[[0, -1]] += X[0]
    return problems.build_study(X, Y, 5 * np.arange(response_count) if has_positions else None)


def fit_inclusion(study, **options):
    problem = problems.build_mixture_problem(study, **options)
    samples = sample_posterior(problem, TemperedSampler(**SHORT_RUN))
    assert all(np.isfinite(values).all() for values in samples.means.values())
    inclusion = np.zeros((len(study.responses), len(study.predictors)))
    inclusion[samples.inclusion.response, samples.inclusion.predictor] = samples.inclusion.mppi
    return inclusion


def assert_finds_only_the_true_pairs(inclusion):
    expected = np.zeros(inclusion.shape, bool)
    expected[[0, -1], 0] = True
    assert inclusion[expected].min() > 0.95
    assert inclusion[~expected].max(initial=0) < 0.9  # the prior of a tiny study is high


@pytest.mark.parametrize(
    "sizes",
    [
        {"response_count": 1},
        {"predictor_count": 1},
        {"condition_count": 1},
        {"response_count": 1, "predictor_count": 1, "condition_count": 1},
        {"response_count": 3, "condition_count": 70},
        {"has_positions": False},
    ],
    ids=str,
)
def test_degenerate_study_is_fitted(sizes):
    assert_finds_only_the_true_pairs(fit_inclusion(simulate_study(**sizes)))


def test_responses_absent_from_conditions_are_fitted():
    study = simulate_study(condition_count=4)
    study.Y[0, 1:] = study.Y[1, :3] = study.Y[-1, 0] = np.nan
    study.Y[:, 2, :40] = study.Y[:, 3, 40:] = np.nan  # these two conditions share no donor
    assert_finds_only_the_true_pairs(fit_inclusion(study))


def test_results_follow_the_order_of_the_study():
    study = simulate_study()
    order = np.random.default_rng(1).permutation(len(study.X))
    shuffled = replace(study, X=study.X[order], predictors=study.predictors.select_features(order))
    assert_finds_only_the_true_pairs(fit_inclusion(shuffled)[:, np.argsort(order)])


def test_cis_only_fit_visits_no_trans_pair():
    inclusion = fit_inclusion(simulate_study(), cis_only=True, cis_window=2.0 * problems.SPACING_BP)
    responses, predictors = np.nonzero(inclusion)
    assert abs(5 * responses - predictors).max() == 2
    assert inclusion[0, 0] > 0.95


def test_cis_only_fit_needs_positions():
    with pytest.raises(InputError, match="no response has a predictor within"):
        fit_inclusion(simulate_study(has_positions=False), cis_only=True)
