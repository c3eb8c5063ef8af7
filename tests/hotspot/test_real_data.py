import numpy as np

from hess.api import Run, parse_spec, run, summarize
from hess.mcmc.samples import Samples


def test_the_published_hopx_marker_has_the_highest_mppi(shared_data, tmp_path):
    data_directory = shared_data / "rat_hxb_hopx"
    responses = {name: f"Y_{name}.tsv" for name in ("adrenal", "fat", "heart", "kidney")}
    mapping = {"data": {"predictors": "X.tsv", "responses": responses}, "output": tmp_path}
    run(parse_spec(mapping, data_directory))
    best = summarize(tmp_path).tables["mppi"].sort("mppi").row(-1, named=True)
    assert best["predictor"] == "D14Mit3" and best["mppi"] > 0.8


def test_chains_put_the_yeast_hotspots_on_the_same_markers(shared_data, tmp_path):
    """Two markers of IRA2 differ in one strain, and either can hold its 1,900 responses."""
    responses = {name: f"Y_{name}.tsv.gz" for name in ("glucose", "ethanol")}
    mapping = {
        "data": {"predictors": "X.tsv", "responses": responses, "predictor_map": "markers.tsv"},
        "prior": {"effects": "g_prior"},
        "sampler": {"chains": 2, "burn_in": 150, "sweeps": 160},
        "output": tmp_path,
    }
    run(parse_spec(mapping, shared_data / "yeast_smith2008"))
    inclusion = Run(tmp_path).read_results(Samples).inclusion
    first, second = (np.bincount(inclusion.predictor, chain) for chain in inclusion.by_chain)
    assert first.max() > 1500
    assert abs(first - second).max() < 500
