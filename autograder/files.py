"""Writing files so that a reader, or a crash, finds either all of the old or all of the new."""

import contextlib
import shutil
import uuid
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO

from autograder.errors import AutograderError

PARTIAL = ".partial-"  # begins the name of a file that is still being written


class WriteError(AutograderError):
    """A file could not be written. What was saved before is intact."""


@contextlib.contextmanager
def write_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise WriteError(
            f"Could not write {path}: {error.strerror or error}. Everything saved so far is kept. "
            "Check that the disk has room and that no program has the file open, then try again."
        ) from error


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A stream whose content takes the place of `path` when the block ends without an error."""
    with write_errors(path), _scratch_beside(path) as partial:
        with partial.open("wb") as stream:
            yield stream
        partial.replace(path)


def write_file(path: Path, content: bytes) -> None:
    with replacing(path) as stream:
        stream.write(content)


def write_together(contents: Mapping[Path, bytes]) -> None:
    """Writes every file or none, in the order given. One that would not change is left alone."""
    with contextlib.ExitStack() as cleanup:
        partials = {}
        for named, content in contents.items():
            with write_errors(named):
                path = named.resolve()  # a link stays a link
                if path.is_file() and path.read_bytes() == content:
                    continue
                partials[path] = cleanup.enter_context(_scratch_beside(path))
                partials[path].write_bytes(content)
                with contextlib.suppress(OSError):  # the file is new, or its disk has no modes
                    shutil.copymode(path, partials[path])
        with contextlib.ExitStack() as undo:
            for path, partial in partials.items():
                with write_errors(path):
                    earlier = cleanup.enter_context(_scratch_beside(path))
                    existed = path.is_file()
                    if existed:
                        _keep(path, earlier)
                    partial.replace(path)
                if existed:
                    undo.callback(earlier.replace, path)
                else:
                    undo.callback(path.unlink)
            undo.pop_all()


def read_files(paths: Mapping[str, str]) -> dict[str, bytes]:
    """Name -> path becomes name -> content."""
    return {name: Path(path).read_bytes() for name, path in paths.items()}


def fill_scratch(folder: Path, contents: Mapping[str, bytes]) -> dict[str, str]:
    """The reverse, into a temporary folder, where nothing can be lost."""
    for name, content in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return {name: str(folder / name) for name in contents}


@contextlib.contextmanager
def _scratch_beside(path: Path) -> Iterator[Path]:
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(PARTIAL + uuid.uuid4().hex)
    try:
        yield scratch
    finally:
        scratch.unlink(missing_ok=True)


def _keep(path: Path, copy: Path) -> None:
    try:
        copy.hardlink_to(path)
    except OSError:  # not every file system has links
        shutil.copy(path, copy)
