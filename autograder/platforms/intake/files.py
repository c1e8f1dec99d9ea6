"""The files in a folder or a zip, listed without unpacking them and without trusting them."""

import os
import re
import shutil
import stat
import tempfile
import time
import zipfile
import zlib
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO
from zipfile import BadZipFile

from autograder.errors import AutograderError

MEGABYTE = 2**20
MAX_STUDENT_BYTES = 500 * MEGABYTE
MAX_STUDENT_FILES = 20_000
# Text shrinks about tenfold in a zip. A large file that shrinks far more was made to fill a disk.
MAX_RATIO, RATIO_APPLIES_FROM = 250, 20 * MEGABYTE
MAX_NAME_BYTES, MAX_PATH_BYTES = 255, 1000
NO_DATE_YEAR = 1980  # what a zip holds where no date was set

CLUTTER_NAMES = {"__macosx", "__pycache__", "node_modules", "venv", "thumbs.db", "desktop.ini"}
ESCAPE = "its path leads out of the zip"
LINK = "it is a link or a special file"
BOMB = "it unpacks to far more than its size in the zip"
ZIP_DAMAGE = (BadZipFile, zlib.error, EOFError, NotImplementedError, OverflowError, ValueError)


class BadFile(AutograderError):
    """A file that we cannot or will not read."""


@dataclass(frozen=True, eq=False)
class File:
    path: str  # within its folder or zip, with forward slashes
    size: int
    refusal: str = ""
    local: Path | None = None
    archive: "File | None" = None
    member: zipfile.ZipInfo | None = None

    @property
    def label(self) -> str:
        """Its path within the download, through any zips that students handed in."""
        inside_another = self.archive and self.archive.path
        return f"{self.archive.label}/{self.path}" if self.archive and inside_another else self.path

    @property
    def saved_at(self) -> float | None:
        """Its date on disk or in its zip. Copying a file can change it."""
        if self.member and self.member.date_time[0] > NO_DATE_YEAR:
            return time.mktime((*self.member.date_time, 0, 0, -1))
        return self.local.stat().st_mtime if self.local else None

    @property
    def is_clutter(self) -> bool:
        parts = self.path.lower().split("/")
        return any(part in CLUTTER_NAMES or part.startswith(".") for part in parts)


def is_notebook(path: str) -> bool:
    # Browsers add these endings when they save a notebook.
    return path.lower().endswith((".ipynb", ".ipynb.json", ".ipynb.txt"))


def is_zip(path: str) -> bool:
    return path.lower().endswith(".zip")


def list_folder(root: Path, skip: Collection[Path] = (), prefix: str = "") -> Iterator[File]:
    for entry in sorted(os.scandir(root), key=lambda entry: entry.name):
        local = Path(entry.path)
        path = prefix + os.fsencode(entry.name).decode(errors="backslashreplace")
        if local in skip:
            continue
        if entry.is_file(follow_symlinks=False):
            yield File(path, entry.stat().st_size, local=local)
        elif not entry.is_dir(follow_symlinks=False):
            yield File(path, 0, LINK)
        elif (folder := File(path + "/", 0)).is_clutter:
            yield folder
        elif len(path) > MAX_PATH_BYTES or not os.access(local, os.R_OK | os.X_OK):
            yield File(path + "/", 0, "the folder may not be read, or lies too deep")
        else:
            yield from list_folder(local, skip, path + "/")


class Reader:
    """Reads files wherever they lie, keeping the last few zips open."""

    KEEP_OPEN = 8

    def __init__(self) -> None:
        self._open: dict[File, tuple[zipfile.ZipFile, ExitStack]] = {}
        self._checksums: dict[File, int] = {}

    def close(self) -> None:
        while self._open:
            self._open.popitem()[1][1].close()

    def list_zip(self, archive: File) -> list[File]:
        members = self._zip(archive).infolist()
        files = (_member(archive, member) for member in members)
        return [file for file in files if not file.path.endswith("/")]

    @contextmanager
    def open(self, file: File) -> Iterator[IO[bytes]]:
        if file.refusal:
            raise BadFile(f"{file.label} was refused: {file.refusal}.")
        try:
            if file.archive and file.member:
                opened = self._zip(file.archive).open(file.member)
            else:
                assert file.local
                opened = file.local.open("rb")
        except (*ZIP_DAMAGE, OSError) as error:
            raise BadFile(f"{file.label} cannot be read: {error}.") from error
        with opened:
            try:
                yield opened
            except ZIP_DAMAGE as error:
                raise BadFile(f"{file.label} is damaged: {error}.") from error

    def read(self, file: File) -> bytes:
        if file.size > MAX_STUDENT_BYTES:
            raise BadFile(f"{file.label} is larger than {MAX_STUDENT_BYTES // MEGABYTE} MB.")
        with self.open(file) as stream:
            return b"".join(_chunks(stream))

    def checksum(self, file: File) -> int:
        """CRC-32, which a zip lists for each file: an unchanged download is never unpacked."""
        if file.member:
            return file.member.CRC
        if file not in self._checksums:
            checksum = 0
            with self.open(file) as stream:
                for chunk in _chunks(stream):
                    checksum = zlib.crc32(chunk, checksum)
            self._checksums[file] = checksum
        return self._checksums[file]

    def on_disk(self, file: File, target: Path) -> Path:
        """Where the file lies already, or else `target`, once it is unpacked there."""
        if file.local:
            return file.local
        with self.open(file) as stream, target.open("wb") as copy:
            shutil.copyfileobj(stream, copy)
        return target

    def _zip(self, archive: File) -> zipfile.ZipFile:
        # Put back at the end, so that the first is always the one that was idle longest.
        opened = self._open.pop(archive) if archive in self._open else self._open_zip(archive)
        self._open[archive] = opened
        if len(self._open) > self.KEEP_OPEN:
            self._open.pop(next(iter(self._open)))[1].close()
        return self._open[archive][0]

    def _open_zip(self, archive: File) -> tuple[zipfile.ZipFile, ExitStack]:
        with ExitStack() as stack:
            source: Path | IO[bytes]
            if archive.local and not archive.path:
                source = archive.local  # the download itself
            else:
                source = stack.enter_context(tempfile.SpooledTemporaryFile(8 * MEGABYTE))
                self._copy_counting_entries(archive, source)
            try:
                try:  # macOS and some platforms write UTF-8 names without saying so
                    opened = zipfile.ZipFile(source, metadata_encoding="utf-8")
                except UnicodeDecodeError:
                    opened = zipfile.ZipFile(source)
            except (*ZIP_DAMAGE, OSError) as error:
                raise BadFile(f"{archive.label or archive.local} is not a whole zip.") from error
            return stack.enter_context(opened), stack.pop_all()

    def _copy_counting_entries(self, archive: File, copy: IO[bytes]) -> None:
        # zipfile loads every entry of the index before we could count them.
        entries = 0
        with self.open(archive) as stream:
            for chunk in _chunks(stream):
                entries += chunk.count(b"PK\x01\x02")
                if entries > MAX_STUDENT_FILES:
                    raise BadFile(f"{archive.label} holds over {MAX_STUDENT_FILES:,} files.")
                copy.write(chunk)


def _chunks(stream: IO[bytes]) -> Iterator[bytes]:
    # Never in one read: zipfile would inflate all there is before it checks the listed size.
    return iter(lambda: stream.read(MEGABYTE), b"")


def _member(archive: File, member: zipfile.ZipInfo) -> File:
    path = re.sub(r"(?:^|(?<=/))(?:\./)+|(?<=/)/+", "", member.filename.replace("\\", "/"))
    parts, refusal = path.split("/"), ""
    if ".." in parts or re.match(r"/|[A-Za-z]:/", path):
        refusal = ESCAPE
    elif stat.S_IFMT(member.external_attr >> 16) not in (0, stat.S_IFREG, stat.S_IFDIR):
        refusal = LINK
    elif member.file_size > max(RATIO_APPLIES_FROM, MAX_RATIO * member.compress_size):
        refusal = BOMB
    elif member.flag_bits & 1:
        refusal = "it has a password"
    elif member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        # The other methods unpack without any bound on memory.
        refusal = "it is not compressed in the standard way (deflate)"
    elif len(path.encode()) > MAX_PATH_BYTES:
        refusal = "its path is too long"
    return File(path or "/", member.file_size, refusal, archive=archive, member=member)
