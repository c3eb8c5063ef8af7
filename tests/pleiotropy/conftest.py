from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import yaml

from hess.simulate.pleiotropy import Scenario, draw_studies
from hess.simulate.writers import write_matrix, write_table
from hess.study.study import Covariates

SMALL = Scenario("", 150, 24, 6, active_groups=2, active_per_group=1, effect=2.5, genotypes=True)


@pytest.fixture
def small_studies():
    """Two studies in which snp01 and snp05 act, the second in opposite directions."""
    return draw_studies(SMALL, 1)[0]


@pytest.fixture
def irregular_studies():
    """Three studies of unequal size, with scattered groups and covariates in odd units."""
    studies, rng = draw_studies(replace(SMALL, studies=3), 2)[0], np.random.default_rng(3)
    cohorts = []
    for cohort, n, q in zip(studies.cohorts, (150, 77, 101), (2, 0, 1), strict=True):
        values = 1000 + 50 * (rng.normal(size=(q, n)) + cohort.X[3, :n] + cohort.is_case[:n])
        cohorts.append(
            replace(
                cohort,
                samples=cohort.samples[:n],
                X=cohort.X[:, :n] * rng.uniform(0.5, 2, (24, 1)),
                is_case=cohort.is_case[:n],
                covariates=Covariates(np.array(["age", "height"][:q], str), values),
            )
        )
    return replace(studies, groups=rng.permutation(studies.groups), cohorts=cohorts)


class Project:
    """The files of two studies, to be edited and run."""

    def __init__(self, directory, studies, hess):
        self.directory, self.hess, names = directory, hess, studies.predictors.names
        self.data = {"studies": {}, "groups": "groups.tsv"}
        write_table(directory / "groups.tsv", {"id": names, "group": studies.groups})
        for cohort, name in zip(studies.cohorts, "ab", strict=True):
            write_matrix(directory / f"X{name}.tsv", cohort.samples, names, cohort.X)
            outcome = {"sample": cohort.samples, "case": cohort.is_case.astype(int)}
            write_table(directory / f"Y{name}.tsv", outcome)
            self.data["studies"][name] = {"predictors": f"X{name}.tsv", "outcome": f"Y{name}.tsv"}

    def read_table(self, name):
        return pl.read_csv(self.directory / name, separator="\t", null_values="NA")

    def edit_table(self, name, change):
        change(self.read_table(name)).write_csv(
            self.directory / name, separator="\t", null_value="NA"
        )

    def run_model(self, *options, status=0, **sections):
        quick = {"penalty": {"alpha": 0.5, "lambda": 0.05}, "bootstrap": {"resamples": 0}}
        spec = {"model": "pleiotropy", "data": self.data} | quick | sections
        (self.directory / "config.yaml").write_text(yaml.safe_dump(spec))
        options = options or ["--overwrite"]
        return self.hess("run", self.directory / "config.yaml", *options, status=status)

    def fit_coefficients(self, **sections):
        self.run_model(**sections)
        self.hess("summarize", self.directory / "results", "--no-report", "--no-figures")
        return self.read_table("results/coefficients.tsv")


@pytest.fixture
def project(tmp_path, small_studies, hess):
    return Project(tmp_path, small_studies, hess)
