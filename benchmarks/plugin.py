"""The cost of whole pytest runs: with no spec, static, as findings grow, and with fuzzing.

python benchmarks/plugin.py api.github.com.json [--fuzz]

Wall time, and so the gain from `-n 2`, means something only with two idle cores.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

STATIC = "--toolspec-examples=0"


class Cost(NamedTuple):
    cpu: float
    wall: float
    megabytes: float
    outcome: str

    def __str__(self) -> str:
        return f"{self.cpu:.2f} CPU s, {self.wall:.1f} s wall, {self.megabytes:.0f} MB"


def run(folder: Path, *arguments: str) -> Cost:
    """CPU time includes xdist's workers. Memory is that of the largest process."""
    start = time.perf_counter()
    with (folder / "output").open("w+") as output:
        command = [sys.executable, "-m", "pytest", *arguments]
        _, status, usage = os.wait4(subprocess.Popen(command, cwd=folder, stdout=output).pid, 0)
        output.seek(0)
        lines = output.read().splitlines()
    if os.waitstatus_to_exitcode(status) not in (0, 1):
        sys.exit("\n".join(lines))
    cpu, wall = usage.ru_utime + usage.ru_stime, time.perf_counter() - start
    return Cost(cpu, wall, usage.ru_maxrss / 1024, lines[-1].strip("= ").partition(" in ")[0])


def best(folder: Path, *arguments: str) -> Cost:
    return min(run(folder, *arguments) for _ in range(3))


def idle(folder: Path) -> None:
    """A whole run varies by more than the plugin adds, so only pytest's start is timed."""
    script = (
        "import os, sys, time, pytest\n"
        "class Stop:\n"
        "    def pytest_sessionstart(self):\n"
        "        os.write(2, b'%f' % (time.process_time() - start)); os._exit(0)\n"
        "start = time.process_time()\n"
        "pytest.main(['-s', '--disable-plugin-autoload', *sys.argv[1:]], [Stop()])\n"
    )

    def seconds(*arguments: str) -> float:
        command = [sys.executable, "-c", script, *arguments]
        return float(subprocess.run(command, cwd=folder, capture_output=True, check=True).stderr)

    pairs = [(seconds("-p", "pytest_toolspec.plugin"), seconds()) for _ in range(20)]
    loaded, absent = map(min, zip(*pairs, strict=True))
    print(f"no spec: the plugin adds {(loaded - absent) * 1000:.1f} CPU ms")


def growth(folder: Path) -> None:
    """Every operation has an error and a warning, and `-v` prints them all."""
    costs = []
    for count in (500, 5000):
        responses = {"200": {"description": "OK"}}
        paths = {
            f"/things{index}": {"get": {"operationId": f"get.{index}", "responses": responses}}
            for index in range(count)
        }
        spec = {"openapi": "3.0.3", "info": {"title": "Many", "version": "1"}, "paths": paths}
        (folder / "many.json").write_text(json.dumps(spec, indent=2))
        costs.append(best(folder, "--toolspec=many.json", STATIC, "-v", "--toolspec-report=json:r"))
        print(f"{count} faulty operations: {costs[-1]} ({costs[-1].outcome})")
    few, many = costs
    print(
        f"  {many.cpu / few.cpu:.1f} x the time, {many.megabytes / few.megabytes:.1f} x the memory"
    )


def checks(folder: Path, spec: Path, fuzz: bool) -> None:
    flag = f"--toolspec={spec.resolve()}"
    static = best(folder, flag, STATIC)
    print(f"{spec.name}, static checks: {static} ({static.outcome})")
    if fuzz:
        serial, parallel = run(folder, flag), run(folder, flag, "-n2")
        print(f"{spec.name}, default run: {serial} ({serial.outcome})")
        print(f"{spec.name}, -n 2: {parallel}; {serial.wall / parallel.wall:.2f} x as fast")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("specs", nargs="*", type=Path)
    parser.add_argument("--fuzz", action="store_true", help="also time the default run")
    options = parser.parse_args()
    # Without cached bytecode, every run would time the compiler.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    with tempfile.TemporaryDirectory() as scratch:
        idle(Path(scratch))
        growth(Path(scratch))
        for path in options.specs:
            checks(Path(scratch), path, options.fuzz)
