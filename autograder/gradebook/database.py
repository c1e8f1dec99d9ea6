"""The gradebook's SQLite file: its transactions and its failures."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from autograder.errors import AutograderError
from autograder.files import WriteError
from autograder.gradebook.migrations import FORMAT_VERSION, migrate

BUSY_SECONDS = 30


class StorageError(WriteError):
    """The gradebook could not be read or written. What was saved before is intact."""


class Database:
    """One connection that threads take turns on. Other processes may have the file open too."""

    def __init__(self, path: Path, *, dry_run: bool = False) -> None:
        """With `dry_run`, a file in an earlier format is upgraded only until it is closed."""
        self.path = path
        self._turn = threading.RLock()
        with self._explained():
            self._connection = sqlite3.connect(
                path, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False
            )
        try:
            self._prepare(dry_run)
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

    def _prepare(self, dry_run: bool) -> None:
        if self._version() < FORMAT_VERSION:
            with self._explained():
                # With a write-ahead log, markers can read while a run writes.
                self._connection.execute("PRAGMA journal_mode = WAL")
                self._connection.execute("BEGIN IMMEDIATE")
                migrate(self._connection, self._version())
                if not dry_run:
                    self._connection.commit()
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
