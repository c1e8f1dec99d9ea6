"""Landlock and seccomp rules, which a process puts on itself and cannot lift."""

import errno
import socket
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from autograder.runtime.guest.sandbox import linux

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
    rules.add_rule(refuse, "prctl", int_is(0, linux.PR_SET_DUMPABLE))  # hides from the watchdog
    rules.add_rule(refuse, "clone", int_is(0, linux.CLONE_NEWUSER, linux.CLONE_NEWUSER))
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
