"""What Linux lets a process put on itself for good: namespaces, Landlock and seccomp rules."""

import ctypes
import errno
import os
import socket
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

PR_SET_PDEATHSIG = 1
PR_SET_DUMPABLE = 4
PR_SET_CHILD_SUBREAPER = 36
PR_SET_NO_NEW_PRIVS = 38

CLONE_NEWNS = 0x00020000
CLONE_NEWIPC = 0x08000000
CLONE_NEWUSER = 0x10000000
CLONE_NEWPID = 0x20000000
CLONE_NEWNET = 0x40000000

MS_RDONLY = 1
MS_NOSUID = 2
MS_NODEV = 4
MS_NOEXEC = 8
MS_REMOUNT = 32
MS_BIND = 4096
MS_REC = 16384
MS_PRIVATE = 1 << 18
MNT_DETACH = 2

OWN_FOLDER = Path("/sandbox")  # where a kernel in namespaces sees the folder that it may write to
SCRATCH = [Path("/tmp"), Path("/dev/shm")]
_STUDENT_ID = 1000
# The owner of these is the machine's root, whom a grader that runs as root is mapped from.
_MACHINE_CONTROLS = ["sys", "sysrq-trigger", "irq", "bus", "fs"]
_KEPT_MOUNT_FLAGS = MS_NOSUID | MS_NODEV | MS_NOEXEC

_REFUSED_CALLS = [
    *("mount", "umount2", "pivot_root", "chroot", "unshare", "setns", "open_by_handle_at"),
    *("ptrace", "process_vm_readv", "process_vm_writev", "pidfd_getfd"),
    *("add_key", "keyctl", "request_key", "bpf", "perf_event_open", "userfaultfd", "syslog"),
    "io_uring_setup",  # it can open sockets without the socket call
    # These outlive a process, and no limit on memory sees them.
    *("shmget", "shmat", "shmctl", "msgget", "msgsnd", "msgrcv", "msgctl"),
    *("semget", "semop", "semtimedop", "semctl", "mq_open", "mq_unlink"),
]
_SCHEDULING_CALLS = [
    *("sched_setaffinity", "sched_setattr", "sched_setparam", "sched_setscheduler"),
    *("setpriority", "ioprio_set"),
]

_CAPABILITY_VERSION_3 = 0x20080522
_libc = ctypes.CDLL(None, use_errno=True)


def call(name: str, *arguments: object) -> None:
    """A system call that Python 3.11 does not wrap."""
    if getattr(_libc, name)(*arguments) != 0:
        number = ctypes.get_errno()
        raise OSError(number, f"{name}{arguments}: {os.strerror(number)}")


def prctl(option: int, value: int) -> None:
    call("prctl", option, *map(ctypes.c_ulong, (value, 0, 0, 0)))


def mount(source: str | Path, target: str | Path, flags: int, kind: str = "") -> None:
    names = (os.fsencode(source), os.fsencode(target), kind.encode())
    call("mount", *names, ctypes.c_ulong(flags), None)


def drop_capabilities() -> None:
    call("capset", (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION_3, 0), (ctypes.c_uint32 * 6)())
    prctl(PR_SET_NO_NEW_PRIVS, 1)


def unshare_processes() -> None:
    """The next child of this process is the first of a new process namespace."""
    user, group = os.geteuid(), os.getegid()
    call("unshare", CLONE_NEWUSER | CLONE_NEWPID)
    Path("/proc/self/setgroups").write_text("deny")
    Path("/proc/self/uid_map").write_text(f"{_STUDENT_ID} {user} 1")
    Path("/proc/self/gid_map").write_text(f"{_STUDENT_ID} {group} 1")


def enter_namespaces(folder: Path, readable: Sequence[Path], devices: Sequence[Path]) -> None:
    """A private view of the machine: its own files and processes, and an empty network."""
    call("unshare", CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWIPC)
    mount("none", "/", MS_REC | MS_PRIVATE)
    root = folder / "root"
    root.mkdir()
    mount("tmpfs", root, MS_NOSUID, "tmpfs")
    _bind(folder / "box", root, OWN_FOLDER)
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
    call("pivot_root", b".", b".")
    call("umount2", b".", MNT_DETACH)
    _make_read_only(Path("/"))


def _bind(source: Path, root: Path, inside: Path) -> Path:
    target = root / inside.relative_to("/")
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        target.mkdir(exist_ok=True)
    elif not target.exists():
        target.touch()
    mount(source, target, MS_BIND | MS_REC)
    return target


def _make_read_only(target: Path) -> None:
    locked = os.statvfs(target).f_flag & _KEPT_MOUNT_FLAGS
    mount("none", target, MS_REMOUNT | MS_BIND | MS_RDONLY | locked)


def _mount_proc(root: Path) -> None:
    proc = root / "proc"
    proc.mkdir()
    mount("proc", proc, _KEPT_MOUNT_FLAGS, "proc")
    for name in _MACHINE_CONTROLS:
        if (proc / name).exists():
            _make_read_only(_bind(proc / name, root, Path("/proc", name)))


def restrict_files(readable: Sequence[Path], writable: Sequence[Path]) -> None:
    from py_landlock import AccessFs, Landlock

    read = AccessFs.READ_FILE | AccessFs.EXECUTE
    write = read | AccessFs.WRITE_FILE | AccessFs.TRUNCATE | AccessFs.IOCTL_DEV
    rules = Landlock(strict=False)
    for path in readable:
        rules.add_path_rule(path, access=read | AccessFs.READ_DIR if path.is_dir() else read)
    for path in writable:
        rules.add_path_rule(path, access=~AccessFs(0) if path.is_dir() else write)
    rules.apply()


def int_is(position: int, value: int, mask: int = 0xFFFFFFFF) -> Any:
    """Linux ignores the upper half of an int argument, so a rule must too."""
    import pyseccomp as seccomp

    return seccomp.Arg(position, seccomp.MASKED_EQ, mask, value)


@cache
def system_call_rules(*, shares_machine: bool) -> Any:
    """`shares_machine`: without namespaces, other programs' sockets and processes are in view."""
    import pyseccomp as seccomp

    refuse = seccomp.ERRNO(errno.EPERM)
    unsupported = seccomp.ERRNO(errno.EOPNOTSUPP)  # ZeroMQ aborts on most other errors
    rules = seccomp.SyscallFilter(seccomp.ALLOW)
    for name in _REFUSED_CALLS:
        rules.add_rule(refuse, name)
    rules.add_rule(unsupported, "socket", seccomp.Arg(0, seccomp.NE, socket.AF_UNIX))
    rules.add_rule(unsupported, "fallocate")  # it fills a disk faster than anyone can watch
    rules.add_rule(refuse, "prctl", int_is(0, PR_SET_DUMPABLE))  # hides from the watchdog
    rules.add_rule(refuse, "clone", int_is(0, CLONE_NEWUSER, CLONE_NEWUSER))
    rules.add_rule(seccomp.ERRNO(errno.ENOSYS), "clone3")  # its flags cannot be inspected
    if shares_machine:
        rules.add_rule(refuse, "connect")
        for name in ("socket", "socketpair"):  # a datagram needs no connection
            for kind in (socket.SOCK_DGRAM, socket.SOCK_RAW):
                rules.add_rule(unsupported, name, int_is(1, kind, 0xF))
        rules.add_rule(refuse, "prlimit64", seccomp.Arg(0, seccomp.NE, 0))
        for name in _SCHEDULING_CALLS:  # ignored, since ZeroMQ aborts if they fail
            rules.add_rule(seccomp.ERRNO(0), name)
    return rules
