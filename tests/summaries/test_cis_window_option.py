import json

import numpy as np
import polars as pl
import pytest

from hess.core.features import Features
from tests.summaries.builders import make_noise_study, make_problem, save_run


def save_positioned_run(directory):
    """snp0 acts on six genes, which lie 1, 2, ..., 6 kb from it."""
    study = make_noise_study(
        40,
        6,
        predictors=Features.from_names(
            [f"snp{j}" for j in range(40)], chrom=["1"] * 40, pos=1e7 * np.arange(1, 41)
        ),
        responses=Features.from_names(
            [f"gene{k}" for k in range(6)], chrom=["1"] * 6, pos=1e7 + 1000 * np.arange(1, 7)
        ),
    )
    gamma = np.zeros((20, 6, 40), bool)
    gamma[:, :, 0] = True
    return save_run(directory, make_problem(study), gamma)


@pytest.mark.parametrize(("window", "n_cis"), [(None, 6), (0, 0), (1999, 1), (2000, 2)])
def test_the_window_sets_link_types_and_hotspots(hess, tmp_path, window, n_cis):
    options = [] if window is None else ["--cis-window", window]
    hess("summarize", save_positioned_run(tmp_path), "--no-figures", *options)
    for name in ("associations", "loci"):
        table = pl.read_csv(tmp_path / f"{name}.tsv", separator="\t").sort("response")
        assert table["link"].to_list() == ["cis"] * n_cis + ["trans"] * (6 - n_cis)
    facts = json.loads((tmp_path / "summary.json").read_text())
    assert facts["cis_window"] == (1e6 if window is None else window)
    assert facts["n_hotspots"] == facts["n_hotspot_loci"] == int(n_cis <= 1)


@pytest.mark.parametrize("window", [-1, "inf", "nan"])
def test_an_invalid_window_is_rejected(hess, tmp_path, window):
    run = save_positioned_run(tmp_path)
    assert "--cis-window" in hess("summarize", run, "--cis-window", window, status=2)
