"""A project in a real git repository."""

import os
import subprocess

import pytest

from tests.plugin.conftest import Project, module_keeper, project, workers

__all__ = ["module_keeper", "project", "workers"]


class Repository(Project):
    def git(self, *arguments):
        done = subprocess.run(["git", *arguments], check=True, capture_output=True, text=True)
        return done.stdout.strip()

    def commit(self):
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "--message", "Change")

    def branch(self):
        """Commit all to main, and start a pull request."""
        self.commit()
        self.git("switch", "--create", "change")

    def gate(self, *args, spec="openapi.json", base="main"):
        """The result of a gated run, and its json report."""
        named = [f"--toolspec={spec}"] if spec else []
        return self.report(*named, f"--toolspec-base={base}", "--toolspec-examples=0", *args)


@pytest.fixture
def repo(project, module_keeper, monkeypatch):
    for name in [name for name in os.environ if name.startswith("GIT_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "Test")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "test@example.test")
    repository = Repository(project.pytester, module_keeper)
    repository.git("init", "--initial-branch=main", "--template=")
    repository.write(".git/info/exclude", "report.json\n.pytest_cache\n.hypothesis\n")
    return repository
