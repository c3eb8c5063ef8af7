"""The effect of model-specific spec keys, as a short run records it in the run file."""

import numpy as np
import pytest

from hess import api
from tests.study.files import ToyStudy, make_names, write_rows

SHORT_CHAIN = {"sweeps": 20, "burn_in": 10, "chains": 1}


def run_toy(toy, data=(), **sections):
    mapping = {"data": toy.write_data(**dict(data)), "sampler": SHORT_CHAIN, **sections}
    spec = api.parse_spec(mapping, toy.directory)
    api.run(spec, threads=1, overwrite=True)
    return api.Run(spec.output)


def run_family(toy, **sections):
    """Run sibships of three, with six markers 1 cM apart on each of two chromosomes."""
    people = [[name, f"family{i // 3}"] for i, name in enumerate(toy.samples)]
    markers = [[name, 1 + j // 6, 10**6 * (1 + j % 6)] for j, name in enumerate(toy.snps)]
    genes = [[name, 1, 10**6] for name in toy.genes]
    tables = {
        "pedigree": [["sample", "family"], *people],
        "predictor_map": [["id", "chrom", "pos"], *markers],
        "response_map": [["id", "chrom", "pos"], *genes],
    }
    data = {key: write_rows(toy.directory / f"{key}.tsv", rows) for key, rows in tables.items()}
    return run_toy(toy, data, model="family", **sections)


@pytest.fixture
def toy(tmp_path):
    return ToyStudy(tmp_path, n=60)


def test_model_size_sets_the_moments_of_the_beta_binomial_prior(toy):
    from scipy.stats import betabinom

    priors = run_toy(toy, prior={"model_size": {"mean": 3, "variance": 5}}).read("data/priors")
    moments = betabinom.stats(len(toy.snps), priors["omega_a"], priors["omega_b"])
    assert moments == pytest.approx((3, 5))


def test_fixed_parameters_keep_their_values_in_every_draw(toy):
    fixed = {"omega": 0.125, "rho": 1.5, "gamma": {"g01": ["rs07", "rs08"]}}
    run = run_toy(toy, prior={"fixed": fixed})
    assert set(run.read("posterior/omega").ravel()) == {0.125}
    assert set(run.read("posterior/rho").ravel()) == {1.5}
    inclusion = run.read("results/inclusion")
    columns = [inclusion[name].tolist() for name in ("response", "predictor", "mppi")]
    assert columns == [[0, 0], [6, 7], [1, 1]]


def compute_residual_variance(toy, columns):
    """Residual variance of the first response after least squares on these predictors."""
    design = np.column_stack([np.ones(len(toy.X)), toy.X[:, columns]])
    return np.linalg.lstsq(design, toy.Y[:, 0])[1][0] / (len(design) - design.shape[1])


@pytest.mark.parametrize(
    ("levels", "expected_columns"),
    [({}, [1, 2]), ({"removal_p": 1 - 1e-15}, [0, 1, 2]), ({"entry_p": 1e-100}, [])],
)
def test_entry_p_and_removal_p_select_the_stepwise_model(tmp_path, levels, expected_columns):
    # Predictor 0 enters first as a proxy for 1 and 2, and is redundant once both have entered.
    toy, rng = ToyStudy(tmp_path, n=200), np.random.default_rng(0)
    signal = toy.X[:, 1] + toy.X[:, 2]
    toy.X[:, 0] = signal + rng.normal(0, 0.6, len(signal))
    toy.Y[:, 0] = signal + rng.normal(0, 0.2, len(signal))
    run = run_toy(toy, prior={"preset": "paper", "residual": levels})
    expected = compute_residual_variance(toy, expected_columns)
    assert run.read("data/design/residual_scale")[0] == pytest.approx(expected)


@pytest.mark.parametrize("drop_outliers", [True, False])
@pytest.mark.parametrize("run_model", [run_toy, run_family])
def test_drop_outliers_removes_a_noisy_sample(tmp_path, run_model, drop_outliers):
    toy = ToyStudy(tmp_path, n=60)
    toy.genes = make_names("g", 60)
    toy.Y = np.random.default_rng(0).normal(size=(60, 60))
    toy.Y[4] *= 20
    run = run_model(toy, prior={"drop_outliers": drop_outliers})
    assert ("s05" not in run.read("data/study/samples")) == drop_outliers


def test_family_prior_keys_reach_the_stored_priors(toy):
    prior = {
        "size_intercept": {"mean": 0.1, "variance": 1.1},
        "size_cis": {"mean": 0.2, "variance": 1.2},
        "rate_intercept": {"mean": -3, "variance": 1.3},
        "rate_cis": {"mean": 0.4, "variance": 1.4},
        "random_effects": {"df": 7, "size_scale": 0.3, "rate_scale": 1.5},
        "slab_variance": {"shape": 3, "scale": 0.6},
        "residual_variance": {"shape": 4, "scale": 0.7},
        "sib_correlation": {"a": 2, "b": 5},
        "locus_share": {"a": 3, "b": 6},
        "linked_rate": {"a": 4, "b": 7},
        "min_slab_sd": 0.35,
        "coefficient_variance": 2.5,
    }
    expected = {
        "gamma_mean": [[0.1, 0.2], [-3, 0.4]],
        "gamma_variance": [[1.1, 1.2], [1.3, 1.4]],
        "wishart_df": 7,
        "wishart_scale": [0.3, 1.5],
        "slab_variance": [3, 0.6],
        "residual_variance": [4, 0.7],
        "sib_correlation": [2, 5],
        "locus_share": [3, 6],
        "linked_rate": [4, 7],
        "min_slab_sd": 0.35,
        "coefficient_variance": 2.5,
    }
    stored = run_family(toy, prior=prior).read("data/priors")
    assert {name: np.asarray(stored[name]).tolist() for name in expected} == expected


def test_family_cis_window_marks_the_predictors_within_it(toy):
    cis = run_family(toy, prior={"cis_window": 2.5e6}).read("data/design/cis")
    assert np.argwhere(cis).tolist() == [[k, j] for k in range(4) for j in range(3)]


@pytest.mark.parametrize(
    ("ibd", "expected_dropped"),
    [
        ({}, {"rs02"}),
        ({"max_r2": 0.99}, set()),
        ({"max_r2": 0.99, "skip_chromosomes": "chr1"}, set(make_names("rs", 6))),
    ],
)
def test_max_r2_and_skip_chromosomes_select_the_ibd_markers(toy, ibd, expected_dropped):
    toy.X[3:, 1] = toy.X[3:, 0]
    toy.X[:3, 1] = (toy.X[:3, 0] + 1) % 2
    run = run_family(toy, ibd=ibd)
    assert set(toy.snps) - set(run.read("data/sibships/loci/names")) == expected_dropped
    assert list(run.read("data/study/predictors/names")) == toy.snps


def test_grid_ratio_is_the_smallest_lambda_over_the_largest(toy):
    is_case = toy.Y[:, :1] > np.median(toy.Y[:, 0])
    files = {
        "predictors": toy.write_table("X.tsv", toy.X, toy.snps),
        "outcome": toy.write_table("outcome.tsv", is_case.astype(int), ["status"]),
    }
    mapping = {
        "model": "pleiotropy",
        "data": {"studies": {"a": files, "b": files}},
        "cross_validation": {"folds": 2, "grid_size": 3, "grid_ratio": 0.25, "stop_early": False},
        "bootstrap": {"resamples": 0},
    }
    api.run(spec := api.parse_spec(mapping, toy.directory), threads=1)
    lambdas = api.Run(spec.output).read("results/curves/0/lambdas")
    assert lambdas / lambdas[0] == pytest.approx([1, 0.5, 0.25])
