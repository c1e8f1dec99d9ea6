"""Landlock and seccomp rules, which a process puts on itself and cannot lift."""

import errno
import socket
from collections.abc import Sequence
from pathlib import Path

from autograder.kernel.sandbox import linux

_REFUSED_CALLS = [
    *("mount", "umount2", "pivot_root", "chroot", "unshare", "setns", "open_by_handle_at"),
    *("ptrace", "process_vm_readv", "process_vm_writev", "pidfd_getfd"),
    *("add_key", "keyctl", "request_key", "bpf", "perf_event_open", "userfaultfd", "syslog"),
    "io_uring_setup",  # it can open sockets without the socket call
]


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


def restrict_system_calls() -> None:
    import pyseccomp as seccomp

    refuse = seccomp.ERRNO(errno.EPERM)
    rules = seccomp.SyscallFilter(seccomp.ALLOW)
    for name in _REFUSED_CALLS:
        rules.add_rule(refuse, name)
    no_network = seccomp.ERRNO(errno.EOPNOTSUPP)  # ZeroMQ aborts on most other errors
    rules.add_rule(no_network, "socket", seccomp.Arg(0, seccomp.NE, socket.AF_UNIX))
    new_user = linux.CLONE_NEWUSER
    rules.add_rule(refuse, "clone", seccomp.Arg(0, seccomp.MASKED_EQ, new_user, new_user))
    rules.add_rule(seccomp.ERRNO(errno.ENOSYS), "clone3")  # its flags cannot be inspected
    rules.load()
