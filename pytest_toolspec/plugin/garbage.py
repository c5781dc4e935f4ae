"""Spares the garbage collector the million objects of a large spec, none of which is garbage.

Looking them over, during the run, after it and at exit, took a third of the time.
"""

import atexit
import gc
from functools import partial

import pytest


class Garbage:
    """Only for a run with no tests of the user's, which may depend on when objects die."""

    def __init__(self, config: pytest.Config) -> None:
        config.add_cleanup(partial(gc.set_threshold, *gc.get_threshold()))
        config.add_cleanup(gc.unfreeze)
        gc.set_threshold(50_000, 50, 100)
        atexit.unregister(gc.freeze)
        atexit.register(gc.freeze)

    def pytest_sessionfinish(self) -> None:
        gc.freeze()
