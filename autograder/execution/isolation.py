"""Finding the strongest isolation that this machine offers."""

from msgspec.structs import replace

from autograder.errors import AutograderError
from autograder.execution.kernel import Kernel, StartError
from autograder.execution.launcher import KernelSource
from autograder.kernel.launch import Isolation
from autograder.records.limits import Limits
from autograder.spawning import CAN_FORK

_STRONGEST_FIRST: list[Isolation] = ["namespaces", "landlock", "user"]


def strongest_isolation(source: KernelSource) -> Isolation:
    """Found by starting a kernel, since containers refuse things that they appear to offer."""
    causes = []
    for isolation in _STRONGEST_FIRST if CAN_FORK else []:
        try:
            Kernel(replace(source, isolation=isolation), {}, Limits()).close()
        except StartError as error:
            causes.append(f"\n  {isolation}: {str(error).strip().splitlines()[-1]}")
        else:
            return isolation
    raise AutograderError(
        f"This machine offers no sandbox for students' code.{''.join(causes)}\n"
        "Grade on Linux, or pass --no-sandbox if you trust every submission with your files."
    )
