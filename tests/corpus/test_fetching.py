"""`toolspec corpus add` and `fetch`, on each kind of source."""

import hashlib
import json
import os
import shutil
import tarfile
from pathlib import Path

import pytest
from click.testing import CliRunner

from pytest_toolspec.cli import main
from pytest_toolspec.corpus.reading import read_corpus
from tests.corpus.sources import PETS, SPLIT, add, commit, fetch, git, pets, write
from tests.support import one_operation

SPLIT_SOURCE = ("--git=../origin", "--folder=api", "--path=v1/openapi.json", "--licence=MIT")


def pin(name="pets"):
    return read_corpus(Path("corpus.toml")).pins[name]


def sha256(text):
    return hashlib.sha256(text.encode()).hexdigest()


def cached_files(cache):
    files = (path for path in cache.rglob("*") if path.is_file())
    return {"/".join(path.relative_to(cache).parts[1:]): path.read_bytes() for path in files}


@pytest.fixture
def served(site, cache):
    """The folder that serves `pets`, which is pinned by URL and not yet in the cache."""
    folder, address = site
    write(folder, {"pets.json": PETS})
    assert add("pets", f"--url={address}/pets.json", "--licence=MIT").exit_code == 0
    shutil.rmtree(cache)
    return folder


def test_a_url_is_pinned_with_its_results(served):
    assert (pin().sha256, pin().licence) == (sha256(PETS), "MIT")
    assert (pin().expected.operations, pin().expected.tools) == (2, 2)
    assert len(pin().expected.targets) == 11


def test_a_spec_is_fetched_once(served, cache):
    assert fetch().output == "[1/1] pets: fetching... 1 kB, checksum verified\n"
    (served / "pets.json").unlink()

    assert "[1/1] pets: at hand in" in fetch().output
    assert cached_files(cache) == {"pets.json": PETS.encode()}


def test_a_source_that_changed_is_not_cached(served, cache):
    write(served, {"pets.json": pets("other")})

    result = fetch()

    assert result.exit_code == 1
    assert f"has sha256 {sha256(pets('other'))}, but the pin has {sha256(PETS)}" in result.output
    assert list(cache.iterdir()) == []


def test_a_damaged_copy_is_fetched_again(served, cache):
    fetch()
    next(cache.rglob("pets.json")).write_text("{")

    assert "checksum verified" in fetch().output
    assert cached_files(cache) == {"pets.json": PETS.encode()}


def test_one_failure_does_not_stop_the_rest(served):
    write(Path(), {"own.json": PETS})
    add("own", "--path=own.json")
    (served / "pets.json").unlink()

    result = fetch()

    assert result.exit_code == 1
    assert "HTTP 404\n[2/2] own: at hand" in result.output
    assert "not fetched: pets\n" in result.output


def test_a_local_spec_that_is_gone_is_not_at_hand():
    write(Path(), {"own.json": PETS})
    add("own", "--path=own.json")
    Path("own.json").unlink()

    assert "own: failed: own.json: is not a file" in fetch().output


def test_an_unknown_name_suggests_the_nearest(served):
    result = fetch("pest")

    assert result.exit_code == 2
    assert "Did you mean 'pets'?" in result.output


def test_a_pin_moves_only_on_request_and_keeps_its_licence(served):
    write(served, {"pets.json": pets("other")})

    assert "Add --replace" in add("pets", f"--url={pin().url}").output
    assert add("pets", f"--url={pin().url}", "--replace").exit_code == 0
    assert (pin().expected.tools, pin().licence) == (1, "MIT")


def test_a_url_that_needs_other_files_is_warned_of(site):
    folder, address = site
    write(folder, SPLIT)

    result = add("pets", f"--url={address}/api/v1/openapi.json")

    assert "it refers to '../shared/pet.yaml', which is not pinned" in result.stderr
    assert "no licence is recorded" in result.stderr


def test_a_page_that_is_no_spec_is_not_pinned(site):
    folder, address = site
    write(folder, {"index.html": "<p>Sign in</p>"})

    result = add("pets", f"--url={address}/index.html")

    assert result.exit_code == 2
    assert "is not an OpenAPI document" in result.output
    assert not Path("corpus.toml").exists()


def test_a_git_folder_is_pinned_at_its_commit_with_every_file_it_needs(tmp_path, cache):
    pinned = commit(tmp_path / "origin", SPLIT)
    assert "3 file(s)" in add("pets", *SPLIT_SOURCE).output
    commit(tmp_path / "origin", {"api/shared/name.yaml": "type: integer\n"})
    shutil.rmtree(cache)

    assert fetch().exit_code == 0

    assert pin().commit == pinned
    needed = {name[4:]: text.encode() for name, text in SPLIT.items() if "unused" not in name}
    assert cached_files(cache) == needed
    listing = (
        f"{sha256(SPLIT['api/shared/name.yaml'])}  ../shared/name.yaml\n"
        f"{sha256(SPLIT['api/shared/pet.yaml'])}  ../shared/pet.yaml\n"
        f"{sha256(SPLIT['api/v1/openapi.json'])}  openapi.json\n"
    )
    assert pin().sha256 == sha256(listing)


def test_a_tag_becomes_its_commit_and_attributes_change_no_byte(tmp_path):
    files = {".gitattributes": "* text eol=crlf\n", "pets.json": PETS + "\n"}
    tagged = commit(tmp_path / "origin", files)
    git(tmp_path / "origin", "tag", "--no-sign", "--message=First", "v1")
    commit(tmp_path / "origin", {"pets.json": pets("other")})

    add("pets", "--git=../origin", "--commit=v1", "--path=pets.json")

    assert (pin().commit, pin().sha256) == (tagged, sha256(PETS + "\n"))


@pytest.mark.parametrize("reference", ["link.yaml", "../../private.yaml"])
def test_a_repository_brings_no_file_from_outside_it(reference, tmp_path, cache):
    write(tmp_path, {"private.yaml": "description: private words"})
    (tmp_path / "origin").mkdir()
    (tmp_path / "origin/link.yaml").symlink_to(tmp_path / "private.yaml")
    commit(tmp_path / "origin", {"a.json": json.dumps(one_operation(body={"$ref": reference}))})

    assert add("pets", "--git=../origin", "--path=a.json").exit_code == 0

    assert not any(b"private words" in data for data in cached_files(cache).values())


@pytest.mark.parametrize(("ref", "said"), [("nowhere", "git failed"), ("7ff4c60", "whole hash")])
def test_an_unknown_commit_is_an_error(ref, said, tmp_path):
    commit(tmp_path / "origin", SPLIT)

    result = add("pets", *SPLIT_SOURCE, f"--commit={ref}")

    assert result.exit_code == 2
    assert said in result.output


def test_a_corpus_can_start_in_a_new_folder(tmp_path):
    commit(tmp_path / "origin", SPLIT)

    result = CliRunner().invoke(main, ["corpus", "add", "new/corpus.toml", "pets", *SPLIT_SOURCE])

    assert result.exit_code == 0
    assert read_corpus(Path("new/corpus.toml")).pins["pets"].git == "../../origin"


@pytest.mark.skipif(not shutil.which("npm"), reason="npm is not on PATH")
def test_a_package_comes_from_the_registry_that_npm_is_set_to(site, tmp_path, monkeypatch):
    folder, address = site
    manifest = {"name": "pet-specs", "version": "1.2.3"}
    write(tmp_path / "package", {**SPLIT, "package.json": json.dumps(manifest)})
    with tarfile.open(folder / "pets.tgz", "w:gz") as archive:
        archive.add(tmp_path / "package", "package")
    versions = {"1.2.3": {**manifest, "dist": {"tarball": f"{address}/pets.tgz"}}}
    write(folder, {"pet-specs": json.dumps({"name": "pet-specs", "versions": versions})})
    for name in [name for name in os.environ if name.lower().startswith("npm_config_")]:
        monkeypatch.delenv(name)
    settings = {"registry": address, "cache": tmp_path / "npm", "update_notifier": "false"}
    for name, value in settings.items():
        monkeypatch.setenv(f"npm_config_{name}", str(value))

    result = add("pets", "--npm=pet-specs@1.2.3", "--path=api/v1/openapi.json")

    assert "3 file(s)" in result.output
    assert (pin().npm, pin().expected.tools) == ("pet-specs@1.2.3", 1)


def test_a_missing_program_is_named(monkeypatch):
    monkeypatch.setenv("PATH", "")

    result = add("pets", "--npm=pet-specs@1.2.3", "--path=a.json")

    assert "npm is needed to fetch it, and is not on PATH" in result.output
