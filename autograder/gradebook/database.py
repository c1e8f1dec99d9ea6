"""The gradebook's SQLite file: its format, its transactions and its failures."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from autograder.errors import AutograderError

FORMAT_VERSION = 1
BUSY_SECONDS = 30

SCHEMA = """
CREATE TABLE settings (name TEXT PRIMARY KEY, value BLOB NOT NULL);
CREATE TABLE students (
    student_id TEXT PRIMARY KEY, student BLOB NOT NULL, submission TEXT NOT NULL);
CREATE TABLE results (
    student_id TEXT PRIMARY KEY, revision INTEGER NOT NULL, graded BLOB NOT NULL);
CREATE TABLE cells (student_id TEXT PRIMARY KEY, cells BLOB NOT NULL);
CREATE TABLE marks (
    student_id TEXT, question TEXT, judged BLOB NOT NULL, PRIMARY KEY (student_id, question));
CREATE TABLE rubric (
    id INTEGER PRIMARY KEY AUTOINCREMENT, question TEXT NOT NULL, text TEXT NOT NULL,
    points REAL NOT NULL, version INTEGER NOT NULL DEFAULT 1, text_in_master TEXT);
CREATE TABLE comments (
    id INTEGER PRIMARY KEY AUTOINCREMENT, question TEXT NOT NULL, text TEXT NOT NULL,
    UNIQUE (question, text));
CREATE TABLE history (id INTEGER PRIMARY KEY, student_id TEXT NOT NULL, change BLOB NOT NULL);
CREATE INDEX history_by_student ON history (student_id);
CREATE TABLE outputs (name TEXT PRIMARY KEY, stamp TEXT NOT NULL)
"""


class StorageError(AutograderError):
    """The gradebook could not be read or written. What was saved before is intact."""


class Database:
    """One connection that threads take turns on. Other processes may have the file open too."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._turn = threading.RLock()
        with self._explained():
            self._connection = sqlite3.connect(
                path, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False
            )
        try:
            self._prepare()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        with self._turn:
            self._connection.close()

    @contextmanager
    def transaction(self, *, write: bool = False) -> Iterator[sqlite3.Connection]:
        """A consistent view, or an all-or-nothing change. Inner ones join the outermost."""
        with self._turn, self._explained():
            if self._connection.in_transaction:
                yield self._connection
                return
            self._connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            with self._connection:
                yield self._connection

    def _prepare(self) -> None:
        if self._version() == 0:
            with self._explained():
                # With a write-ahead log, markers can read while a run writes.
                self._connection.execute("PRAGMA journal_mode = WAL")
            with self.transaction(write=True) as sql:
                if self._version() == 0:
                    for statement in SCHEMA.split(";"):
                        sql.execute(statement)
                    sql.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
        if self._version() > FORMAT_VERSION:
            raise AutograderError(
                f"{self.path} was written by a later release. Upgrade ml-autograder to open it."
            )

    def _version(self) -> int:
        with self.transaction() as sql:
            return int(sql.execute("PRAGMA user_version").fetchone()[0])

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            raise StorageError(
                f"Could not use {self.path}: {error}. Everything saved so far is kept. "
                "Check that the disk has room and that the folder is writable, then try again."
            ) from error
        except sqlite3.DatabaseError as error:
            if type(error) is not sqlite3.DatabaseError:
                raise
            raise AutograderError(
                f"{self.path} is damaged or is not a gradebook: {error}. "
                "Restore it from a backup, or grade into another folder."
            ) from error
