"""answers/: other ways to answer, each a change to the solution with the outcome it must get."""

from importlib.util import find_spec
from pathlib import Path

from msgspec import Struct

from autograder.assignment.model import Assignment
from autograder.assignment.notebooks import Draft, solution_draft
from autograder.assignment.settings import read_toml
from autograder.errors import AssignmentError

RESERVED_NAMES = ("solution", "template")


class Edit(Struct, frozen=True, forbid_unknown_fields=True):
    old: str
    new: str


class Loss(Struct, frozen=True, forbid_unknown_fields=True):
    says: str = ""  # text that the student's feedback on this question must hold
    points: float | None = None  # how many are lost; any number above 0 if left out


class Answer(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    about: str = ""
    needs: tuple[str, ...] = ()  # modules without which the answer cannot be tried
    edit: tuple[Edit, ...] = ()
    rewrite: dict[str, str] = {}  # question -> code that replaces all of its answer cells
    loses: dict[str, Loss] = {}  # every other question must earn full marks
    may_lose: tuple[str, ...] = ()  # except these, where the mistake's effect depends on chance

    @property
    def missing_modules(self) -> list[str]:
        return [name for name in self.needs if find_spec(name) is None]


def read_answers(assignment: Assignment) -> dict[str, tuple[Answer, Draft]]:
    answers = {}
    for path in map(Path, assignment.files("answers").values()):
        if path.suffix != ".toml" or path.stem in RESERVED_NAMES:
            raise AssignmentError(f"{path}: answers are .toml files, not named {RESERVED_NAMES}.")
        answer = read_toml(path, Answer)
        answers[path.stem] = answer, _apply(answer, assignment, path)
    return answers


def _apply(answer: Answer, assignment: Assignment, path: Path) -> Draft:
    known = [question.name for question in assignment.questions if not question.written]
    if unknown := {*answer.rewrite, *answer.loses, *answer.may_lose} - {*known}:
        raise AssignmentError(f"{path}: no question is named {min(unknown)}. There are: {known}.")
    if answer.may_lose and not answer.loses:
        raise AssignmentError(f"{path}: may_lose is for a wrong answer. Say what it always loses.")
    draft: Draft = []
    unused = dict(answer.rewrite)
    for cell, source in solution_draft(assignment):
        if cell.role != "answer" or cell.question not in answer.rewrite:
            draft.append((cell, source))
        elif cell.question in unused:
            draft.append((cell, unused.pop(cell.question).strip("\n")))
    for edit in answer.edit:
        found = sum(source.count(edit.old) for cell, source in draft if cell.kind == "code")
        if found != 1:
            raise AssignmentError(
                f"{path}: {edit.old!r} must occur once in the solution's code, not {found} times."
            )
        draft = [(c, s.replace(edit.old, edit.new) if c.kind == "code" else s) for c, s in draft]
    return draft
