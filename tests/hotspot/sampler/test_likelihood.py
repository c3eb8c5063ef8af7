import numpy as np
import pytest

from hess.hotspot import reference
from hess.hotspot.sampler import tuning
from tests.hotspot.sampler.problems import H, simulate_problem


@pytest.mark.parametrize("gram_limit", [0, 4096], ids=["products on demand", "cached"])
def test_updated_factors_match_the_reference(gram_limit, monkeypatch):
    monkeypatch.setattr(tuning, "MAX_GRAM_PREDICTORS", gram_limit)
    problem = simulate_problem(
        (1, 2, 3, 5), n=37, p=45, omega_a=20.0, omega_b=100.0, g_scale=2.0, max_model_size=20
    )
    problem.Y[2, 1, :9] = np.nan
    engine = problem.build_setup(n_replicas=2).build_chain_factory()(1, 1).engine
    max_model_size = 0
    for sweep in range(0, 2000, 100):
        engine.run_sweeps(sweep, 100, sweep < 300)
        pairs, (g, _, imputed) = engine.get_pairs(), engine.get_response_values()
        Y = problem.Y.copy()
        Y[2, 1, :9] = imputed
        for k, compiled in enumerate(engine.compute_log_likelihoods()):
            members = pairs[pairs // 45 == k] % 45
            measured = problem.project_covariates(Y[k][~np.isnan(Y[k, :, 0])])
            expected = reference.compute_log_likelihood(
                problem.X[members].T, measured.T, g[k], H, problem.priors.nu[k]
            )
            assert abs(compiled - expected) < 1e-9
            max_model_size = max(max_model_size, len(members))
    assert max_model_size >= 6
