import resource

import pytest

from hess.runtime import resources

MEBIBYTE = 2**20


@pytest.fixture
def set_cgroup(tmp_path, monkeypatch):
    """Put this process in the cgroup `job/step`, on a host with 64 cores and outside Slurm."""

    def write_hierarchy(controller, files):
        (tmp_path / "cgroup").write_text(f"1:{controller}:/job/step\n")
        (tmp_path / controller / "job" / "step").mkdir(parents=True)
        for name, text in files.items():
            (tmp_path / controller / name).write_text(f"{text}\n")

    monkeypatch.setattr(resources, "CGROUP_LIST", tmp_path / "cgroup")
    monkeypatch.setattr(resources, "CGROUP_ROOT", tmp_path)
    monkeypatch.setattr(resources, "get_allowed_cores", lambda: set(range(64)))
    for name in ("CPUS_PER_TASK", "CPUS_ON_NODE", "MEM_PER_NODE", "MEM_PER_CPU"):
        monkeypatch.delenv(f"SLURM_{name}", raising=False)
    return write_hierarchy


@pytest.mark.parametrize(
    ("controller", "files", "expected"),
    [
        ("", {"job/cpu.max": "250000 100000", "job/step/cpu.max": "max 100000"}, 3),
        ("cpu,cpuacct", {"job/cpu.cfs_quota_us": 400000, "job/cpu.cfs_period_us": 100000}, 4),
        ("cpu,cpuacct", {"cpu.cfs_quota_us": 50000, "cpu.cfs_period_us": 100000}, 1),
        ("cpu", {"cpu.cfs_quota_us": -1, "cpu.cfs_period_us": 100000}, 64),
    ],
)
def test_cgroup_quotas_limit_the_cores(set_cgroup, controller, files, expected):
    set_cgroup(controller, files)
    assert resources.get_core_limit() == expected


@pytest.mark.parametrize(
    ("controller", "name"), [("", "memory.max"), ("memory", "memory.limit_in_bytes")]
)
def test_cgroups_limit_the_memory(set_cgroup, controller, name):
    set_cgroup(controller, {f"job/{name}": MEBIBYTE, f"job/step/{name}": 2**63 - 4096})
    assert resources.get_memory_limit() == MEBIBYTE


@pytest.mark.usefixtures("set_cgroup")
def test_slurm_limits_the_memory(monkeypatch):
    host_bytes = resources.get_memory_limit()
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "0")
    assert resources.get_memory_limit() == host_bytes
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "300")
    assert resources.get_memory_limit() == 300 * MEBIBYTE
    monkeypatch.delenv("SLURM_MEM_PER_NODE")
    monkeypatch.setenv("SLURM_MEM_PER_CPU", "50")
    monkeypatch.setenv("SLURM_CPUS_ON_NODE", "4")
    assert resources.get_memory_limit() == 200 * MEBIBYTE


@pytest.mark.usefixtures("set_cgroup")
@pytest.mark.parametrize(("kind", "unused_pages"), [("RLIMIT_AS", 900), ("RLIMIT_DATA", 200)])
def test_ulimit_limits_the_memory(tmp_path, monkeypatch, kind, unused_pages):
    def get_limits(requested):
        return (100 * MEBIBYTE if requested == getattr(resource, kind) else -1,) * 2

    (tmp_path / "statm").write_text("1000 100 0 0 0 300 0\n")
    monkeypatch.setattr(resources, "MEMORY_STATUS", tmp_path / "statm")
    monkeypatch.setattr(resource, "getrlimit", get_limits)
    assert resources.get_memory_limit() == 100 * MEBIBYTE - unused_pages * resources.PAGE_BYTES


def test_a_failed_allocation_gets_a_message(hess, tmp_path, monkeypatch):
    monkeypatch.setattr("hess.simulate.request.simulate_study", lambda *arguments: bytes(2**60))
    assert "out of memory" in hess("simulate", tmp_path, status=2)


@pytest.mark.parametrize(
    ("command", "task"), [("run", "Preparing"), ("check", "Preparing"), ("summarize", "summary")]
)
def test_memory_is_checked_before_the_work(project, hess, tmp_path, monkeypatch, command, task):
    path = project.reference_output if command == "summarize" else project.spec
    output_options = [] if command == "check" else ["--output", tmp_path]
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "50")
    message = hess(command, path, *output_options, status=2)
    assert task in message
    assert "the job has 52 MB" in message
