import subprocess
import sys


def test_help_loads_no_numerical_library():
    command = [sys.executable, "-X", "importtime", "-m", "hess", "--help"]
    process = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in process.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"numpy", "scipy", "polars", "h5py", "pydantic"}
