"""Isolation for root without namespaces or Landlock: a user for each kernel, and file modes."""

import contextlib
import fcntl
import json
import os
import pwd
import stat
import subprocess
from collections.abc import Sequence
from pathlib import Path

from autograder.runtime.guest.sandbox import linux
from autograder.runtime.guest.sandbox.visible import VisibleFiles
from autograder.runtime.spawning import SHARED_FOLDERS, owned_in_shared_folders

_IDS = range(60578, 61183)  # no distribution hands these out, and rootless containers have them
_KERNELS_GROUP = _IDS.stop
_SYSTEM_FOLDERS = {"/", "/etc", "/home", "/opt", "/usr", "/usr/local", "/usr/lib", "/var"}
# A lock on the byte at a user's id claims that user. The content is a line for each changed mode.
_RECORD = Path("/run/autograder-users.lock")
_TURN = 0  # the byte whose lock gives the right to change modes


class TemporaryUser:
    """An id that no other process has. What is closed to it stays so until the last one ends."""

    def __init__(self, folder: Path, visible: VisibleFiles, *, alone: bool) -> None:
        """A submission that is `alone` on the machine shares /tmp with nobody, and keeps it."""
        if os.geteuid() != 0:
            raise OSError("only root can give each kernel a user of its own")
        needed = [*visible.python, folder.resolve()]
        for path in needed:
            if closed := _closed_above(path):
                remedy = "Set TMPDIR to" if path == needed[-1] else "Install Python in"
                raise OSError(
                    f"other users cannot enter {closed}, which holds {path}. "
                    f"{remedy} a folder that they can enter."
                )
        self._id = -1
        self._record = os.open(_RECORD, os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o600)
        fcntl.lockf(self._record, fcntl.LOCK_EX, 1, _TURN)
        try:
            self._id = self._claim_id()
            self._remove_files()
            for secret in visible.secrets:
                self._close_secret(secret, [*needed, *visible.libraries])
            if not alone:
                sockets = Path("/tmp").glob(".*-unix")
                for shared in [*map(Path, SHARED_FOLDERS), *sockets, folder.parent]:
                    self._close_shared_folder(shared)
            folder.chmod(0o711)
            own_folder = folder / "box"
            own_folder.chmod(0o700)
            for path in [own_folder, *own_folder.rglob("*")]:
                os.lchown(path, self._id, self._id)
        except BaseException:
            self.release()
            raise
        fcntl.lockf(self._record, fcntl.LOCK_UN, 1, _TURN)

    def become(self) -> None:
        os.close(self._record)
        os.setgroups([_KERNELS_GROUP])
        os.setresgid(self._id, self._id, self._id)
        os.setresuid(self._id, self._id, self._id)
        os.umask(0o077)
        linux.prctl(linux.PR_SET_DUMPABLE, 1)  # or it could not read its own /proc

    def release(self) -> None:
        """The last user to go restores every mode, also those that a killed grader left."""
        self._remove_files()
        fcntl.lockf(self._record, fcntl.LOCK_EX, 1, _TURN)
        if self._try_to_claim(_IDS.start, len(_IDS)):
            lines = os.pread(self._record, os.fstat(self._record).st_size, 0).splitlines()
            for line in reversed(lines):
                with contextlib.suppress(OSError, ValueError):  # gone, or written only in part
                    _restore(*json.loads(line))
            os.ftruncate(self._record, 0)
        os.close(self._record)

    def _remove_files(self) -> None:
        for path in list(owned_in_shared_folders(self._id)):
            subprocess.run(["rm", "-rf", "--", path], check=False)  # however deep it is

    def _claim_id(self) -> int:
        for candidate in _IDS:
            if not _has_an_account(candidate) and self._try_to_claim(candidate, 1):
                return candidate
        raise OSError("every user id for kernels is in use")

    def _try_to_claim(self, first_id: int, count: int) -> bool:
        try:
            fcntl.lockf(self._record, fcntl.LOCK_EX | fcntl.LOCK_NB, count, first_id)
        except (BlockingIOError, PermissionError):
            return False
        return True

    def _close_secret(self, secret: Path, needed: Sequence[Path]) -> None:
        """Take other users' rights away, but leave the way to anything in `needed`."""
        if secret in needed or not secret.exists() or secret.is_symlink() or _closed_above(secret):
            return
        status = secret.stat()
        if status.st_mode & stat.S_ISVTX or str(secret) in _SYSTEM_FOLDERS:
            raise OSError(f"{secret} is shared by all users. Move what it holds into a folder.")
        if any(path.is_relative_to(secret) for path in needed):
            for child in secret.iterdir():
                self._close_secret(child, needed)
        elif status.st_mode & stat.S_IRWXO:
            self._change(secret, status.st_mode & ~stat.S_IRWXO, status.st_gid)

    def _close_shared_folder(self, folder: Path) -> None:
        """The kernels' group may only pass through. Every other user keeps all rights."""
        if not os.access(folder, os.W_OK):  # missing, or on a read-only disk
            return
        status = folder.stat()
        closed = status.st_mode & ~stat.S_IRWXG | stat.S_IXGRP
        is_closed = (status.st_mode, status.st_gid) == (closed, _KERNELS_GROUP)
        if status.st_mode & stat.S_IWOTH and not is_closed:
            self._change(folder, closed, _KERNELS_GROUP)

    def _change(self, path: Path, mode: int, group: int) -> None:
        before = path.stat()
        line = json.dumps([str(path), mode, before.st_mode, before.st_gid])
        os.write(self._record, f"{line}\n".encode())
        try:
            _set_rights(path, mode, group)
        except OSError as error:
            is_secret = group == before.st_gid
            advice = f"Run: chmod o= {path}" if is_secret else "Mount one that root owns there."
            raise OSError(f"{path} is open to other users. {advice}") from error
        if path.stat().st_mode != mode:
            raise OSError(f"{path} is on a disk without file modes. Copy it to another.")


def _restore(name: str, closed_mode: int, mode: int, group: int) -> None:
    """Leaves alone what its owner has given another mode in the meantime."""
    if Path(name).stat().st_mode in (closed_mode, mode):
        _set_rights(Path(name), mode, group)


def _set_rights(path: Path, mode: int, group: int) -> None:
    if path.stat().st_gid != group:
        os.chown(path, -1, group)
    path.chmod(stat.S_IMODE(mode))


def _has_an_account(user: int) -> bool:
    try:
        pwd.getpwuid(user)
    except KeyError:
        return False
    return True


def _closed_above(path: Path) -> Path | None:
    return next((up for up in path.parents if not up.stat().st_mode & stat.S_IXOTH), None)
