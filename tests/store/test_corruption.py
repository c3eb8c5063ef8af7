import random
import shutil

import pytest

from hess.core.errors import InputError
from hess.store.run import Run

CORRUPTION_COUNT = 200


def corrupt_bytes(rng, stored):
    """Flip a bit, overwrite or swap blocks, or truncate; half the time near an end of the file."""
    damaged, size = bytearray(stored), len(stored)
    length = rng.choice([1, 8, 512, 4096])
    start = rng.choice([rng.randrange(size)] * 2 + [rng.randrange(8192), size - rng.randint(1, 64)])
    block = slice(start, min(start + length, size))
    length = block.stop - block.start
    match rng.randrange(5):
        case 0:
            damaged[start] ^= 1 << rng.randrange(8)
        case 1:
            damaged[block] = bytes(length)
        case 2:
            damaged[block] = rng.randbytes(length)
        case 3:
            damaged[block] = stored[(source := rng.randrange(size - length)) : source + length]
        case 4:
            del damaged[start:]
    return damaged if damaged != stored else corrupt_bytes(rng, stored)


@pytest.mark.parametrize("name", ["run.h5", "run.checkpoint"])
def test_every_random_corruption_is_rejected(project, tmp_path, name):
    if name == "run.h5":
        shutil.copy(project.reference_output / name, tmp_path)
    else:
        project.run_fit(tmp_path, "--time-limit=0", status=75)
    assert Run(tmp_path).read("state")
    stored, rng = (tmp_path / name).read_bytes(), random.Random(name)
    for _ in range(CORRUPTION_COUNT):
        (tmp_path / name).write_bytes(corrupt_bytes(rng, stored))
        with pytest.raises(InputError, match=f"{name} is damaged"):
            Run(tmp_path)


def test_a_damaged_run_can_be_overwritten(project, tmp_path):
    stored = (project.reference_output / "run.h5").read_bytes()
    (tmp_path / "run.h5").write_bytes(stored[: len(stored) // 2])
    project.run_fit(tmp_path, "--overwrite", "--time-limit=0", status=75)
    assert not Run(tmp_path).finished
