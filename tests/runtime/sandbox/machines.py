"""Runs a Python command as it would run on a stricter machine."""

import ctypes
import errno
import os
import subprocess
import sys
import sysconfig
from pathlib import Path

NOBODY = 65534
_SHARED = ["/tmp", "/var/tmp", "/var/crash", "/dev/shm", "/dev/mqueue", "/run", "/run/lock"]
_LANDLOCK_CREATE_RULESET = 444
_PR_CAPBSET_DROP = 24
_NOT_IN_A_CONTAINER = {"DAC_READ_SEARCH": 2, "SYS_PTRACE": 19, "SYS_ADMIN": 21, "SYS_NICE": 23}
_AS_LANDLOCK_4 = (
    "import py_landlock as a, py_landlock.landlock as b; a.get_abi_version = b.get_abi_version = "
    "lambda: 4\n"
)


def python_for_all(folder, old_landlock=False):
    """The system's Python, which every user can run, with the packages of this one."""
    system = Path("/usr/bin", f"python{sysconfig.get_python_version()}")
    if not system.exists():
        return None
    subprocess.run([system, "-m", "venv", "--without-pip", folder], check=True)
    (packages,) = folder.glob("lib/*/site-packages")
    ours = f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})\n"
    (packages / "ours.pth").write_text(ours + _AS_LANDLOCK_4 * old_landlock)
    return folder / "bin" / "python"


def command(python, lacks, *arguments):
    """`lacks` holds any of: root, namespaces, landlock."""
    return [sys.executable, __file__, ",".join(lacks), str(python), *map(str, arguments)]


def _use_own_shared_folders(kept):
    """As a container has. `user` isolation changes their modes, which must not reach ours."""
    from autograder.runtime.guest.sandbox import linux

    shared = [Path(name) for name in _SHARED if Path(name).is_dir()]
    linux.call("unshare", linux.CLONE_NEWNS)
    linux.mount("none", "/", linux.MS_REC | linux.MS_PRIVATE)
    tops = {up for path in kept for up in (path, *path.parents) if up.parent in shared}
    opened = {top: os.open(top, os.O_PATH) for top in tops}
    for folder in shared:
        folder.mkdir(exist_ok=True)
        linux.mount("tmpfs", folder, 0, "tmpfs")
    for top, fd in opened.items():
        top.mkdir(exist_ok=True)
        linux.mount(f"/proc/self/fd/{fd}", top, linux.MS_BIND | linux.MS_REC)


def _restrict(lacks):
    import pyseccomp as seccomp

    rules = seccomp.SyscallFilter(seccomp.ALLOW)
    if "namespaces" in lacks:
        rules.add_rule(seccomp.ERRNO(errno.EPERM), "unshare")
        for capability in _NOT_IN_A_CONTAINER.values():
            ctypes.CDLL(None).prctl(_PR_CAPBSET_DROP, ctypes.c_ulong(capability), 0, 0, 0)
    if "landlock" in lacks:
        rules.add_rule(seccomp.ERRNO(errno.ENOSYS), _LANDLOCK_CREATE_RULESET)
    rules.load()
    if "root" in lacks and os.geteuid() == 0:
        os.chown(os.environ["HOME"], NOBODY, NOBODY)
        os.setgroups([])
        os.setgid(NOBODY)
        os.setuid(NOBODY)


if __name__ == "__main__":
    lacks = sys.argv[1].split(",")
    if "landlock" in lacks and "root" not in lacks:
        _use_own_shared_folders([Path.home(), Path.cwd(), Path(sys.prefix), Path(sys.argv[2])])
    _restrict(lacks)
    os.execv(sys.argv[2], sys.argv[2:])
