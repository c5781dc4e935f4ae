"""Specs to pin, and real sources on this computer to fetch them from."""

import json
import subprocess

from click.testing import CliRunner

from pytest_toolspec.cli import main
from tests.support import document, one_operation


def pets(*names):
    operations = {f"/{name}": {"get": {"operationId": name, "summary": name}} for name in names}
    return json.dumps(document(operations))


PETS = pets("listPets", "listOwners")
SPLIT = {
    "api/v1/openapi.json": json.dumps(one_operation(body={"$ref": "../shared/pet.yaml#/Pet"})),
    "api/shared/pet.yaml": "Pet:\r\n  properties:\r\n    name: {$ref: name.yaml}\r\n",
    "api/shared/name.yaml": "type: string\n",
    "api/unused.yaml": "{}\n",
}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())


def git(folder, *arguments):
    settings = ["-c", "user.name=Test", "-c", "user.email=test@example.test"]
    done = subprocess.run(
        ["git", *settings, *arguments], cwd=folder, check=True, capture_output=True, text=True
    )
    return done.stdout.strip()


def commit(folder, files):
    write(folder, files)
    git(folder, "init", "--quiet")
    git(folder, "add", ".")
    git(folder, "commit", "--quiet", "--no-gpg-sign", "--message=Change the spec")
    return git(folder, "rev-parse", "HEAD")


def add(name, *options):
    return CliRunner().invoke(main, ["corpus", "add", "corpus.toml", name, *options])


def fetch(*names):
    return CliRunner().invoke(main, ["corpus", "fetch", "corpus.toml", *names])
