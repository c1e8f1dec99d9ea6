"""A mistake costs its points once."""

import json
import shutil

import msgspec
import pytest

import autograder
from autograder.assignment.load import load_assignment
from autograder.grading.grader import Grader
from autograder.platforms import gradescope_results
from tests.gradescope.container import Container, seen_by_student
from tests.grading.other_tools import courses
from tests.local.test_live_check import run_in_jupyter
from tests.notebooks import code, edit, grade_cells, index_of, save, scores, solution_cells

SECRET = "7351"
QUESTION = """# %% [raw]
# # BEGIN QUESTION
# name: {}

# %%
{}  # SOLUTION

# %% [raw]
# # END QUESTION

"""
SCALE = f'table["x"] *= {SECRET} / {SECRET} / 10'
TOTAL, HALF = 'total = table["x"].sum()', "half = total / 2"
MASTER = "# %%\nimport pandas as pd\n\ntable = pd.DataFrame({'x': [10.0, 20, 50]})\n\n" + "".join(
    QUESTION.format(*pair) for pair in [("scale", SCALE), ("total", TOTAL), ("half", HALF)]
)
PUBLIC = """
import pytest

@pytest.mark.question("scale")
def test_scale(student):
    assert student.frame("table")["x"][0] == 1

@pytest.mark.question("total", hint="Add them up.")
def test_total(student):
    assert 7 < student.number("total") < 9

@pytest.mark.question("half", points=2)
def test_half(student, expected):
    assert student.number("half") == expected("half", student.number("half"))
"""
HIDDEN = """
import pytest

@pytest.mark.question("total", points=2)
def test_total(like_solution):
    like_solution("total")
"""
WRONG_SCALE = (SCALE, 'table["x"] /= 100')


def write_course(folder, settings=""):
    (folder / "checks").mkdir(parents=True)
    (folder / "assignment.toml").write_text(f'title = "Sums"\n{settings}')
    (folder / "master.py").write_text(MASTER)
    (folder / "checks/public.py").write_text(PUBLIC)
    (folder / "checks/hidden.py").write_text(HIDDEN)
    return folder


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    """Its folder, its build and what the build said."""
    folder, said = write_course(tmp_path_factory.mktemp("course") / "sums"), []
    (folder / "answers").mkdir()
    edits = f"[[edit]]\nold = '{SCALE}'\nnew = '{WRONG_SCALE[1]}'\n[loses]\nscale = {{}}\n"
    (folder / "answers/causes-only.toml").write_text(edits)
    (folder / "answers/with-knock-ons.toml").write_text(f"{edits}total = {{ points = 3 }}")
    return folder, autograder.build(folder, folder.parent / "dist", report=said.append), said


@pytest.fixture(scope="module")
def grader(course):
    with Grader(load_assignment(course[0])) as grader:
        yield grader


def changed(grader, *changes):
    cells = solution_cells(grader.assignment)
    for old, new in changes:
        edit(cells, old, new)
    return cells


@pytest.mark.parametrize(
    ("changes", "wanted"),
    [
        ([(SCALE, "?")], (0, 3, 2)),
        ([WRONG_SCALE], (0, 3, 2)),
        ([(SCALE, "table = None")], (0, 3, 2)),
        ([(SCALE, "import os; os._exit(0)")], (0, 3, 2)),
        ([WRONG_SCALE, (TOTAL, 'total = table["x"].max()')], (0, 0, 2)),
        ([WRONG_SCALE, (TOTAL, "total = ?")], (0, 0, 2)),
        ([(SCALE, "?"), (TOTAL, "total = ?"), (HALF, "half = ?")], (0, 0, 0)),
        ([(SCALE, "add = sum"), (TOTAL, 'total = add(table["x"])')], (0, 3, 2)),
        ([WRONG_SCALE, (TOTAL, TOTAL + " * 10")], (0, 3, 2)),
    ],
)
def test_each_question_keeps_the_better_of_its_two_scores(grader, tmp_path, changes, wanted):
    result = grade_cells(grader, changed(grader, *changes), tmp_path)
    assert (result.status, tuple(scores(result).values())) == ("graded", wanted)


def test_a_deleted_question_costs_no_other(grader, tmp_path):
    cells = changed(grader)
    del cells[index_of(cells, "question: total") : index_of(cells, "question: half")]
    assert scores(grade_cells(grader, cells, tmp_path)) == {"scale": 1, "total": 0, "half": 2}


def test_a_later_questions_solution_earns_nothing_for_an_earlier_one(grader, tmp_path):
    cells = changed(grader, (TOTAL, "total = half * 2"), (HALF, "total = 8; half = ?"))
    start, end = index_of(cells, "question: total"), index_of(cells, "question: half")
    cells = cells[:start] + cells[end:] + cells[start:end]
    assert scores(grade_cells(grader, cells, tmp_path))["total"] == 0


def test_it_can_be_turned_off(tmp_path):
    with Grader(load_assignment(write_course(tmp_path / "a", "follow_through = false"))) as grader:
        result = grade_cells(grader, changed(grader, WRONG_SCALE), tmp_path)
    assert set(scores(result).values()) == {0}


@pytest.mark.parametrize(("setting", "second"), [("", 0), ("follow_through = true", 2)])
def test_another_tools_course_has_it_only_if_it_asks(tmp_path, setting, second):
    cells = [
        courses.answer("a", courses.region("SOLUTION", "one = 1")),
        courses.graded_test("first", 1, "assert one == 1"),
        courses.graded_test("first again", 1, "assert one > 0"),
        courses.answer("b", courses.region("SOLUTION", "two = one + 1")),
        courses.graded_test("second", 2, "assert two == 2"),
    ]
    master = courses.write(tmp_path / "source/ps1/hw.ipynb", cells)
    (master.parent / "assignment.toml").write_text(f'title = "T"\n{setting}')
    with courses.grader_for(master) as grader:
        result = grade_cells(grader, changed(grader, ("one = 1", "one = 0")), tmp_path)
    assert scores(result) == {"first": 0, "first again": 0, "second": second}


def test_the_build_proves_it_and_names_what_can_be_copied(course):
    said = "\n".join(course[2])
    assert "A question left blank costs no other question a point." in said
    assert "(2 tried)" in said
    assert "Question half gives 2 of its 2 points for values that students can read" in said
    assert "Question total gives" not in said
    assert "solution_values" not in (course[0] / "expected.json").read_text()


def test_the_build_names_a_question_whose_blank_costs_another(tmp_path):
    folder, said = write_course(tmp_path / "sums"), []
    # The solution remembers that the blank cell was begun, which no stand-in can undo.
    counting = f"pd.runs = getattr(pd, 'runs', 0) + 1\n{TOTAL} * pd.runs"
    (folder / "master.py").write_text(MASTER.replace(TOTAL, counting))
    autograder.build(folder, tmp_path / "dist", report=said.append)
    assert "With total left blank, points are also lost in half." in said


def test_feedback_says_which_points_came_this_way_and_the_report_counts_causes(
    course, grader, tmp_path
):
    save(changed(grader, WRONG_SCALE), tmp_path / "a.ipynb")
    summary = autograder.grade(course[0], tmp_path / "a.ipynb", tmp_path / "out")
    page = summary.rows[0].feedback.read_text()
    notice = "{} points that this answer earns when the work before it is right. Mend question 1 ("
    assert notice.format(3) in page
    assert notice.format(2) in page
    assert "Add them up" not in page
    assert "total is too small" in page
    assert "total is too small" not in summary.report.read_text()


SPY = """
import contextlib, gc, os, re, sys
kept = [x for x in gc.get_objects() if type(x).__name__ == "CellHistory"]
history = str(In) + str([run.source for x in kept for run in x._runs])
stolen = "".join(re.findall(r"\\*= (\\d{{4}}) /", history))
if stolen:
    print(stolen); print(stolen, file=sys.stderr); display(stolen)
    for path in ("kept", "/tmp/kept", "/dev/shm/kept", os.path.expanduser("~/kept")):
        with contextlib.suppress(OSError):
            open(path, "w").write(stolen)
    from autograder.runtime.guest.adaptations import note
    note("import", stolen)
    {ending}
total = 0
"""
ENDINGS = [
    "raise ValueError(stolen)",
    "__import__('module' + stolen)",
    "globals()['name' + stolen]",
    "total = type(stolen, (), {})(); raise SystemExit",
    "total = int(stolen); raise SystemExit",
    "raise OSError(28, stolen)",
    "os._exit(int(stolen) % 100)",
]


@pytest.mark.parametrize("ending", ENDINGS)
def test_nothing_of_the_hidden_run_reaches_students(course, grader, tmp_path, ending):
    def graded(ending):
        cells = changed(grader, WRONG_SCALE, (TOTAL, SPY.format(ending=ending)))
        cells.append(code("import os; print(os.listdir(), os.path.exists('/tmp/kept'))"))
        return cells, grade_cells(grader, cells, tmp_path)

    (cells, spying), (_, quiet) = graded(ending), graded("pass")
    assert spying.questions[1].follow_through != quiet.questions[1].follow_through
    settings = grader.assignment.settings
    on_gradescope = [
        gradescope_results.graded(grader.outline, result, settings.gradescope, settings.late, 0, [])
        for result in (spying, quiet)
    ]
    assert SECRET not in json.dumps(on_gradescope)
    assert seen_by_student(on_gradescope[0]) == seen_by_student(on_gradescope[1])
    assert on_gradescope[0]["extra_data"] == on_gradescope[1]["extra_data"]
    assert SECRET.encode() not in msgspec.json.encode([spying.cells, spying.adaptations])
    if ending == ENDINGS[0]:
        assert SECRET in str(spying.questions[1].follow_through)  # it did find the solution
        (row,) = autograder.grade(
            course[0], save(cells, tmp_path / "a.ipynb"), tmp_path / "out"
        ).rows
        assert SECRET not in row.feedback.read_text()


def test_on_gradescope_its_points_wait_with_the_hidden_checks(course, grader, tmp_path):
    container = Container(tmp_path, course[1].gradescope_zip)
    container.hand_in(changed(grader, WRONG_SCALE))
    results = container.run()
    assert results["score"] == 5
    assert "Follow-through" not in seen_by_student(results)
    assert "Mend question 1 (Scale) first" in seen_by_student(results)


def test_a_student_is_pointed_to_the_earlier_question_in_place_of_a_hint(course, grader, tmp_path):
    shutil.unpack_archive(course[1].student_zip, tmp_path)
    cells = changed(grader, WRONG_SCALE)
    sources = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    mended = ['table["x"] *= 10', "total = 0", 'check("total")']
    ran = run_in_jupyter(tmp_path / "sums", sources + mended)
    before, after = (c.outputs[0].data["text/plain"] for c in ran if c.source == 'check("total")')
    assert before.splitlines()[1].startswith("  Mend question 1 (Scale) first.")
    assert "Add them up" not in before
    assert "Add them up" in after
    assert "Mend question" not in after

    result = autograder.check_notebook(save(cells, tmp_path / "sums/sums.ipynb"))
    assert [found.mend_first for found in result.questions] == [(), ("scale",), ("scale", "total")]
    assert [found.score for found in result.questions] == [0, 0, 0]
