import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import betabinom

from hess import api
from hess.classic import outputs
from hess.mcmc.samples import Samples

N, P = 25, 15
FLAGS = "-model HESS -X X.txt -Y Y.txt -nsweep 300 -burn_in 100 -out out/a -seed 1"


@pytest.fixture
def run_classic(hess, tmp_path, monkeypatch):
    """Three responses in 2, 1 and 2 conditions. Column 4 of X drives the first."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(3)
    X, Y = rng.integers(0, 2, (N, P)), rng.normal(size=(N, 5))
    X[:, 9], X[:, 10] = 1, X[:, 11]
    Y[:, :2] += 5 * X[:, [3]]
    np.savetxt("X.txt", X, "%d", header=f"{N}\n{P}", comments="")
    np.savetxt("Y.txt", Y, "%.4f", header=f"{N}\n5\n2 1 2", comments="")
    np.savetxt("one.txt", Y[:, :2], "%.4f", header=f"{N}\n2", comments="")

    def invoke_classic(extra_flags="", flags=FLAGS, status=0):
        return hess("classic", "--threads", 1, *f"{flags} {extra_flags}".split(), status=status)

    return invoke_classic


def read_output(name, prefix="out/a"):
    return np.loadtxt(f"{prefix}_{name}.txt", ndmin=2)


def test_example_of_the_original_program(run_classic, shared_data):
    shutil.copytree(shared_data / "formats_original", ".", dirs_exist_ok=True)
    run_classic(
        flags="-model HESS -X X_example.txt -Y Y_example.txt -par par_file_example.xml"
        " -nsweep 5000 -burn_in 2000 -out_full Output/Example -seed 1"
    )
    shapes = {"Counts_Gamma_kj": (3, 770), "Av_Matrix_Omega_kj": (3, 770), "Av_Omega_k": (3, 1)}
    shapes |= {"Av_Rho_j": (770, 1), "Tail_Prob_Rho_j": (770, 1), "History_g": (5000, 1)}
    shapes |= {"History_Omega_k": (5000, 3), "History_Rho_j": (5000, 770)}
    assert {name: read_output(name, "Output/Example").shape for name in shapes} == shapes
    assert read_output("Counts_Gamma_kj", "Output/Example")[2].argmax() + 1 == 616
    omega = api.Run("Output/Example_run").spec["prior"]["omega"]
    assert omega == pytest.approx({"a": 2.00042, "b": 768.162}, rel=1e-5)  # as the original prints


def test_the_printed_spec_gives_the_same_run(run_classic, hess):
    stdout = run_classic("-seed 4 -d_rh_j 2 -cuda -Prop_hess 0.5 -DO_HESS_Postproc")
    assert stdout.count("-cuda") == 1
    assert Path("out/a_run/config.yaml").read_text() in stdout
    hess("run", "out/a_run/config.yaml", "--output", "again", "--threads", 1)
    first, second = (
        api.Run(name).read_results(Samples).inclusion for name in ("out/a_run", "again")
    )
    np.testing.assert_array_equal(first.mppi, second.mppi)
    assert api.Run("again").spec["prior"]["rho"]["rate"] == 0.5
    counts = read_output("Counts_Gamma_kj")
    assert (counts.shape, counts[0, 3], counts[:, 9].sum()) == ((3, P), 200, 0)
    assert read_output("Matrix_Marg_Prob_Incl")[0, 3] > 0.99
    assert "4" in Path("out/a_Best_Models_List.txt").read_text().splitlines()[0].split()


def test_fixed_values_stay_fixed(run_classic):
    Path("gamma").write_text("3 12\n\n0\n")
    np.savetxt("omega", omega := [0.1, 0.2, 0.3])
    np.savetxt("rho", rho := np.linspace(0.5, 2, P))
    run_classic("-gam_set gamma -omega_k_set omega -rho_j_set rho -g_set 7")
    assert np.argwhere(read_output("Counts_Gamma_kj")).tolist() == [[0, 3], [0, 12], [2, 0]]
    assert set(read_output("History_g").ravel()) == {7}
    rho[9] = 0  # constant, and so not analysed
    np.testing.assert_allclose(read_output("Av_Matrix_Omega_kj"), np.outer(omega, rho), rtol=1e-4)


def test_starting_values_reach_the_spec(run_classic):
    Path("gamma").write_text("3\n\n\n")
    np.savetxt("omega", [0.1, 0.2, 0.3])
    run_classic("-init gamma -init_omega_k omega -g_init 9")
    start = api.Run("out/a_run").spec["sampler"]["start"]
    assert start["gamma"]["response1"] == ["predictor4"]
    assert (start["omega"], start["g"]) == ([0.1, 0.2, 0.3], 9)


def test_confounders_and_a_g_for_each_response(run_classic):
    run_classic("-nconf 2 -Multiple_g")
    assert (read_output("Counts_Gamma_kj")[:, :2] == 200).all()
    assert read_output("Counts_Gamma_kj")[0, 3] == 200
    assert len(set(read_output("History_g")[-1])) == 3


def test_the_renormalised_files_agree_and_keep_a_line_for_a_dropped_response(run_classic):
    Y = np.loadtxt("Y.txt", skiprows=3)
    Y[:, 2] = 1
    np.savetxt("Y.txt", Y, "%.4f", header=f"{N}\n5\n2 1 2", comments="")
    run_classic("-nconf 2 -DO_HESS_Postproc")
    inclusion, best = np.zeros((3, P)), {1: (0, [])}
    inclusion[1, :2] = 1
    for line in Path("out/a_List_Models_Post_Prob.txt").read_text().splitlines():
        response, probability, *model = line.split("\t")
        assert model == sorted(model, key=int)
        inclusion[int(response) - 1, np.array(model, int) - 1] += float(probability)
        best.setdefault(int(response) - 1, (float(probability), model))
    np.testing.assert_allclose(read_output("Matrix_Marg_Prob_Incl"), inclusion, atol=1e-6)
    assert read_output("Best_Models_Post_Prob").ravel().tolist() == [best[k][0] for k in range(3)]
    lists = Path("out/a_Best_Models_List.txt").read_text().splitlines()
    assert [line.split() for line in lists] == [best[k][1] for k in range(3)]


def test_output_is_independent_of_block_size(run_classic, monkeypatch):
    run_classic()
    monkeypatch.setattr(outputs, "BLOCK_CELLS", 2 * P)
    run_classic("-out out/b")
    for name in outputs.HESS_OUTPUTS:
        np.testing.assert_allclose(read_output(name, "out/b"), read_output(name), rtol=1e-5)


def test_ess_model_outputs(run_classic):
    run_classic("-model ESS -Y one.txt -top 3")
    prefix = "out/a_300_sweeps_output"
    inclusion = np.loadtxt(f"{prefix}_marg_prob_incl.txt", skiprows=1)
    assert inclusion[:, 0].tolist() == list(range(1, P + 1))
    assert inclusion[3, 1] > 0.99
    header, *rows = Path(f"{prefix}_best_visited_models.txt").read_text().splitlines()
    assert header.split()[:3] == ["Rank", "#Visits", "Model_size"]
    assert ["4" in row.split()[6:] for row in rows] == [True] * 3


def test_ess_history_files(run_classic):
    run_classic("-model ESS -Y one.txt -nconf 1 -history -time")
    g, sizes, scores, times = (
        np.loadtxt(f"out/a_300_sweeps_output_{name}.txt", skiprows=1, usecols=(0, 1))
        for name in (
            "g_history",
            "model_size_history",
            "log_cond_post_prob_history",
            "time_monitor",
        )
    )
    for table in (g, sizes, scores, times):
        assert table[:, 0].tolist() == list(range(1, 301))
    np.testing.assert_allclose(
        g[100:, 1].mean(), api.Run("out/a_run").read("results/means/g"), 1e-4
    )
    _, *rows = Path("out/a_300_sweeps_output_models_history.txt").read_text().splitlines()
    for sweep, size, _, score, model in (row.split("\t") for row in rows):
        assert int(size) == len(model.split()) == sizes[int(sweep) - 1, 1]
        assert float(score) == scores[int(sweep) - 1, 1]
        assert {"1", "4"} <= set(model.split())
    assert len(rows) >= 100


def test_a_drawn_seed_is_printed_and_reused(run_classic):
    flags = FLAGS.replace("-seed 1", "-shuffle")
    stdout = run_classic("-timeLimit 1e-9", flags, status=75)
    seed = api.Run("out/a_run").spec["sampler"]["seed"]
    assert f"-seed {seed} " in stdout
    run_classic("-resume", flags)
    run_classic(f"-out same -seed {seed}", flags)
    run_classic("-out other", flags)
    first, same, other = (read_output("History_g", prefix) for prefix in ("out/a", "same", "other"))
    assert np.array_equal(first, same)
    assert not np.array_equal(first, other)


def test_confounders_count_in_the_prior_of_the_model_size(run_classic):
    Path("par.xml").write_text("<HEAD><SD_P_GAM>2</SD_P_GAM></HEAD>")
    run_classic("-nconf 2 -par par.xml -timeLimit 1e-9", status=75)
    omega = api.Run("out/a_run").spec["prior"]["omega"]
    size_prior = betabinom(P, omega["a"] - 2, omega["b"])  # before conditioning on the confounders
    assert (size_prior.mean(), size_prior.std()) == pytest.approx((2 + 2, 2))


def test_results_are_replaced_only_on_request(run_classic):
    run_classic()
    assert "--overwrite" in run_classic(status=2)
    run_classic("-postProcess")
    assert read_output("Best_Models_Post_Prob").shape == (3, 1)
    run_classic("-resume -nsweep 400")
    assert len(read_output("History_g")) == 400
    assert not Path("out/a_Best_Models_List.txt").exists()


def test_resume_after_time_limit_matches_uninterrupted_run(run_classic):
    assert "add -resume" in run_classic("-timeLimit 1e-9", status=75)
    run_classic("-resume")
    run_classic("-out whole")
    np.testing.assert_array_equal(read_output("History_g"), read_output("History_g", "whole"))


@pytest.mark.parametrize(
    ("flags", "expected_message"),
    [
        ("-lambda 0.5", "powered priors"),
        ("-shufle", "Did you mean -shuffle?"),
        ("-model ESS", "takes one response"),
        ("-nconf 15", "leaves none"),
        ("-par X.txt", "not valid XML"),
        ("-omega_k_set one.txt", "for 3 responses"),
        ("-burn_in 300", "burn_in must be less"),
    ],
)
def test_invalid_flags_are_rejected(run_classic, flags, expected_message):
    assert expected_message in run_classic(flags, status=2)
