"""The progress of a plan's run, kept in SQLite as JSON."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from pytest_toolspec.runtime.plans import PlanError
from pytest_toolspec.runtime.results import Result

VERSION = 1
_APPLICATION = int.from_bytes(b"tspc")
_TABLES = (
    "CREATE TABLE runs (run TEXT PRIMARY KEY, plan TEXT NOT NULL)",
    # `choice` counts a step's fallbacks. A call with no result was started and never finished.
    "CREATE TABLE calls (run TEXT, step TEXT, choice INTEGER, result TEXT,"
    " PRIMARY KEY (run, step, choice))",
    f"PRAGMA application_id = {_APPLICATION}",
    f"PRAGMA user_version = {VERSION}",
)

Key = tuple[str, int]


@dataclass(frozen=True)
class Checkpoints:
    """Each method is one transaction, on disk when it returns. Each raises PlanError."""

    path: Path
    run: str

    def begin(self, digest: str) -> dict[Key, Result | None]:
        """The calls that this run has started before, with their results."""
        with self._transaction() as database:
            self._require_tables(database)
            database.execute("INSERT OR IGNORE INTO runs VALUES (?, ?)", (self.run, digest))
            [(known,)] = database.execute("SELECT plan FROM runs WHERE run = ?", (self.run,))
            if known != digest:
                problem = f"the run {self.run!r} began with other steps or inputs"
                raise PlanError(f"{self.path}: {problem}; give this one its own run_id")
            query = "SELECT step, choice, result FROM calls WHERE run = ?"
            return {
                (step, choice): Result(**json.loads(stored)) if stored else None
                for step, choice, stored in database.execute(query, (self.run,))
            }

    def claim(self, key: Key) -> bool:
        """Note that a call starts. False if it has started before, in any process."""
        with self._transaction() as database:
            query = "INSERT OR IGNORE INTO calls VALUES (?, ?, ?, NULL)"
            return database.execute(query, (self.run, *key)).rowcount == 1

    def finish(self, key: Key, result: Result) -> None:
        with self._transaction() as database:
            query = "INSERT OR REPLACE INTO calls VALUES (?, ?, ?, ?)"
            database.execute(query, (self.run, *key, json.dumps(asdict(result))))

    def _require_tables(self, database: sqlite3.Connection) -> None:
        if not database.execute("SELECT 1 FROM sqlite_master").fetchone():
            for statement in _TABLES:
                database.execute(statement)
        [(application,)] = database.execute("PRAGMA application_id")
        [(version,)] = database.execute("PRAGMA user_version")
        if application != _APPLICATION:
            raise PlanError(f"{self.path}: is another program's database; name a new file")
        if version != VERSION:
            raise PlanError(f"{self.path}: is of version {version}; upgrade pytest-toolspec")

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            if not self.path.exists():
                # Results are often private.
                self.path.touch(mode=0o600)
            with closing(sqlite3.connect(self.path, timeout=60)) as database, database:
                database.execute("BEGIN IMMEDIATE")
                yield database
        except (OSError, sqlite3.Error, json.JSONDecodeError, TypeError) as error:
            raise PlanError(f"{self.path}: cannot hold checkpoints: {error}") from None
