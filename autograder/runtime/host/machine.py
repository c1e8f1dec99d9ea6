"""What this machine offers a kernel: its isolation and its device, each found by trying it."""

import contextlib
import os
import sys

from msgspec.structs import replace

from autograder.errors import AutograderError
from autograder.records.limits import Limits
from autograder.runtime.host.kernel import Kernel, StartError
from autograder.runtime.protocol import Isolation, Stopped, trouble_in
from autograder.runtime.spawning import CAN_FORK, NVIDIA_DRIVER, KernelSource

_STRONGEST_FIRST: list[Isolation] = ["namespaces", "landlock", "user"]
_PROBE_SECONDS = 120


def find_isolation(source: KernelSource) -> tuple[Isolation, dict[Isolation, str]]:
    """The strongest isolation that starts, and why each stronger one does not."""
    unavailable: dict[Isolation, str] = {}
    for isolation in _STRONGEST_FIRST:
        cause = why_unavailable(replace(source, isolation=isolation))
        if not cause:
            return isolation, unavailable
        unavailable[isolation] = cause
    return "none", unavailable


def strongest_isolation(source: KernelSource) -> Isolation:
    """Refuses a machine that has none."""
    isolation, unavailable = find_isolation(source)
    if isolation != "none":
        return isolation
    causes = "".join(f"\n  {name}: {cause}" for name, cause in unavailable.items())
    next_step = "Mend one of these" if CAN_FORK else "Grade on Linux"
    raise AutograderError(
        f"This machine offers no sandbox for students' code.{causes}\n"
        f"{next_step}, or pass --no-sandbox if you trust every submission with your files."
    )


def why_unavailable(source: KernelSource) -> str:
    """Found by starting a kernel, since containers refuse things that they appear to offer."""
    if not CAN_FORK:
        return "it needs Linux"
    try:
        Kernel(source, {}, Limits()).close()
    except StartError as error:
        return str(error).strip()
    return ""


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
    definition = "from autograder.runtime.guest.adaptations.libraries import try_device"
    request = ["apply", definition, "try_device", [device], {}]
    with contextlib.closing(Kernel(source, {}, Limits(memory_mb=16_384))) as kernel:
        try:
            reply = kernel.namespace(_PROBE_SECONDS).ask(request)
        except Stopped as stop:
            return 0, f"trying it {stop}"
    if trouble := trouble_in(reply):
        return 0, trouble.detail
    return reply["value"], ""


def _gpu_ids(count: int) -> list[str]:
    granted = os.environ.get("CUDA_VISIBLE_DEVICES")
    return granted.split(",")[:count] if granted else [str(number) for number in range(count)]
