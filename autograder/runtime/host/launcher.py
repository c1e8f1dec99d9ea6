"""Where kernels come from, and the environment that they all share."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct

from autograder.runtime.devices import DEVICE_VARIABLE
from autograder.runtime.protocol import Isolation
from autograder.runtime.spawning import Spawner

NVIDIA_DRIVER = Path("/dev/nvidiactl")

# Nothing else is passed on, since any other variable may hold a secret.
_PASSED_ON = {
    *("PATH", "HOME", "USERPROFILE", "APPDATA", "SYSTEMROOT", "COMSPEC", "PATHEXT", "TMPDIR"),
    *("LD_LIBRARY_PATH", "PYTHONPATH", "PYTHONUSERBASE", "CUDA_VISIBLE_DEVICES"),
    *("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "KERAS_BACKEND"),
}
_THREAD_POOLS = ["OMP", "OPENBLAS", "MKL", "NUMEXPR", "NUMBA"]
_PINNED = {
    **{f"{pool}_NUM_THREADS": "1" for pool in _THREAD_POOLS},
    "VECLIB_MAXIMUM_THREADS": "1",
    "LOKY_MAX_CPU_COUNT": "1",  # what n_jobs=-1 means
    "JE_ARROW_MALLOC_CONF": "background_thread:false",
}
_FIXED = {
    "PYTHONHASHSEED": "0",
    "PYTHONUTF8": "1",
    "LANG": "C.UTF-8",
    "TZ": "UTC",
    "USER": "student",
    "PYTHONBREAKPOINT": "0",
    "PIP_NO_INDEX": "1",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "MPLBACKEND": "module://matplotlib_inline.backend_inline",
    "PYTORCH_NVML_BASED_CUDA_CHECK": "1",  # looks for a GPU without spoiling a later fork
}


class KernelSource(Struct, frozen=True, kw_only=True):
    """All that a process needs to start a kernel."""

    isolation: Isolation
    protected: tuple[str, ...] = ()
    libraries: tuple[str, ...] = ()  # top-level packages that the assignment imports
    device: str = "auto"
    gpu: str | None = None  # the only one that the kernel sees
    parent_fd: int | None = None  # None starts kernels cold

    def spawner(self, preload: Iterable[str] = ()) -> Spawner:
        passed = {name: value for name, value in os.environ.items() if name in _PASSED_ON}
        environment = passed | _PINNED | _FIXED
        programs = [str(Path(sys.executable).parent), passed.get("PATH", os.defpath)]
        environment["PATH"] = os.pathsep.join(programs)  # so that `!python` is the kernel's
        return Spawner(
            "autograder.runtime.guest", " ".join(preload), environment, (), self.parent_fd
        )

    def device_variables(self) -> dict[str, str]:
        """Set in each kernel, since the warm parent starts before the device is settled."""
        visible = "" if self.device == "cpu" else self.gpu
        only = {} if visible is None else {"CUDA_VISIBLE_DEVICES": visible}
        return {DEVICE_VARIABLE: self.device, **only}


def single_threaded_environment() -> dict[str, str]:
    """This process's environment, for a trusted parent that must be able to fork."""
    return {**os.environ, **_PINNED, "PYTHONHASHSEED": "0"}
