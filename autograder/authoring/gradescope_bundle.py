"""gradescope.zip: all that grades an assignment, and the scripts that Gradescope runs."""

from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from autograder.assignment.expected import ExpectedValues
from autograder.assignment.manifest import FORMAT
from autograder.assignment.model import Assignment
from autograder.authoring.archives import below, bundled, zipped
from autograder.authoring.libraries import PYTHON, libraries, pinned_for_linux, requirements
from autograder.authoring.wheel import wheel, wheel_name
from autograder.errors import AssignmentError
from autograder.files import read_files
from autograder.gradescope.source import FOLDER, SOURCE_FILE, GradescopeSource, stop_seconds
from autograder.platforms.extensions import read_extensions
from autograder.platforms.gradescope_results import not_graded
from autograder.records.results import SubmissionResult
from autograder.runtime.host.usage import Footprint

UV_VERSION = "0.14.0"
_FROM_PYTORCH = ("torch", "torchvision", "torchaudio")
_SIZES = {768: 0.5, 1536: 1, 3072: 2, 6144: 4}  # Gradescope's choices: megabytes -> cores
_TIMEOUTS = (10, 20, 30, 40)
_MEMORY_MARGIN, _TIME_MARGIN = 1.1, 4  # for students' answers, and for slower processors


class Needs(NamedTuple):
    memory_mb: int
    minutes: float


def needs(assignment: Assignment, footprint: Footprint) -> Needs:
    memory = next((mb for mb in _SIZES if footprint.memory_mb * _MEMORY_MARGIN <= mb), max(_SIZES))
    seconds = footprint.cpu_seconds / min(_SIZES[memory], 1) * _TIME_MARGIN
    minutes = next((limit for limit in _TIMEOUTS if seconds <= limit * 60), max(_TIMEOUTS))
    return Needs(memory, assignment.settings.gradescope.timeout_minutes or minutes)


def advice(needed: Needs, footprint: Footprint) -> str:
    default = " (the defaults)" if needed == (min(_SIZES), min(_TIMEOUTS)) else ""
    return (
        f"On Gradescope, choose {_SIZES[needed.memory_mb]:g} CPU with {needed.memory_mb / 1024:g} "
        f"GB and a timeout of {needed.minutes:g} minutes{default}. The solution took "
        f"{footprint.memory_mb:.0f} MB and {footprint.cpu_seconds:.0f} s of CPU here."
    )


def gradescope_zip(
    assignment: Assignment, expected: ExpectedValues, solved: SubmissionResult, minutes: float
) -> bytes:
    _require_metrics(assignment, solved)
    late = assignment.settings.late
    extensions = read_extensions(assignment.root / late.extensions, late) if late.extensions else []
    cells = tuple(replace(cell, place="", attachments={}) for cell in assignment.cells)
    source = GradescopeSource(
        format=FORMAT,
        assignment=replace(assignment, folder="", cells=cells),
        expected=expected,
        solution_scores={q.name: q.score for q in solved.questions if q.checks},
        timeout_minutes=minutes,
        extensions=[extension._replace(where=late.extensions) for extension in extensions],
    )
    pins = pinned_for_linux([*libraries(assignment, for_students=False), "tzdata"])
    torch = " ".join(f"{name}=={pins.pop(name)}+cpu" for name in _FROM_PYTORCH if name in pins)
    setup = bundled("setup.sh", uv=UV_VERSION, python=PYTHON, torch=torch, wheel=wheel_name())
    return zipped(
        {
            "setup.sh": setup,
            "run_autograder": bundled("run_autograder", seconds=f"{stop_seconds(minutes):.0f}"),
            "requirements.txt": requirements(pins),
            wheel_name(): wheel(),
            "unfinished.json": msgspec.json.encode(not_graded()),
            SOURCE_FILE: msgspec.json.encode(source),
            **below(FOLDER, read_files(assignment.located())),
        }
    )


def _require_metrics(assignment: Assignment, solved: SubmissionResult) -> None:
    measured = [q.name for q in solved.questions if any(check.metrics for check in q.checks)]
    for name in assignment.settings.gradescope.leaderboard:
        if name not in measured:
            raise AssignmentError(
                f"The leaderboard lists {name}, which is not a question with an expect.metric "
                f"check. Those are: {', '.join(measured) or 'none'}."
            )
