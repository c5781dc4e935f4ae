"""The pytest plugin. It loads in every run, so all that has weight waits until a spec is named.

PYTEST_DONT_REWRITE: it holds no assertion, and may have been imported before pytest starts.
"""

import pytest

from pytest_toolspec.plugin import arguments, hooks, options

pytest_plugins = ["pytest_toolspec.plugin.fixtures"]

_RESPELLED = pytest.StashKey[list[str]]()


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    pluginmanager.add_hookspecs(hooks)


def pytest_addoption(parser: pytest.Parser) -> None:
    options.declare(parser)


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config, args: list[str]) -> None:
    known = early_config.known_args_namespace
    if respelled := arguments.respelled(early_config.invocation_params):
        # This start has the wrong rootdir. Let it load nothing, and start again.
        early_config.stash[_RESPELLED] = respelled
        known.noconftest = True
        args.clear()
    # With only our node ids for arguments, the usual conftest files must still bring their hooks.
    named = [source for name in options.SUBJECTS for source in getattr(known, name) or ()]
    ours = arguments.selections(known.file_or_dir, named, early_config.invocation_params.dir)
    known.file_or_dir = [argument for argument in known.file_or_dir if argument not in ours]


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> int | None:
    if _RESPELLED not in config.stash:
        return None
    return pytest.main(config.stash[_RESPELLED], config.invocation_params.plugins)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "toolspec: a check that pytest-toolspec generated")
    config.addinivalue_line("markers", "toolspec_fuzz: a generated check that fuzzes a tool")
    if arguments.may_ask_for_checks(config):
        from pytest_toolspec.plugin.starting import start

        start(config)
