"""Mean recall of the router's top 10, with and without embeddings, and its CPU time.

    python benchmarks/routing.py spotify_oas.json spotify.json
    python benchmarks/routing.py api.github.com.json benchmarks/routing-github.json

Queries are a list of {"query", "solution": ["GET /path", ...]}, as in RestBench. Those of
routing-github.json are model-labelled.
"""

import argparse
import json
import time
from pathlib import Path
from statistics import mean

from pytest_toolspec import SettingsError, load
from pytest_toolspec.runtime import Router


def recall(router, case):
    gold = set(map(str.strip, case["solution"]))
    return len(gold & {tool.label for tool in router.select(case["query"], 10)}) / len(gold)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("spec")
    parser.add_argument("queries", type=Path)
    arguments = parser.parse_args()
    tools, cases = load(arguments.spec), json.loads(arguments.queries.read_bytes())
    print(f"{len(tools)} tools, {len(cases)} queries")
    for semantic in (False, True):
        started = time.process_time()
        try:
            router = Router(tools, semantic)
        except SettingsError as error:
            print(f"semantic={semantic}: {error}")
            continue
        built = time.process_time()
        recalls = [recall(router, case) for case in cases]
        each = (time.process_time() - built) / len(cases)
        print(
            f"semantic={semantic}: recall {mean(recalls):.3f} (even places "
            f"{mean(recalls[::2]):.3f}, odd {mean(recalls[1::2] or [0]):.3f}), "
            f"{built - started:.2f} s to index, {each * 1000:.1f} ms a query"
        )


if __name__ == "__main__":
    main()
