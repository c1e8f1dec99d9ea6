import contextlib

from autograder.records.limits import Limits
from autograder.runtime.host.kernel import Kernel
from autograder.runtime.spawning import KernelSource

UNCONFINED = KernelSource(isolation="none", device="cpu")


def started(source=UNCONFINED, files=None):
    return contextlib.closing(Kernel(source, files or {}, Limits()))


def printed(kernel, cell, seconds=60):
    """What the cell printed. It must not fail."""
    outputs = []
    kernel.run_cell(cell, outputs, seconds)
    assert [output.evalue for output in outputs if output.output_type == "error"] == []
    return "".join(output.get("text", "") for output in outputs)
