"""The cores and memory that this job was given, which may be less than its host has."""

import os
import resource
from collections.abc import Iterator
from pathlib import Path

from hess.core.errors import InputError

CGROUP_LIST = Path("/proc/self/cgroup")
CGROUP_ROOT = Path("/sys/fs/cgroup")
MEMORY_STATUS = Path("/proc/self/statm")
PAGE_BYTES = os.sysconf("SC_PAGE_SIZE")
SLURM_MEMORY_UNIT = 2**20
INTERPRETER_BYTES = 90e6  # Python with NumPy, h5py and pydantic


def _read_cgroup_limits(*file_names: str) -> Iterator[list[int]]:
    """Yield the integers in `file_names`, for each cgroup of this process or parent that sets them.

    An unset limit is `max` in version 2, and -1 or a huge number in version 1.
    """
    for line in CGROUP_LIST.read_text().splitlines() if CGROUP_LIST.exists() else ():
        _, controller, group = line.split(":", 2)
        group_path = Path(group.lstrip("/"))
        for level in (group_path, *group_path.parents):
            paths = [CGROUP_ROOT / controller / level / name for name in file_names]
            if all(os.access(path, os.R_OK) for path in paths):
                fields = [field for path in paths for field in path.read_text().split()]
                if fields and all(map(str.isdecimal, fields)):
                    yield [int(field) for field in fields]


def _read_integer_variable(name: str) -> int:
    """Return 0 if the environment variable is unset or is not a count."""
    text = os.environ.get(name, "")
    return int(text) if text.isdecimal() else 0


def get_allowed_cores(pid: int = 0) -> set[int]:
    if hasattr(os, "sched_getaffinity"):
        return os.sched_getaffinity(pid)
    return set(range(os.cpu_count() or 1))


def get_core_limit() -> int:
    """Return the minimum of the affinity mask size, Slurm's allocation and the cgroup quota."""
    quotas = [
        *_read_cgroup_limits("cpu.max"),
        *_read_cgroup_limits("cpu.cfs_quota_us", "cpu.cfs_period_us"),
    ]
    limits = [len(get_allowed_cores()), _read_integer_variable("SLURM_CPUS_PER_TASK")]
    return min(filter(None, limits + [-(-quota // period) for quota, period in quotas]))


def _get_slurm_memory() -> int:
    """Return the job's bytes on this node; 0 outside a job, and for `--mem=0`, which means all."""
    core_count = _read_integer_variable("SLURM_CPUS_ON_NODE")
    return SLURM_MEMORY_UNIT * (
        _read_integer_variable("SLURM_MEM_PER_NODE")
        or _read_integer_variable("SLURM_MEM_PER_CPU") * core_count
    )


def _iterate_address_space_limits() -> Iterator[int]:
    """Yield `ulimit -v` and `ulimit -d`, less what is mapped but not resident, as libraries are."""
    total = resident = data = 0
    if MEMORY_STATUS.exists():
        total, resident, _, _, _, data, _ = map(int, MEMORY_STATUS.read_text().split())
    for kind, mapped in ((resource.RLIMIT_AS, total), (resource.RLIMIT_DATA, data)):
        if (limit := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
            yield max(limit - PAGE_BYTES * max(mapped - resident, 0), 1)


def get_memory_limit() -> int:
    """Return the bytes that the host, cgroups, Slurm and `ulimit` allow to be resident."""
    limits = [PAGE_BYTES * os.sysconf("SC_PHYS_PAGES"), _get_slurm_memory()]
    for file_name in ("memory.max", "memory.limit_in_bytes"):
        limits += [limit for (limit,) in _read_cgroup_limits(file_name)]
    return min(filter(None, [*limits, *_iterate_address_space_limits()]))


def format_bytes(byte_count: float) -> str:
    if byte_count >= 1e9:
        return f"{byte_count / 1e9:,.1f} GB"
    return f"{max(byte_count / 1e6, 1):.0f} MB"


def require_memory(
    required_bytes: float,
    task: str = "This run",
    remedy: str = "reduce the predictors, the responses or sampler.chains",
) -> None:
    """Raise `InputError` if a peak of `required_bytes`, the interpreter included, cannot fit."""
    if required_bytes > (available_bytes := get_memory_limit()):
        raise InputError(
            f"{task} needs about {format_bytes(required_bytes)} of memory, and the job has "
            f"{format_bytes(available_bytes)}. Ask for more{f', or {remedy}' if remedy else ''}."
        )
