import re
import shutil
from pathlib import Path

import pytest

from hess import api

CONFIGS = sorted((Path(__file__).parents[2] / "configs").glob("*.yaml"))
SHORT_CHAIN = ["sampler.sweeps=20", "sampler.burn_in=10", "sampler.chains=1"]
SMALL_GRID = ["bootstrap.resamples=2", "cross_validation.grid_size=4"]


@pytest.mark.parametrize("config", CONFIGS, ids=lambda path: path.name)
def test_each_example_runs_on_the_simulation_that_it_names(hess, tmp_path, config):
    model = api.load_spec(config).model
    simulate_command = re.search(r"`hess simulate DIR([^`]*)`", config.read_text())
    hess(
        "simulate",
        tmp_path,
        *(simulate_command[1].split() if simulate_command else ["--model", model]),
    )
    settings = SMALL_GRID if model == "pleiotropy" else SHORT_CHAIN
    spec = api.load_spec(shutil.copy(config, tmp_path), settings)
    api.run(spec, threads=1)
    assert api.Run(spec.output).finished
