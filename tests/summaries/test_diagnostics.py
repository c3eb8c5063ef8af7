import numpy as np
import pytest

from hess.store.run import Run
from hess.summaries.diagnostics import diagnose_run
from tests.summaries.builders import draw_gamma, make_noise_study, make_problem, save_run

PROBLEM = make_problem(make_noise_study(3, 4))


def test_independent_draws_pass(hess, tmp_path):
    save_run(tmp_path, PROBLEM, draw_gamma(np.full((4, 3), 0.3), 400))
    output = hess("diagnose", tmp_path)
    assert output.splitlines()[-1].startswith("Converged")
    assert "mix slowly" not in output
    assert "snp2" in (tmp_path / "diagnose_parameters.tsv").read_text()
    assert (tmp_path / "diagnose_traces.pdf").exists()


def test_chains_that_disagree_fail_with_advice(tmp_path):
    gamma = np.zeros((200, 4, 3), bool)
    gamma[:100, 1, 0] = gamma[100:, 1, 2] = True
    g = np.random.default_rng(0).normal([[50], [53]], 1, (2, 100))
    diagnosis = diagnose_run(Run(save_run(tmp_path, PROBLEM, gamma, g=g)))
    assert not diagnosis.converged
    assert "1.1 for g" in diagnosis.verdict
    assert "--resume --set sampler.sweeps=400" in diagnosis.verdict
    assert diagnosis.discordant_pairs["predictor"].to_list() == ["snp0", "snp2"]
    assert diagnosis.agreement["rms_difference"][0] == pytest.approx(1)
