import pytest

from tests.study.files import ToyStudy


@pytest.fixture
def toy(tmp_path):
    return ToyStudy(tmp_path)
