"""A term's events in any order. The gradebook must always agree with a fresh run on the facts.

The machine keeps its own account of the facts: what each student handed in and when, what each
marker did, and what was decided. It never reads them back from the gradebook.
"""

import json
import random
import shutil
import tempfile
from contextlib import ExitStack, chdir
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import partial
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, note, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)
from msgspec import structs

import autograder
from autograder.assignment.load import load_assignment
from autograder.assignment.notebooks import solution_draft, to_notebook
from autograder.classroom import run
from autograder.gradebook.store import Gradebook
from autograder.records.outline import RubricItem
from tests.classroom.conftest import Course
from tests.classroom.term import DUE, LATE, download, exported, lone_file, mark
from tests.platforms.downloads import TEMPLATE, notebook

STUDENTS = ("11", "12", "13")
ITEMS = ("Names the cause of the gap", "Gives evidence from the plot")
YES_OR_NO = (False, True)
BACK = (0, 1, 2, 5)  # which download is graded, counted back from the latest
# Each event, with how often it comes and the values that its arguments take.
EVENTS = {
    "resubmit": (4, [STUDENTS, YES_OR_NO, "AAB", (False, False, True), (False, True, True)]),
    "grade": (2, [BACK]),
    "repair": (2, [YES_OR_NO]),
    "change_points": (1, [(1.5, 3, 12), YES_OR_NO, BACK]),
    "change_rubric": (1, [(0.5, 1, 2), YES_OR_NO, BACK]),
    "rename_question": (1, [("why", "explain"), BACK]),
    "move_assignment": (1, [BACK]),
    "mark": (3, [STUDENTS, [(0,), (1,), (0, 1)], (None, None, 0.5, 1)]),
    "override": (1, [STUDENTS, (1, 2)]),
    "extend": (1, [STUDENTS, (0, 1, 5), BACK]),
    "give_time": (2, [STUDENTS]),
    "settle_points": (1, [("scale", "keep")]),
    "keep_marks": (1, []),
    "settle_attempts": (2, [("on_time", "keep")]),
}


@dataclass(frozen=True)
class Design:
    """What the instructor edits. All of it concerns the written question."""

    folder: str = "lab"
    name: str = "why"
    points: float = 3
    item_points: tuple[float, float] = (2, 1)
    wording: str = ""

    @property
    def rubric(self):
        return [(text + self.wording, p) for text, p in zip(ITEMS, self.item_points, strict=True)]


@dataclass(frozen=True)
class Work:
    number: int  # rises with time, across the class
    good: bool
    answer: str
    broken: bool = False

    @property
    def time(self):
        return DUE + timedelta(hours=13 * self.number - 40)


@dataclass
class Judgement:
    """A mark on the written question."""

    answer: str
    out_of: float
    items: tuple[int, ...]
    override: float | None
    comment: str
    share: float | None = None  # of `out_of`, when the points changed


@dataclass
class Facts:
    """Of one student."""

    latest: Work  # on the platform
    counted: Work | None = None  # the latest that was in a graded download
    seen: set[int] = field(default_factory=set)
    in_doubt: bool = False
    judgement: Judgement | None = None
    override: tuple[bool, float] | None = None  # of the first question, with the work's quality
    days: int = 0
    given: Work | None = None  # the work whose time is in the extensions file
    decided: dict = field(default_factory=dict)  # (counted, given) -> a decision on lateness


class StandIn:
    first_question = "fit"

    def __init__(self, stack):
        self.course = Course(Path("lab"))
        self.course.root.mkdir()
        self.course.settings.late = LATE
        patch = stack.enter_context(pytest.MonkeyPatch.context())
        patch.setattr(run, "load_assignment", lambda path: self.course)
        patch.setattr(run, "Grader", lambda assignment, **options: self.course)

    def publish(self, design):
        self.course.root = Path(design.folder)
        self.course.outline = structs.replace(self.course.outline, name=design.folder)
        rubric = tuple(RubricItem(*item) for item in design.rubric)
        self.course.edit(1, name=design.name, points=design.points, rubric=rubric, prompt="Why?")

    def notebook(self, work):
        code = [f"{TEMPLATE[0]}  # {work.number}", f"fit = {9 if work.good else 3}"]
        return notebook(answer=f"{work.answer}?", code=code)


class RealKernels:
    first_question = "clean"

    def __init__(self, stack):
        lab = autograder.new("lab")
        with (lab / "assignment.toml").open("a") as file:
            file.write(f'[late]\ndue = {DUE.isoformat()}\ntimezone = "UTC"\npercent_per_day = 10\n')
            file.write('extensions = "extensions.csv"\n')
        self.master = (lab / "master.py").read_text()
        self.publish(Design())
        self.released = load_assignment(lab)

    def publish(self, design):
        start = self.master.index("# name: reflect")
        end = self.master.index("\n\n", start)
        items = "".join(f"\n#   - {{text: {text}, points: {p}}}" for text, p in design.rubric)
        header = f"# name: {design.name}\n# title: Why\n# manual: true\n# points: {design.points}"
        master = f"{self.master[:start]}{header}\n# rubric:{items}{self.master[end:]}"
        Path(design.folder, "master.py").write_text(master)

    def notebook(self, work):
        blank = [] if work.good else ["clean"]
        text = to_notebook(solution_draft(self.released, blank)).decode()
        content = json.loads(text.replace("A model is tuned", f"{work.answer}: a model is tuned"))
        content["metadata"]["upload"] = work.number
        return json.dumps(content)


class Term(RuleBasedStateMachine):
    def __init__(self, engine=StandIn):
        super().__init__()
        self.stack = ExitStack()
        self.stack.enter_context(chdir(self.stack.enter_context(tempfile.TemporaryDirectory())))
        self.engine, self.design = engine(self.stack), Design()
        self.engine.publish(self.design)
        self.students = {id: Facts(Work(n, True, "A")) for n, id in enumerate(STUDENTS)}
        self.steps = 0
        self.count, self.downloads, self.comments = len(STUDENTS), [], []

    def teardown(self):
        self.stack.close()

    # Events

    @initialize(platform=st.sampled_from(["blackboard", "canvas", "folder"]))
    def begin(self, platform):
        self.platform = platform
        self.students["13"].latest = replace(self.students["13"].latest, broken=True)
        self.resubmit("11", good=True, answer="A", broken=False, graded=True)
        for student_id in STUDENTS[:2]:
            self.mark(student_id, items=(0,), share=None if student_id == "11" else 1)

    # Left to itself, Hypothesis favours first choices and few rules, and a few terms show little.
    @rule(number=st.integers())
    def something_happens(self, number):
        chance = random.Random(f"{number} {self.platform} {self.steps}")
        self.steps += 1
        (name,) = chance.choices([*EVENTS], [weight for weight, _ in EVENTS.values()])
        arguments = [chance.choice(values) for values in EVENTS[name][1]]
        note(f"{name}{tuple(arguments)}")
        getattr(self, name)(*arguments)

    def resubmit(self, student_id, good, answer, broken, graded):
        self.count += 1
        self.students[student_id].latest = Work(self.count, good, answer, broken)
        self.downloads.append({id: facts.latest for id, facts in self.students.items()})
        if graded:
            self.grade(0)

    def grade(self, back):
        works = self.downloads[max(0, len(self.downloads) - 1 - back)]
        for student_id, work in works.items():
            facts = self.students[student_id]
            if facts.counted is None or work.number > facts.counted.number:
                facts.counted, facts.in_doubt = work, False
            elif work.number not in facts.seen and self.platform == "folder":
                facts.in_doubt = True
            facts.seen.add(work.number)
        self.run(self.zip_of(works))

    def repair(self, named):
        broken = [pair for pair in self.students.items() if pair[1].counted.broken]
        if not broken:
            return
        student_id, facts = broken[0]
        facts.counted = replace(facts.counted, broken=False)
        content, name = self.engine.notebook(facts.counted), student_id if named else "lab"
        file = lone_file(f"{name}.ipynb", content, saved=facts.counted.time)
        self.run(file, student=None if named else student_id)
        file.unlink()

    def change_points(self, points, in_step, back):
        old = self.design
        for judgement in filter(None, (facts.judgement for facts in self.students.values())):
            if judgement.out_of == old.points != points:
                judgement.share = self.score_of(judgement) / old.points
                if in_step and judgement.override is None:
                    judgement.out_of = points
        factor = points / old.points if in_step else 1
        self.edit(back, points=points, item_points=tuple(p * factor for p in old.item_points))

    def change_rubric(self, points, reworded, back):
        wording = " clearly" if reworded else ""
        self.edit(back, item_points=(points, self.design.item_points[1]), wording=wording)

    def rename_question(self, name, back):
        self.edit(back, name=name)

    def move_assignment(self, back):
        folder = "week3" if self.design.folder == "lab" else "lab"
        Path(self.design.folder).rename(folder)
        self.edit(back, folder=folder)

    def mark(self, student_id, items, share):
        facts, points = self.students[student_id], self.design.points
        if not facts.counted.broken:
            self.comments.append(f"Comment {len(self.comments)}.")
            override = share and share * points
            judgement = Judgement(facts.counted.answer, points, items, override, self.comments[-1])
            facts.judgement = judgement
            self.save(student_id, judgement, "out")

    def override(self, student_id, score):
        facts = self.students[student_id]
        if not facts.counted.broken:
            facts.override = (facts.counted.good, score)
            mark(student_id, self.engine.first_question, override=score, reason="Fair")

    def extend(self, student_id, days, back):
        self.students[student_id].days = days
        self.grade(back)

    def give_time(self, student_id):
        facts = self.students[student_id]
        facts.given = facts.counted
        self.run(self.zip_of(self.downloads[0]))

    def settle_points(self, decision):
        points = self.design.points
        for judgement in filter(None, (facts.judgement for facts in self.students.values())):
            if judgement.out_of != points:
                if decision == "scale":
                    judgement.override = round(judgement.share * points, 4)
                judgement.override = judgement.override and min(judgement.override, points)
                judgement.out_of = points
        autograder.settle("out", "points_changed", decision)

    def keep_marks(self):
        for student_id, facts in self.students.items():
            if not facts.counted.broken:
                if facts.judgement:
                    facts.judgement.answer = facts.counted.answer
                facts.override = facts.override and (facts.counted.good, facts.override[1])
                autograder.settle("out", "answer_changed", "keep", student=student_id)

    def settle_attempts(self, decision):
        for facts in self.students.values():
            facts.in_doubt = False
            given = facts.given and facts.given.number
            decided = decision if facts.given else "on_time"
            facts.decided.setdefault((facts.counted.number, given), decided)
        autograder.settle("out", "attempt_order", "keep")
        autograder.settle("out", "unknown_time", "on_time")
        autograder.settle("out", "earlier_time", decision)

    # What must hold after each

    @invariant()
    def no_mark_is_lost(self):
        with Gradebook(Path("out")) as book:
            said = " ".join(change.after for change in book.history(limit=10_000))
            grades = {grade.student_id: grade for grade in book.grades()}
            rubric = [entry.id for entry in book.rubric(self.design.name)]
        assert grades.keys() == self.students.keys()
        assert all(comment in said for comment in self.comments)
        for student_id, facts in self.students.items():
            marks = {question.name: question.mark for question in grades[student_id].questions}
            if judgement := facts.judgement:
                kept = marks[self.design.name]
                assert (kept.comment, kept.override) == (judgement.comment, judgement.override)
                assert kept.rubric_items == tuple(rubric[item] for item in judgement.items)
            if facts.override:
                assert marks[self.engine.first_question].override == facts.override[1]

    @invariant()
    def no_score_is_above_its_maximum(self):
        with Gradebook(Path("out")) as book:
            questions, grades = book.outline().questions, book.grades()
        for grade in grades:
            scores = [
                (q, got.score or 0) for q, got in zip(questions, grade.questions, strict=True)
            ]
            assert all(0 <= score <= question.points for question, score in scores)
            extra = sum(score for question, score in scores if question.extra_credit)
            assert (grade.score or 0) <= grade.max_score + extra

    @invariant()
    def the_export_is_that_of_a_fresh_run(self):
        shutil.rmtree("fresh", ignore_errors=True)
        times = {id: self.known_time(facts) for id, facts in self.students.items()}
        self.write_extensions(times)
        source = self.zip_of({id: facts.counted for id, facts in self.students.items()})
        autograder.grade(self.design.folder, source, "fresh")
        for student_id, facts in self.students.items():
            if self.is_plain(facts):
                self.save(student_id, facts.judgement, "fresh")
                if facts.override:
                    first, score = self.engine.first_question, facts.override[1]
                    mark(student_id, first, "fresh", override=score, reason="Fair")
        assert exported("out") == exported("fresh")
        assert autograded("out") == autograded("fresh")

    # The account of the facts

    def is_plain(self, facts):
        """Nothing but the time of submission can keep this grade from being final."""
        work, judgement = facts.counted, facts.judgement
        if work.broken or facts.in_doubt or not judgement:
            return False
        if facts.override and facts.override[0] != work.good:
            return False
        return (judgement.answer, judgement.out_of) == (work.answer, self.design.points)

    def known_time(self, facts):
        """The time that a person gave or decided on, where the download's does not stand."""
        work, given = facts.counted, facts.given
        if given and given.number == work.number:
            return self.time_given_for(work)
        if self.platform == "blackboard" or (self.platform == "canvas" and work.time <= DUE):
            return None
        decision = facts.decided.get((work.number, given and given.number))
        if decision == "keep":
            return self.time_given_for(given)
        return DUE if decision == "on_time" else None

    def time_given_for(self, work):
        return work.time - timedelta(hours=20)

    def score_of(self, judgement):
        if judgement.override is not None:
            return judgement.override
        return min(sum(self.design.item_points[item] for item in judgement.items), judgement.out_of)

    # Doing it

    def edit(self, back, **changes):
        self.design = replace(self.design, **changes)
        self.engine.publish(self.design)
        self.grade(back)

    def run(self, source, **options):
        self.write_extensions(
            {id: f.given and self.time_given_for(f.given) for id, f in self.students.items()}
        )
        autograder.grade(self.design.folder, source, "out", **options)

    def write_extensions(self, times):
        rows = [f"{id},{facts.days or ''},{times[id] or ''}" for id, facts in self.students.items()]
        text = "\n".join(["student_id,days,submitted", *rows])
        Path(self.design.folder, "extensions.csv").write_text(text)

    def zip_of(self, works):
        files, dates = {}, {}
        for student_id, work in works.items():
            late = "_LATE" if work.time > DUE else ""
            name = {
                "blackboard": f"Lab_{student_id}_attempt_{work.time:%Y-%m-%d-%H-%M-%S}_lab.ipynb",
                "canvas": f"name{late}_{student_id}_{9000 + work.number}_lab.ipynb",
                "folder": f"{student_id}.ipynb",
            }[self.platform]
            files[name] = f"{{ cut {work.number}" if work.broken else self.engine.notebook(work)
            dates[name] = work.time
        return download(files, saved=dates)

    def save(self, student_id, judgement, folder):
        with Gradebook(Path(folder)) as book:
            rubric = book.rubric(self.design.name)
        items = tuple(rubric[item].id for item in judgement.items)
        fields = {"override": judgement.override, "comment": judgement.comment}
        mark(student_id, self.design.name, folder, rubric_items=items, **fields)


def autograded(folder):
    """Shows which attempt counts also where the grade is not final."""
    with Gradebook(Path(folder)) as book:
        return [[question.auto_score for question in grade.questions] for grade in book.grades()]


def run_terms(count, steps):
    chosen = settings(
        max_examples=count,
        stateful_step_count=steps,
        deadline=None,
        database=None,
        phases=[Phase.generate],  # shrinking would take minutes
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(seed(2026)(Term), settings=chosen)


def test_any_order_of_events_keeps_marks_and_gives_true_grades():
    run_terms(count=8, steps=30)


@pytest.mark.slow
def test_many_long_terms_keep_marks_and_give_true_grades():
    run_terms(count=25, steps=50)


@pytest.mark.parametrize(
    ("engine", "platform"),
    [
        (StandIn, "blackboard"),
        (StandIn, "folder"),
        pytest.param(RealKernels, "canvas", marks=pytest.mark.slow),
    ],
)
def test_a_term_with_every_kind_of_event(engine, platform):
    term = Term(engine)
    events = [
        partial(term.begin, platform),
        partial(term.repair, named=False),
        partial(term.mark, "13", items=(0, 1), share=None),
        partial(term.override, "12", score=1),
        partial(term.give_time, "11"),
        partial(term.resubmit, "11", good=False, answer="B", broken=False, graded=True),
        partial(term.settle_attempts, "on_time"),
        term.keep_marks,
        partial(term.rename_question, "explain", back=1),
        partial(term.change_rubric, 1, reworded=True, back=0),
        partial(term.change_points, 12, in_step=False, back=1),
        partial(term.settle_points, "scale"),
        partial(term.move_assignment, back=1),
        partial(term.extend, "11", days=5, back=0),
    ]
    try:
        for event in events:
            event()
            term.no_mark_is_lost()
            term.no_score_is_above_its_maximum()
            term.the_export_is_that_of_a_fresh_run()
        assert exported("out").keys() == set(STUDENTS)
    finally:
        term.teardown()
