"""Isolation for root without namespaces or Landlock: a user for each kernel, and file modes."""

import contextlib
import fcntl
import os
import pwd
import stat
from collections.abc import Sequence
from pathlib import Path

from autograder.runtime.guest.sandbox import linux
from autograder.runtime.guest.sandbox.visible import View
from autograder.runtime.leftovers import owned_in_shared_folders, remove_tree

_IDS = range(60578, 61184)  # no distribution hands these out, and rootless containers have them
_SYSTEM_FOLDERS = {"/", "/etc", "/home", "/opt", "/usr", "/usr/local", "/usr/lib", "/var"}
_CLAIMS = "/run/autograder-users.lock"


class User:
    """An id that no other process has, until the process that made this one ends."""

    def __init__(self, folder: Path, view: View) -> None:
        if os.geteuid() != 0:
            raise OSError("only root can give each kernel a user of its own")
        needed = [*view.python, folder.resolve()]
        for path in needed:
            if closed := _closed_above(path):
                remedy = "Set TMPDIR to" if path == needed[-1] else "Install Python in"
                raise OSError(
                    f"other users cannot enter {closed}, which holds {path}. "
                    f"{remedy} a folder that they can enter."
                )
        for secret in view.secrets:
            _close(secret, [*needed, *view.libraries])
        self._claims = os.open(_CLAIMS, os.O_RDWR | os.O_CREAT, 0o600)
        self._id = _claim_id(self._claims)
        self.remove_files()
        folder.chmod(0o711)
        box = folder / "box"
        box.chmod(0o700)
        for path in [box, *box.rglob("*")]:
            os.lchown(path, self._id, self._id)

    def become(self) -> None:
        os.close(self._claims)
        os.setgroups([])
        os.setresgid(self._id, self._id, self._id)
        os.setresuid(self._id, self._id, self._id)
        os.umask(0o077)
        linux.prctl(linux.PR_SET_DUMPABLE, 1)  # or it could not read its own /proc

    def remove_files(self) -> None:
        for path in list(owned_in_shared_folders(self._id)):
            remove_tree(path)


def _claim_id(claims: int) -> int:
    for candidate in _IDS:
        with contextlib.suppress(KeyError):
            pwd.getpwuid(candidate)
            continue
        with contextlib.suppress(BlockingIOError, PermissionError):
            fcntl.lockf(claims, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, candidate)
            return candidate
    raise OSError("every user id for kernels is in use")


def _closed_above(path: Path) -> Path | None:
    return next((up for up in path.parents if not up.stat().st_mode & stat.S_IXOTH), None)


def _close(secret: Path, needed: Sequence[Path]) -> None:
    """Take other users' rights away, but leave the way to anything in `needed`."""
    if secret in needed or not secret.exists() or secret.is_symlink() or _closed_above(secret):
        return
    mode = stat.S_IMODE(secret.stat().st_mode)
    on_the_way = any(path.is_relative_to(secret) for path in needed)
    if mode & stat.S_ISVTX or str(secret) in _SYSTEM_FOLDERS:
        raise OSError(f"{secret} is shared by all users. Move what it holds into a folder.")
    if on_the_way:
        for child in secret.iterdir():
            _close(child, needed)
    elif mode & stat.S_IRWXO:
        try:
            secret.chmod(mode & ~stat.S_IRWXO)
        except OSError as error:
            raise OSError(f"{secret} is open to other users. Run: chmod o= {secret}") from error
        if secret.stat().st_mode & stat.S_IRWXO:
            raise OSError(f"{secret} is on a disk without file modes. Copy it to another.")
