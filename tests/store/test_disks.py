"""Full disks, read-only directories, and file systems without locks."""

import errno
import os
import resource
import shutil
import subprocess
from contextlib import contextmanager

import pytest

from hess.mcmc.fit import ChainFit
from hess.store.run import Run


@contextmanager
def limit_file_size(n_bytes):
    """Writes past this size fail in the kernel, as on a full disk."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (n_bytes, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_a_full_disk_leaves_the_last_checkpoint_good(model_project, tmp_path):
    model_project.run_fit(tmp_path, "--time-limit=0", status=75)
    saved = {path: path.read_bytes() for path in tmp_path.glob("run.*")}
    for max_bytes, interval in ((0, 0), (5000, 0), (5000, 60)):  # the last fails in the final file
        with limit_file_size(max_bytes):
            interval_option = f"--set=sampler.checkpoint_seconds={interval}"
            message = model_project.run_fit(tmp_path, "--resume", interval_option, status=2)
        assert f"{os.strerror(errno.EFBIG)}. What was saved before is intact" in message
        assert {path: path.read_bytes() for path in tmp_path.glob("run.*")} == saved
    model_project.run_fit(tmp_path, "--resume")
    assert not model_project.list_differences(tmp_path)


def test_a_read_only_directory_leaves_the_last_checkpoint_good(project, tmp_path):
    drop_privileges = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    if drop_privileges and not shutil.which("setpriv"):
        pytest.skip("root may write anywhere")
    project.run_fit(tmp_path, "--time-limit=0", status=75)
    tmp_path.chmod(0o555)
    for output in (tmp_path, tmp_path / "new"):
        command = [*drop_privileges, *project.build_command(output, "--resume")]
        process = subprocess.run(command, capture_output=True, text=True)
        assert process.returncode == 2
        assert process.stderr.startswith(f"Error: Cannot write in {output}: Permission denied")
    tmp_path.chmod(0o755)
    project.run_fit(tmp_path, "--resume")
    assert not project.list_differences(tmp_path)


def test_without_locks_the_job_that_was_overwritten_stops(project, tmp_path, monkeypatch):
    advance = ChainFit.run_step

    def reject_lock(file, operation):
        raise OSError(errno.ENOSYS, "Function not implemented")

    def overwrite_then_advance(fit):
        monkeypatch.setattr(ChainFit, "run_step", advance)
        project.run_fit(tmp_path, "--overwrite")
        return advance(fit)

    monkeypatch.setattr("fcntl.flock", reject_lock)
    monkeypatch.setattr(ChainFit, "run_step", overwrite_then_advance)
    assert "Another job" in project.run_fit(tmp_path, "--seed=2", status=2)
    assert Run(tmp_path).finished
    assert not project.list_differences(tmp_path)
