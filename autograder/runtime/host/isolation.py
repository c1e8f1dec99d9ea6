"""Finding the strongest isolation that this machine offers."""

from msgspec.structs import replace

from autograder.errors import AutograderError
from autograder.records.limits import Limits
from autograder.runtime.host.kernel import Kernel, StartError
from autograder.runtime.host.launcher import KernelSource
from autograder.runtime.protocol import Isolation
from autograder.runtime.spawning import CAN_FORK

STRONGEST_FIRST: list[Isolation] = ["namespaces", "landlock", "user"]
_NEXT_STEPS = {
    "No module named": '(run: pip install ".[instructor]" in a clone of ml-autograder)',
    "find libseccomp": "(install your system's libseccomp package)",
}


def strongest_isolation(source: KernelSource) -> Isolation:
    causes = []
    for isolation in STRONGEST_FIRST if CAN_FORK else []:
        if not (cause := why_unavailable(replace(source, isolation=isolation))):
            return isolation
        causes.append(f"\n  {isolation}: {cause}")
    raise AutograderError(
        f"This machine offers no sandbox for students' code.{''.join(causes)}\n"
        f"{'Mend one of these' if causes else 'Grade on Linux'}, or pass --no-sandbox if you trust "
        "every submission with your files."
    )


def why_unavailable(source: KernelSource) -> str:
    """Found by starting a kernel, since containers refuse things that they appear to offer."""
    try:
        Kernel(source, {}, Limits()).close()
    except StartError as error:
        cause = str(error).strip().splitlines()[-1].removeprefix("OSError: ")
        return cause + next((f" {step}" for sign, step in _NEXT_STEPS.items() if sign in cause), "")
    return ""
