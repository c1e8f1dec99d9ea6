"""Isolation for a user without namespaces: Landlock, and seccomp for what Landlock leaves open."""

import contextlib
import errno
import fcntl
import os
import socket
import struct
import threading
from pathlib import Path

import psutil

from autograder.runtime.guest.sandbox import linux
from autograder.runtime.guest.sandbox.visible import VisibleFiles

_STOPS_TRUNCATION, _STOPS_SIGNALS = 3, 6  # versions of Landlock
_MACHINE_FACTS = ["/proc/self", "/proc/cpuinfo", "/proc/meminfo", "/proc/stat"]
# Landlock lets these change any file of the user's. Copying a file makes them, so they must seem
# to work.
_IGNORED_CALLS = [
    *("chmod", "fchmod", "fchmodat", "chown", "fchown", "lchown", "fchownat"),
    *("utime", "utimes", "futimesat", "utimensat"),
    *("setxattr", "lsetxattr", "fsetxattr", "removexattr", "lremovexattr", "fremovexattr"),
]
_NEWER_ATTRIBUTE_CALLS = {"fchmodat2": 452, "setxattrat": 463, "removexattrat": 466, "setattr": 469}
_ATTRIBUTE_IOCTLS = {"FS_IOC_SETFLAGS": 0x40086602, "FS_IOC_FSSETXATTR": 0x401C5820}

_SIGNAL_CALLS = ["kill", "tkill", "tgkill", "rt_sigqueueinfo", "rt_tgsigqueueinfo"]
_SIGNAL_OWNERS = [("fcntl", 8), ("fcntl", 15), ("ioctl", 0x8901), ("ioctl", 0x8902)]
_RECEIVE, _REQUEST = 0xC0502100, struct.Struct("=Q24xi44x")  # its id and its first argument
_RESPOND, _RESPONSE = 0xC0182101, struct.Struct("=QqiI")
_CONTINUE = 1


def enter(own_folder: Path, visible: VisibleFiles, gpu: bool) -> None:
    import pyseccomp as seccomp

    facts = [Path(name) for name in (["/proc"] if gpu else _MACHINE_FACTS)]
    for path in facts:
        os.open(path, os.O_PATH)  # a rule is lost if Linux forgets the entry that it was put on
    own_threads = [Path("/proc/self")] if gpu else []  # CUDA names them
    linux.restrict_files([*visible.readable, *facts], [own_folder, *visible.devices, *own_threads])
    rules = seccomp.SyscallFilter(seccomp.ALLOW)
    for name in _IGNORED_CALLS:
        rules.add_rule(seccomp.ERRNO(0), name)
    for number in _NEWER_ATTRIBUTE_CALLS.values():
        rules.add_rule(seccomp.ERRNO(errno.ENOSYS), number)
    for request in _ATTRIBUTE_IOCTLS.values():
        rules.add_rule(seccomp.ERRNO(errno.EPERM), "ioctl", linux.int_is(1, request))
    rules.load()


def signal_filter() -> "SignalFilter | None":
    """None where Landlock itself keeps signals inside the sandbox."""
    from py_landlock import LandlockError, get_abi_version

    try:
        version = get_abi_version()
    except LandlockError as error:
        raise OSError(str(error)) from error
    if version < _STOPS_TRUNCATION:
        raise OSError("this Landlock is too old: it takes Linux 6.2 or later")
    return SignalFilter() if version < _STOPS_SIGNALS else None


class SignalFilter:
    """The supervisor approves each signal, so that a kernel can signal only its own processes."""

    def __init__(self) -> None:
        self._supervisor_end, self._kernel_end = socket.socketpair()

    def install(self) -> None:
        import pyseccomp as seccomp

        rules = seccomp.SyscallFilter(seccomp.ALLOW)
        for name in _SIGNAL_CALLS:
            rules.add_rule(seccomp.NOTIFY, name)
        rules.add_rule(seccomp.ERRNO(errno.ENOSYS), "pidfd_send_signal")
        for name, command in _SIGNAL_OWNERS:
            rules.add_rule(seccomp.ERRNO(errno.EPERM), name, linux.int_is(1, command))
        rules.load()
        listener = _find_listener()
        with self._supervisor_end, self._kernel_end:
            socket.send_fds(self._kernel_end, [b"."], [listener])
        os.close(listener)

    def supervise(self) -> None:
        self._kernel_end.close()
        for listener in socket.recv_fds(self._supervisor_end, 1, 1)[1]:
            threading.Thread(target=_answer_requests, args=(listener,), daemon=True).start()


def _find_listener() -> int:
    """Loading the rules opened it, and pyseccomp does not say under which number."""
    for link in list(Path("/proc/self/fd").iterdir()):
        with contextlib.suppress(FileNotFoundError):  # the listing's own, which is closed again
            if link.readlink().name == "anon_inode:seccomp notify":
                return int(link.name)
    raise OSError("seccomp cannot pass signals to the supervisor here")


def _answer_requests(listener: int) -> None:
    while True:
        with contextlib.suppress(FileNotFoundError, InterruptedError):  # the sender is gone
            request = bytearray(_REQUEST.size)
            fcntl.ioctl(listener, _RECEIVE, request)
            number, target = _REQUEST.unpack(request)
            error = _objection(target)
            response = _RESPONSE.pack(number, 0, -error, 0 if error else _CONTINUE)
            fcntl.ioctl(listener, _RESPOND, response)


def _objection(target: int) -> int:
    """A target of 0 is the sender's own group, and a negative one is the group of that leader."""
    try:
        ours = target == 0 or psutil.Process() in psutil.Process(abs(target)).parents()
    except (psutil.Error, OverflowError):
        return errno.ESRCH
    return 0 if ours else errno.EPERM
