"""A copy of each student's current attempt, to grade again when no download holds it."""

import posixpath
import shutil
import zipfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from autograder.classroom import outputs
from autograder.files import replacing, write_errors
from autograder.gradebook.stored import Attempt
from autograder.platforms.intake.files import BadFile, File, Reader
from autograder.platforms.intake.handin import HandIn, fingerprint

NOTEBOOK, HELPERS = "notebook/", "helpers/"


class Copies:
    def __init__(self, folder: Path, reader: Reader) -> None:
        self._folder = folder / outputs.PRIVATE / "attempts"
        self._reader = reader

    def keep(self, hand_ins: Iterable[HandIn]) -> None:
        for hand_in in hand_ins:
            path = self._path(hand_in.fingerprint)
            if hand_in.notebook and not path.exists():
                files = {NOTEBOOK + posixpath.basename(hand_in.notebook.path): hand_in.notebook}
                files |= {HELPERS + name: file for name, file in hand_in.helpers.items()}
                with suppress(BadFile):  # grading reports it
                    self._write(path, files)

    def hand_in(self, attempt: Attempt) -> HandIn | None:
        """None where there is no whole copy."""
        hand_in = HandIn(attempt.student, problem=attempt.problem, fingerprint=attempt.fingerprint)
        if attempt.problem:
            return hand_in
        try:
            notebook, *helpers = self._reader.list_zip(
                File("", 0, local=self._path(attempt.fingerprint))
            )
        except BadFile:
            return None
        hand_in.notebook = notebook
        hand_in.helpers = {file.path.removeprefix(HELPERS): file for file in helpers}
        return hand_in

    def add_helpers(self, repair: HandIn, attempt: Attempt) -> None:
        """Give a repair those of the attempt's other files that it does not replace."""
        original = self.hand_in(attempt)
        if original and repair.notebook:
            repair.helpers = original.helpers | repair.helpers
            repair.fingerprint = fingerprint(repair.notebook, repair.helpers, self._reader)

    def remove_all_but(self, fingerprints: Iterable[str]) -> None:
        self._reader.close()  # Windows cannot delete an open file
        wanted = set(map(self._path, fingerprints))
        with write_errors(self._folder):
            for path in set(self._folder.glob("*")) - wanted:
                path.unlink()

    def _path(self, fingerprint: str) -> Path:
        return self._folder / f"{fingerprint}.zip"

    def _write(self, path: Path, files: dict[str, File]) -> None:
        with replacing(path) as stream, zipfile.ZipFile(stream, "w") as archive:
            for name, file in files.items():
                with self._reader.open(file) as original, archive.open(name, "w") as copy:
                    shutil.copyfileobj(original, copy)
