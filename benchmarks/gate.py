"""CPU time to gate a change to one operation of a large JSON spec, from git.

python benchmarks/gate.py api.github.com.json
"""

import json
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

RUNS = 3
NEW_PARAMETER = {"name": "benchmark", "in": "query", "schema": {"type": "string"}}
CHANGES = {
    "an optional parameter (passes)": (NEW_PARAMETER, 0),
    "a required parameter (fails)": ({**NEW_PARAMETER, "required": True}, 1),
}


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def gate(folder: Path, expected: int) -> float:
    """pytest and the git commands that it runs, with the default targets and fuzzing."""
    start = children_seconds()
    command = [sys.executable, "-m", "pytest", "--toolspec=openapi.json", "--toolspec-base=HEAD"]
    run = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if run.returncode != expected or " 1 changed, " not in run.stdout:
        sys.exit(run.stdout + run.stderr)
    return children_seconds() - start


def measure(source: Path, folder: Path) -> None:
    spec, file = json.loads(source.read_bytes()), folder / "openapi.json"
    file.write_text(json.dumps(spec, indent=2))
    git = ["git", "-C", str(folder), "-c", "user.name=Benchmark", "-c", "user.email=b@example.test"]
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "Base"]):
        subprocess.run([*git, *arguments], check=True)
    posts = [
        item["post"] for item in spec["paths"].values() if "requestBody" in item.get("post", ())
    ]
    operation = posts[len(posts) // 2]
    parameters = operation.get("parameters", [])
    for label, (parameter, expected) in CHANGES.items():
        operation["parameters"] = [*parameters, parameter]
        file.write_text(json.dumps(spec, indent=2))
        seconds = statistics.median(gate(folder, expected) for _ in range(RUNS))
        print(f"{source.name}: {label}: {seconds:.2f} CPU s, median of {RUNS}")


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        with tempfile.TemporaryDirectory() as scratch:
            measure(Path(argument), Path(scratch))
