"""Finding and removing the files that a kernel made, however it arranged them."""

import contextlib
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

_OPEN_TO_ALL = ["/tmp", "/var/tmp", "/var/crash", "/dev/shm", "/dev/mqueue", "/run/lock"]


def owned_in_shared_folders(user: int) -> Iterator[Path]:
    """File modes cannot keep a user out of these folders."""
    for folder in _OPEN_TO_ALL:
        with contextlib.suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                with contextlib.suppress(FileNotFoundError):
                    if entry.stat(follow_symlinks=False).st_uid == user:
                        yield Path(entry.path)


def remove_tree(path: Path) -> None:
    """Call it once the kernel's processes have ended."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    try:
        shutil.rmtree(path, ignore_errors=sys.platform == "win32")
    except (OSError, RecursionError):  # too deep for Python, or closed with chmod
        for command in (["chmod", "-R", "u+rwx"], ["rm", "-rf"]):
            subprocess.run([*command, str(path)], stderr=subprocess.DEVNULL, check=False)
