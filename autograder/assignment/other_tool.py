"""What an Otter or nbgrader course has in place of checks/: tests that run in the kernel."""

from typing import Literal

from msgspec import Struct, field

# "echo": statements whose printed values must equal `output`, as in a doctest.
# "function": a function whose parameters name the student's variables.
# "cell": a notebook cell, whose last value may be its score.
# "all": no code. It passes when the cases before it have.
Style = Literal["echo", "function", "cell", "all"]


class Case(Struct, frozen=True, kw_only=True, omit_defaults=True):
    id: str
    title: str
    style: Style
    points: float
    hidden: bool = False
    code: str = ""
    output: str = ""
    success_message: str = ""
    failure_message: str = ""


class OtherTool(Struct, frozen=True, kw_only=True, omit_defaults=True):
    name: Literal["Otter", "nbgrader"] = field(name="tool")
    tests: dict[str, tuple[Case, ...]]  # by question
    files: tuple[str, ...] = ()  # that students receive, by their path from the notebook
    grader_files: tuple[str, ...] = ()  # that the notebook finds only when it is graded
    students_own: tuple[str, ...] = ()  # files that students write and hand in
    full_cells: dict[str, str] = {}  # cell id -> its source with the hidden regions
    tasks: tuple[str, ...] = ()  # questions that a person marks whether or not a cell changed
    seed: int | None = None
    seed_variable: str | None = None
    points_possible: float | None = None
    score_threshold: float | None = None
    notices: tuple[str, ...] = ()  # for the instructor

    @property
    def has_hidden_tests(self) -> bool:
        cases = (case for cases in self.tests.values() for case in cases)
        return bool(self.full_cells) or any(case.hidden for case in cases)

    def without_hidden_tests(self) -> "OtherTool":
        return OtherTool(
            name=self.name,
            tests={
                name: tuple(case for case in cases if not case.hidden)
                for name, cases in self.tests.items()
            },
            files=self.files,
            students_own=self.students_own,
        )

    def reported_score(self, earned: float, possible: float) -> float:
        """The total that Gradescope is told."""
        share = earned / possible if possible else 0
        if self.score_threshold is not None:
            return (self.points_possible or possible) if share >= self.score_threshold else 0
        return earned if self.points_possible is None else share * self.points_possible
