"""Settling which device grades, by computing on it in a kernel like a student's."""

import contextlib
import inspect
import os
import sys

from autograder.errors import AutograderError
from autograder.records.limits import Limits
from autograder.runtime.devices import try_device
from autograder.runtime.host.kernel import Kernel
from autograder.runtime.host.launcher import NVIDIA_DRIVER, KernelSource
from autograder.runtime.protocol import Stopped

_PROBE_SECONDS = 120


def settle_device(source: KernelSource) -> tuple[str, list[str]]:
    """The device, and the ids of the GPUs to share out. "auto" never picks one that fails."""
    possible = "mps" if sys.platform == "darwin" else "cuda"
    wanted = possible if source.device == "auto" else source.device
    if wanted == "cpu" or (source.device == "auto" and "torch" not in source.libraries):
        return "cpu", []
    if wanted != possible or (sys.platform == "linux" and not NVIDIA_DRIVER.exists()):
        count, cause = 0, "this machine has none"
    else:
        count, cause = _probe(source, wanted)
    if count:
        return wanted, _gpu_ids(count) if wanted == "cuda" else []
    if source.device == "auto":
        return "cpu", []
    raise AutograderError(f"The device {wanted} cannot be used: {cause}. Pass --device cpu.")


def _probe(source: KernelSource, device: str) -> tuple[int, str]:
    request = ["apply", inspect.getsource(try_device), try_device.__name__, [device], {}]
    with contextlib.closing(Kernel(source, {}, Limits(memory_mb=16_384))) as kernel:
        try:
            reply = kernel.door(_PROBE_SECONDS).ask(request)
        except Stopped as stop:
            return 0, f"trying it {stop}"
    return reply.get("value", 0), reply.get("detail", "")


def _gpu_ids(count: int) -> list[str]:
    granted = os.environ.get("CUDA_VISIBLE_DEVICES")
    return granted.split(",")[:count] if granted else [str(number) for number in range(count)]
