from contextlib import contextmanager
from pathlib import Path

import h5py
import pytest
from click.testing import CliRunner

from hess.cli import main
from hess.store.checksum import append_trailer

pytest_plugins = ["tests.simulated_projects"]

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def shared_data():
    """The directory of public data sets, which is not part of the repository."""
    if not SHARED_DATA.is_dir():
        pytest.skip("the public data sets are absent")
    return SHARED_DATA


@pytest.fixture(scope="session")
def hess():
    """Run a command in this process, check its exit status and return what it printed."""

    def invoke_command(*arguments, status=0):
        result = CliRunner().invoke(
            main, [str(argument) for argument in arguments], catch_exceptions=False
        )
        assert result.exit_code == status, result.output
        return result.output

    return invoke_command


@pytest.fixture(scope="session")
def edit_run_file():
    """Open a run file for writing, and give it a valid checksum afterwards."""

    @contextmanager
    def open_for_editing(path):
        with h5py.File(path, "r+") as file:
            yield file
        with Path(path).open("r+b") as stream:
            append_trailer(stream)

    return open_for_editing
