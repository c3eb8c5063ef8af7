from dataclasses import replace

import polars as pl
import pytest

from hess import api
from hess.family.preprocessing import build_problem
from hess.simulate.family import DESIGNS, write_study

SMALL = replace(
    DESIGNS["paper"],
    samples=120,
    sibship_size=4,
    predictors=30,
    responses=24,
    hotspot_responses=10,
    hotspot_share=0.25,
    cis_responses=4,
    linked_responses=2,
)


class Project:
    """A small simulated study, whose files a test may edit."""

    def __init__(self, directory, hess, seed=1, **design):
        self.directory, self.hess, self.config = directory, hess, directory / "config.yaml"
        self.results = directory / "results"
        write_study(directory, replace(SMALL, **design), seed)

    def read_table(self, name, **options):
        return pl.read_csv(
            self.directory / f"{name}.tsv", separator="\t", null_values="NA", **options
        )

    def write_table(self, name, table):
        table.write_csv(self.directory / f"{name}.tsv", separator="\t", null_value="NA")

    def edit_table(self, name, change):
        self.write_table(name, change(self.read_table(name)))

    def prepare_problem(self, *settings):
        return build_problem(api.load_spec(self.config, settings))

    def run_check(self, *settings, status=0):
        return self.hess(
            "check", self.config, *(f"--set={item}" for item in settings), status=status
        )

    def run_model(self, *options, sweeps=200, status=0):
        short = (f"--set=sampler.sweeps={sweeps}", "--set=sampler.burn_in=50", "--threads=1")
        return self.hess("run", self.config, *short, *options, status=status)


@pytest.fixture
def make_project(tmp_path, hess):
    return lambda **design: Project(tmp_path, hess, **design)


@pytest.fixture
def project(make_project):
    return make_project()


@pytest.fixture(scope="session")
def finished_project(tmp_path_factory, hess):
    """Run with the default sampler, and summarised. Not to be edited."""
    project = Project(tmp_path_factory.mktemp("family"), hess, samples=240, sibship_size=6)
    assert "Converged" in hess("run", project.config, "--threads=1")
    hess("summarize", project.results)
    return project
