"""Fixtures for the tests of the run file, the workflows and MPI: one small study per model."""

import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest
import yaml

from scripts.validation.kill_and_resume import find_differing_datasets

CHAINS = {"sampler": {"sweeps": 300, "burn_in": 100, "chains": 2}}
STUDIES = {
    "hess": (
        ["--responses=70", "--predictors=60", "--conditions=2", "--set=hotspots=[12,6]"],
        CHAINS | {"prior": {"hidden_factors": 1}},
    ),
    "family": (["--design=null", "--responses=12", "--predictors=20"], CHAINS),
    "pleiotropy": (
        ["--predictors=40", "--samples=120", "--set=effect=1"],
        {
            "penalty": {"alpha": [0.5, 0.9]},
            "cross_validation": {"folds": 3, "repeats": 1, "grid_size": 8},
            "bootstrap": {"resamples": 220},
        },
    ),
}
LONG_RUN_OPTION = "--set=sampler={sweeps: 10000000, burn_in: 100, chains: 2, checkpoint_seconds: 0}"


@dataclass
class Project:
    """A simulated study, whose `results` directory holds an uninterrupted run on one thread."""

    directory: Path
    hess: object

    @property
    def spec(self):
        return self.directory / "config.yaml"

    @property
    def reference_output(self):
        return self.directory / "results"

    def run_fit(self, output, *options, status=0):
        arguments = ("run", self.spec, f"--output={output}", "--threads=1", *options)
        return self.hess(*arguments, status=status)

    def build_command(self, output, *options):
        arguments = ("run", self.spec, f"--output={output}", "--threads=1", *options)
        return [sys.executable, "-m", "hess", *map(str, arguments)]

    def list_differences(self, output):
        return find_differing_datasets(self.reference_output, output)

    def copy_to(self, directory):
        return Project(shutil.copytree(self.directory, directory), self.hess)

    def modify_table(self, name):
        """Change one value of a table."""
        lines = (self.directory / name).read_text().splitlines()
        lines[1] = lines[1].rsplit("\t", 1)[0] + "\t0.12345"
        (self.directory / name).write_text("\n".join(lines) + "\n")


@pytest.fixture(name="get_project", scope="session")
def create_project_cache(hess, tmp_path_factory):
    projects = {}

    def get_project(model):
        if model not in projects:
            sizes, sections = STUDIES[model]
            project = Project(tmp_path_factory.mktemp(model), hess)
            hess("simulate", project.directory, f"--model={model}", *sizes)
            project.spec.write_text(project.spec.read_text() + yaml.safe_dump(sections))
            project.run_fit(project.reference_output)
            projects[model] = project
        return projects[model]

    return get_project


@pytest.fixture(name="model_project", params=STUDIES)
def get_model_project(request, get_project):
    return get_project(request.param)


@pytest.fixture(name="bayesian_project", params=["hess", "family"])
def get_bayesian_project(request, get_project):
    return get_project(request.param)


@pytest.fixture(name="project")
def get_hotspot_project(get_project):
    return get_project("hess")


@pytest.fixture
def start_long_job():
    """Start a run that would take hours, and yield it after its first checkpoint."""

    @contextmanager
    def start_job(project, output, launcher=()):
        command = [*launcher, *project.build_command(output, LONG_RUN_OPTION)]
        with psutil.Popen(command, stderr=subprocess.PIPE, text=True) as job:
            try:
                deadline = time.monotonic() + 120
                while not (output / "run.checkpoint").exists():
                    assert job.poll() is None, job.stderr.read()
                    assert time.monotonic() < deadline
                    time.sleep(0.005)
                yield job
            finally:
                if job.poll() is None:
                    for process in (*job.children(recursive=True), job):
                        process.kill()

    return start_job
