import hashlib

import pytest

from pytest_toolspec.corpus.reading import read_corpus
from tests.corpus.sources import PETS, add, pets

CORPUS = "--toolspec-corpus=corpus.toml"
UPDATE = "--toolspec-corpus-update"
REMOTE = f"""
[specs.remote]
url = "https://specs.example.test/v1/pets.json"
sha256 = "{hashlib.sha256(PETS.encode()).hexdigest()}"
"""


@pytest.fixture
def corpus(project, monkeypatch):
    """A corpus of the local specs `cats` and `dogs`, up to date."""
    monkeypatch.setenv("TOOLSPEC_CACHE_DIR", str(project.path / "cache"))
    monkeypatch.setenv("TOOLSPEC_CORPUS_DIR", str(project.path / "copies"))
    for name in ("cats", "dogs"):
        add(name, f"--path={project.write(f'{name}.json', PETS)}")
    return project.path / "corpus.toml"


@pytest.fixture
def with_remote(corpus):
    corpus.write_text(corpus.read_text() + REMOTE)
    return corpus


def test_drift_fails_and_names_the_spec_and_the_change(project, corpus):
    project.write("dogs.json", pets("listPets"))
    before = corpus.read_bytes()

    result, report = project.report(CORPUS)

    result.assert_outcomes(passed=1, failed=1)
    result.stdout.fnmatch_lines(
        [
            "dogs drifted: tools 2 -> 1, and * more changes",
            "*the anthropic definitions changed*",
            f"*accept it with {UPDATE}*",
            "FAILED corpus.toml::dogs::corpus-drift*",
        ]
    )
    (finding,) = report["findings"]
    assert corpus.read_text().splitlines()[finding["line"] - 1] == "[specs.dogs]"
    assert corpus.read_bytes() == before
    project.rerun(result).assert_outcomes(failed=1)


def test_an_update_accepts_the_drift(project, corpus, workers):
    project.write("cats.json", pets("a", "b", "c"))
    project.write("dogs.json", pets("a"))

    result = project.run(CORPUS, UPDATE, workers)

    result.assert_outcomes(passed=2)
    result.stdout.fnmatch_lines(["*Updated cats: tools 2 -> 3*", "*Updated dogs: tools 2 -> 1*"])
    assert [pin.expected.tools for pin in read_corpus(corpus).pins.values()] == [3, 1]
    project.run(CORPUS).assert_outcomes(passed=2)


def test_an_update_keeps_the_pins_that_it_did_not_check(project, with_remote):
    before = read_corpus(with_remote).pins
    project.write("cats.json", pets("a"))
    project.write("dogs.json", pets("a"))

    project.run(CORPUS, UPDATE, "-k", "not dogs").assert_outcomes(passed=1, skipped=1)

    after = read_corpus(with_remote).pins
    assert [name for name in before if before[name] != after[name]] == ["cats"]


def test_a_spec_that_is_not_at_hand_is_skipped_aloud(project, with_remote):
    result, report = project.report(CORPUS)

    assert result.ret == pytest.ExitCode.OK
    result.stdout.fnmatch_lines(["Not checked: remote: *toolspec corpus fetch corpus.toml*"])
    assert [skipped["tool"] for skipped in report["skipped"]] == ["remote"]


def test_it_fails_on_request(project, with_remote):
    result = project.run(CORPUS, "--toolspec-corpus-require")

    result.assert_outcomes(passed=2, failed=1)
    result.stdout.fnmatch_lines(["remote is not at hand"])
    project.rerun(result).assert_outcomes(failed=1)


@pytest.mark.parametrize("more", [[], [UPDATE], ["--toolspec=cats.json", "--toolspec-examples=0"]])
def test_a_run_that_checked_none_fails(project, corpus, more):
    corpus.write_text(f"version = 1\n{REMOTE}")

    result, report = project.report(CORPUS, *more)

    assert (result.ret, report["verdict"]) == (pytest.ExitCode.TESTS_FAILED, "incomplete")


def test_a_shard_fails_if_no_shard_can_check_anything(project, corpus):
    corpus.write_text(f"version = 1\n{REMOTE}")

    result = project.run(CORPUS, "--toolspec-shard=1/2")

    assert result.ret == pytest.ExitCode.INTERRUPTED
    result.stdout.fnmatch_lines(["corpus.toml: none of its specs is at hand*"])


def test_a_corpus_with_no_pin_is_an_error(project):
    project.write("corpus.toml", "version = 1")

    result = project.run(CORPUS)

    assert result.ret == pytest.ExitCode.INTERRUPTED
    result.stdout.fnmatch_lines(["corpus.toml: pins no spec*"])


def test_a_local_folder_stands_in_for_the_source(project, with_remote):
    project.write("copies/remote/pets.json", PETS)

    project.run(CORPUS).stdout.fnmatch_lines(["remote drifted: no results were recorded"])
    project.run(CORPUS, UPDATE)

    project.run(CORPUS, "--toolspec-corpus-require").assert_outcomes(passed=3)


def test_not_even_an_update_accepts_a_copy_with_another_checksum(project, with_remote):
    project.write("copies/remote/pets.json", pets("other"))
    before = with_remote.read_bytes()

    result = project.run(CORPUS, UPDATE)

    result.assert_outcomes(passed=2, failed=1)
    result.stdout.fnmatch_lines(["remote cannot be checked: *differs from the pinned sha256*"])
    assert with_remote.read_bytes() == before


def test_a_corpus_is_the_same_whatever_the_project_sets(project, corpus):
    project.settings('prefix = "our_"\ntargets = ["gemini"]')

    project.run(CORPUS).assert_outcomes(passed=2)


def test_no_baseline_takes_in_drift(project, corpus):
    project.write("dogs.json", pets("a"))
    baseline = ("--toolspec-baseline=known.json", "--toolspec-baseline-update")

    result, report = project.report(CORPUS, *baseline)

    result.assert_outcomes(passed=1, failed=1)
    assert [finding["tool"] for finding in report["findings"]] == ["dogs"]


def test_a_corpus_runs_from_any_folder(project, corpus, monkeypatch):
    project.write("dogs.json", pets("a"))
    monkeypatch.chdir(project.pytester.mkdir("elsewhere"))

    project.run("--toolspec-corpus=../corpus.toml", UPDATE).assert_outcomes(passed=2)

    assert read_corpus(corpus).pins["dogs"].expected.tools == 1
