from hess.hotspot.sampler.tuning import MOVES
from tests.hotspot.sampler.problems import simulate_problem


def collect_cache_errors(moves):
    problem = simulate_problem((2, 1, 2, 1), p=12, omega_b_log_sd=1.0, rho_shape_log_sd=1.0)
    engine = problem.build_setup(moves).build_chain_factory()(1, 1).engine
    errors = []
    for sweep in range(300):
        engine.run_sweeps(sweep, 1, sweep < 50)
        errors.append(engine.measure_cache_errors())
    return {name: max(error[name] for error in errors) for name in errors[0]}


def test_incremental_updates_match_a_recomputation():
    errors = collect_cache_errors(set(MOVES) - {"pair"})
    assert max(errors.values()) < 1e-12, errors


def test_split_merge_invalidates_only_the_column_counts():
    errors = collect_cache_errors(None)
    assert errors.pop("column_counts") > 0
    assert max(errors.values()) < 1e-12, errors
