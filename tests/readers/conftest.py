import pytest

from hess.spec.data import Source
from tests.study.files import ToyStudy


@pytest.fixture
def toy(tmp_path):
    return ToyStudy(tmp_path)


@pytest.fixture
def write_source(tmp_path):
    """Write a file whose lines are separated by `/`, or given as a list."""

    def write_text(text, name="table", **options):
        lines = text.split("/") if isinstance(text, str) else text
        (tmp_path / name).write_text("\n".join(lines) + "\n")
        return Source(path=tmp_path / name, **options)

    return write_text


@pytest.fixture(scope="module")
def scratch_directory(tmp_path_factory):
    """A directory that the examples of a property test share."""
    return tmp_path_factory.mktemp("examples")
