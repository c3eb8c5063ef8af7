"""Time a command, for the benchmarks."""

import json
import subprocess
import sys
from dataclasses import dataclass

# A child inherits its parent's peak RSS, so a minimal interpreter launches the command.
LAUNCHER_SOURCE = """
import json, resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.run(sys.argv[1:], stdout=sys.stderr).returncode
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
unit = 1 if sys.platform == "darwin" else 1024
cpu = usage.ru_utime + usage.ru_stime
print(json.dumps([time.perf_counter() - start, cpu, usage.ru_maxrss * unit / 1e6]))
sys.exit(status)
"""
HESS_COMMAND = (sys.executable, "-m", "hess")


@dataclass(frozen=True)
class ResourceUsage:
    wall_seconds: float
    cpu_seconds: float
    peak_megabytes: float

    def __str__(self) -> str:
        return (
            f"{self.wall_seconds:.2f} s wall, {self.cpu_seconds:.2f} s CPU, "
            f"{self.peak_megabytes:.0f} MB"
        )


def measure_command(*command: object, expected_status: int = 0) -> ResourceUsage:
    arguments = [str(argument) for argument in command]
    process = subprocess.run(
        [sys.executable, "-S", "-c", LAUNCHER_SOURCE, *arguments], capture_output=True, text=True
    )
    if process.returncode != expected_status:
        raise SystemExit(f"{' '.join(arguments)} failed:\n{process.stderr[-2000:]}")
    return ResourceUsage(*json.loads(process.stdout))
