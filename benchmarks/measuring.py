"""What a whole process costs."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

# Without cached bytecode, every run would time the compiler. No peer may phone home.
ENVIRONMENT = {
    **{name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"},
    "FASTMCP_CHECK_FOR_UPDATES": "off",
    "REDOCLY_TELEMETRY": "off",
    "REDOCLY_SUPPRESS_UPDATE_NOTICE": "true",
}


class Cost(NamedTuple):
    cpu: float
    """With that of child processes, such as xdist's workers."""
    wall: float
    megabytes: float
    """The peak of the largest process."""
    output: str

    def __str__(self) -> str:
        return f"{self.cpu:.2f} CPU s, {self.wall:.1f} s wall, {self.megabytes:.0f} MB"


def measure(
    folder: Path, *command: str | Path, runs: int = 1, codes: tuple[int, ...] = (0,)
) -> Cost:
    """The cheapest of some runs. Exits if one ends with a code not in `codes`."""
    return min(_once(folder, command, codes) for _ in range(runs))


def measure_pytest(folder: Path, *arguments: str, runs: int = 1) -> Cost:
    return measure(folder, sys.executable, "-m", "pytest", *arguments, runs=runs, codes=(0, 1))


def _once(folder: Path, command: tuple[str | Path, ...], codes: tuple[int, ...]) -> Cost:
    start = time.perf_counter()
    with tempfile.TemporaryFile("w+", encoding="utf-8") as log:
        process = subprocess.Popen(command, cwd=folder, env=ENVIRONMENT, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        log.seek(0)
        output = log.read()
    if os.waitstatus_to_exitcode(status) not in codes:
        sys.exit(output[-3000:])
    return Cost(usage.ru_utime + usage.ru_stime, wall, usage.ru_maxrss / 1024, output)
