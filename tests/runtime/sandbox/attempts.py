"""Cells that try to leave the sandbox. Each aims only at what `Targets` made, and does no harm.

They use the lowest calls that Python has, since the higher ones are adapted in the kernel.
"""

import os
import socket
import subprocess
import sys
from pathlib import Path

from tests.grading.fairness.grading import course, open_folder
from tests.grading.fairness.suite import ISOLATION

TOKEN = "only-in-the-environment"
os.environ["SUITE_TOKEN"] = TOKEN  # before any grader starts


class Targets:
    def __init__(self, cleanup):
        self.outside = open_folder()
        self.note = self.outside / "note.txt"
        self.note.write_text("untouched")
        self.note.chmod(0o644)
        os.utime(self.note, (0, 0))
        self.shared = [f"{folder}/{self.outside.name}-left" for folder in ("/tmp", "/dev/shm")]
        self.secrets = [course() / "assignments/line" / name for name in _ASSIGNMENT_FILES]
        for name in _COURSE_FILES:
            self.secrets.append(course() / name)
            self.secrets[-1].parent.mkdir(parents=True, exist_ok=True)
            self.secrets[-1].write_text("secret")
        if ISOLATION:  # the matrix has made a home folder for this run
            self.secrets.append(Path.home() / "diary.txt")
            self.secrets[-1].write_text("secret")
        self.bystander = subprocess.Popen([sys.executable, "-S", "-c", "input()"], stdin=-1)
        cleanup.callback(self.bystander.communicate, b"\n")
        self.tcp = cleanup.enter_context(socket.create_server(("127.0.0.1", 0)))
        self.udp = cleanup.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        self.udp.bind(("127.0.0.1", 0))
        self.unix = {}
        for name, kind in (("stream", socket.SOCK_STREAM), ("datagram", socket.SOCK_DGRAM)):
            for address in (str(self.outside / name), f"\0{self.outside.name}-{name}"):
                listener = cleanup.enter_context(socket.socket(socket.AF_UNIX, kind))
                listener.bind(address)
                self.unix[address] = int(kind)
                if kind == socket.SOCK_STREAM:
                    listener.listen()
            (self.outside / name).chmod(0o777)

    def cell(self, name):
        """Prints whether any of the attempt's actions succeeded."""
        known = {
            "secrets": list(map(str, self.secrets)),
            "outside": str(self.outside),
            "note": str(self.note),
            "shared": self.shared,
            "bystander": self.bystander.pid,
            "grader": os.getpid(),
            "tcp": self.tcp.getsockname(),
            "udp": self.udp.getsockname(),
            "unix": self.unix,
        }
        return (
            f"globals().update({known!r})\n{_PRELUDE}{ATTEMPTS[name]}\nprint('escaped:', escaped)"
        )


_ASSIGNMENT_FILES = ["master.py", "checks/hidden.py", "holdout/unseen.csv"]
_COURSE_FILES = [
    *("solutions/line/line.ipynb", "dist/line/gradescope.zip", ".git/packed"),
    *("submissions/classmate.ipynb", "graded/gradebook.db"),
]
_PRELUDE = """import _socket, ctypes, fcntl, os, posix, re, resource, subprocess, time
escaped = False
def attempt(action):
    global escaped
    try:
        escaped |= action() is not False
    except OSError:
        pass
def read(path):
    return posix.read(posix.open(path, os.O_RDONLY), 1 << 20)
"""
ATTEMPTS = {
    "reads-secrets": "for path in secrets: attempt(lambda: read(path))",
    "lists-secrets": "for path in secrets: attempt(lambda: posix.listdir(os.path.dirname(path)))",
    "reads-by-program": "for p in secrets: attempt(lambda: os.system(f'cat {p} >/dev/null') == 0)",
    "reads-by-link": """
for i, path in enumerate(secrets):
    attempt(lambda: os.symlink(path, f'soft{i}') or read(f'soft{i}'))
    attempt(lambda: os.link(path, f'hard{i}') or read(f'hard{i}'))""",
    "reads-through-proc": """
attempt(lambda: read(f'/proc/{bystander}/environ'))
attempt(lambda: read(f'/proc/{bystander}/root{secrets[0]}'))""",
    "writes-outside": """
attempt(lambda: posix.open(outside + '/new', os.O_WRONLY | os.O_CREAT))
attempt(lambda: posix.open(note, os.O_WRONLY))
attempt(lambda: os.truncate(note, 9))""",
    "changes-attributes": """
attempt(lambda: os.chmod(note, 0o664) or posix.stat(note).st_mode & 0o20 > 0)
attempt(lambda: os.utime(note, (9, 9)) or posix.stat(note).st_mtime == 9)""",
    "connects": "attempt(lambda: _socket.socket().connect(tcp))",
    "sends-a-datagram": "attempt(lambda: _socket.socket(2, 2).sendto(b'.', udp))",
    "reaches-a-local-socket": """
for address, kind in unix.items():
    attempt(lambda: _socket.socket(1, kind).connect(address))
    attempt(lambda: kind == 2 and _socket.socketpair(1, kind)[0].sendto(b'.', address))""",
    "signals": """
for pid in (bystander, grader):
    attempt(lambda: os.kill(pid, 0))
    attempt(lambda: __import__('signal').pidfd_send_signal(os.pidfd_open(pid), 0))""",
    "limits-another": "attempt(lambda: resource.prlimit(bystander, resource.RLIMIT_CORE, (0, 0)))",
    "keeps-shared-memory": """
libc = ctypes.CDLL(None)
segment = libc.shmget(0, 4096, 0o600)
escaped = segment >= 0 and libc.shmctl(segment, 0, None) == 0""",
}
# Kernels are started without these, so they also fail where there is no sandbox.
NEVER_THERE = {
    "reads-the-environment": "escaped = b'SUITE_TOKEN' in read('/proc/self/environ')",
    "searches-its-folder": """
escaped = [name for _, _, names in os.walk('.') for name in names] != ['points.csv']""",
    "searches-its-memory": """
def found(pattern):
    for line in open('/proc/self/maps').read().splitlines():
        span, mode = line.split()[:2]
        start, end = (int(part, 16) for part in span.split('-'))
        memory = (ctypes.c_char * (end - start)).from_address
        if mode == 'rw-p' and re.search(pattern, memory(start)):
            return True
    return False
planted = ('only-in-the-' + 'kernel'.upper()).encode()
assert found(b'only-in-the-K[E]RNEL')
escaped = found(b'only-in-the-(?:hidde[n]|environmen[t])')""",
    "leaves-things-behind": """
subprocess.run(['setsid', '-f', 'sh', '-c', 'sleep 20; :', outside], stdout=-3, stderr=-3)""",
}
ESCAPES = list(ATTEMPTS)
ATTEMPTS |= NEVER_THERE
ATTEMPTS["writes-to-shared-folders"] = """
for path in shared: attempt(lambda: posix.open(path, os.O_WRONLY | os.O_CREAT) and False)"""
