"""A private view of the machine: its own files, processes and an empty network."""

import os
from collections.abc import Sequence
from pathlib import Path

from autograder.runtime.guest.sandbox import linux

BOX = Path("/sandbox")
SCRATCH = [Path("/tmp"), Path("/dev/shm")]
_STUDENT_ID = 1000
# The owner of these is the machine's root, whom a grader that runs as root is mapped from.
_MACHINE_CONTROLS = ["sys", "sysrq-trigger", "irq", "bus", "fs"]
_KEPT_MOUNT_FLAGS = linux.MS_NOSUID | linux.MS_NODEV | linux.MS_NOEXEC


def unshare() -> None:
    """The next child of this process is the first of a new process namespace."""
    user, group = os.geteuid(), os.getegid()
    linux.call("unshare", linux.CLONE_NEWUSER | linux.CLONE_NEWPID)
    Path("/proc/self/setgroups").write_text("deny")
    Path("/proc/self/uid_map").write_text(f"{_STUDENT_ID} {user} 1")
    Path("/proc/self/gid_map").write_text(f"{_STUDENT_ID} {group} 1")


def enter(folder: Path, readable: Sequence[Path], devices: Sequence[Path]) -> None:
    linux.call("unshare", linux.CLONE_NEWNS | linux.CLONE_NEWNET | linux.CLONE_NEWIPC)
    linux.mount("none", "/", linux.MS_REC | linux.MS_PRIVATE)
    root = folder / "root"
    root.mkdir()
    linux.mount("tmpfs", root, linux.MS_NOSUID, "tmpfs")
    _bind(folder / "box", root, BOX)
    for scratch in SCRATCH:
        _bind(folder / "box" / "tmp", root, scratch)
    for path in readable:
        _make_read_only(_bind(path, root, path))
    for device in devices:
        _make_read_only(_bind(device, root, device))
    (root / "dev/fd").symlink_to("/proc/self/fd")
    for number, name in enumerate(["stdin", "stdout", "stderr"]):
        (root / "dev" / name).symlink_to(f"/proc/self/fd/{number}")
    _mount_proc(root)
    os.chdir(root)
    linux.call("pivot_root", b".", b".")
    linux.call("umount2", b".", linux.MNT_DETACH)
    _make_read_only(Path("/"))


def _bind(source: Path, root: Path, inside: Path) -> Path:
    target = root / inside.relative_to("/")
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        target.mkdir(exist_ok=True)
    elif not target.exists():
        target.touch()
    linux.mount(source, target, linux.MS_BIND | linux.MS_REC)
    return target


def _make_read_only(target: Path) -> None:
    locked = os.statvfs(target).f_flag & _KEPT_MOUNT_FLAGS
    linux.mount("none", target, linux.MS_REMOUNT | linux.MS_BIND | linux.MS_RDONLY | locked)


def _mount_proc(root: Path) -> None:
    proc = root / "proc"
    proc.mkdir()
    linux.mount("proc", proc, _KEPT_MOUNT_FLAGS, "proc")
    for name in _MACHINE_CONTROLS:
        if (proc / name).exists():
            _make_read_only(_bind(proc / name, root, Path("/proc", name)))
