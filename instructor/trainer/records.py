"""Trainees' records, in SQLite. Only the evidence is stored, so a better model needs no migration."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import astuple
from pathlib import Path

from redair.instructor.trainer.evidence import Evidence
from redair.sim.errors import InputError
from redair.sim.storage import data_folder

SCHEMA_VERSION = 1
_SCHEMA = f"""
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS evidence (
    episode TEXT NOT NULL, trainee TEXT NOT NULL, scenario TEXT NOT NULL, started TEXT NOT NULL,
    difficulty REAL NOT NULL, leaks INTEGER NOT NULL, margin_m REAL NOT NULL, UNIQUE (trainee, episode));
PRAGMA user_version = {SCHEMA_VERSION};
"""


class Records:
    def __init__(self, path: Path | None = None) -> None:
        self.path = path or data_folder() / "trainees.sqlite"

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self.path.touch(mode=0o600)
            with closing(sqlite3.connect(self.path)) as database, database:
                if (version := database.execute("PRAGMA user_version").fetchone()[0]) == 0:
                    database.executescript(_SCHEMA)
                elif version != SCHEMA_VERSION:
                    raise InputError(f"{self.path}: schema {version}; this redair reads schema {SCHEMA_VERSION}")
                yield database
        except (sqlite3.Error, OSError) as error:
            raise InputError(f"{self.path}: {error}") from None

    def add(self, evidence: Iterable[Evidence]) -> int:
        """Returns how many were new. An episode counts once for a trainee, however often it is given."""
        rows = [astuple(each) for each in evidence]
        with self._open() as database:
            return database.executemany("INSERT OR IGNORE INTO evidence VALUES (?, ?, ?, ?, ?, ?, ?)", rows).rowcount

    def read(self, trainee: str | None = None) -> list[Evidence]:
        """Oldest first. Without a name, everyone's."""
        where, values = ("", []) if trainee is None else ("WHERE trainee = ?", [trainee])
        with self._open() as database:
            return [
                Evidence(*row)
                for row in database.execute(f"SELECT * FROM evidence {where} ORDER BY started, rowid", values)
            ]

    def delete(self, trainee: str) -> int:
        """Overwrites what it deletes."""
        with self._open() as database:
            database.execute("PRAGMA secure_delete = ON")
            deleted = database.execute("DELETE FROM evidence WHERE trainee = ?", [trainee]).rowcount
            database.commit()
            database.execute("VACUUM")
            database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            return deleted
