import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autograder.assignment.load import load_assignment
from autograder.assignment.readers.regions import cut_regions
from autograder.assignment.readers.solutions import split_code
from autograder.errors import AssignmentError
from tests.grading.other_tools import courses
from tests.grading.other_tools.courses import (
    code,
    configured,
    graded_test,
    question,
    raw,
    text,
    write,
)

ONE = question("name: q1", code("x = 1  # SOLUTION"), code("x", "1"))


def templates(assignment):
    return "\n".join(cell.template or "" for cell in assignment.cells)


@pytest.mark.parametrize(
    ("master", "template"),
    [
        ("x = 1 #SOLUTION", "x = ..."),
        ("x = 1  # SOLUTION: one is best", "x = ..."),
        ("x = f(1,\n      2)  # SOLUTION", "x = ..."),
        ("d = {\n    'a': 1,  # SOLUTION\n    'b': 2,\n}", "d = {\n    ...,\n    'b': 2,\n}"),
        ('q = """\n# BEGIN SOLUTION\nSELECT 1\n# END SOLUTION\n"""', 'q = """\n...\n"""'),
        ("%%sql\nSELECT it's # SOLUTION", "%%sql\n..."),
        ("### Begin Solution\nx = 1\n### End Solution", "..."),
        ('x = 1 # SOLUTION NO PROMPT\n""" # BEGIN PROMPT\nx = ...\n"""; # END PROMPT', "x = ..."),
        ("seed(1)  # SEED\nx = 1", "x = 1"),
        ("# Write your solution here\nx = 1", "# Write your solution here\nx = 1"),
    ],
)
def test_otter_markers(master, template):
    assert split_code(master, blank="...", strict=False)[1] == template


@pytest.mark.parametrize(
    ("total", "stated", "shares"),
    [
        ("null", [None, None], [0.5, 0.5]),
        ("null", [0, None], [0, 1]),
        ("null", [2, None], [2, 0]),
        ("5", [2, None, None], [2, 1.5, 1.5]),
        ("5", [1, 1], [1, 1]),
        ("[1, 3]", [None, None], [1, 3]),
        ("{each: 2}", [None, None], [2, 2]),
    ],
)
def test_otter_points(total, stated, shares, tmp_path):
    cases = [code("x" if p is None else configured(f"points: {p}", "x"), "1") for p in stated]
    cells = question(f"name: q1\npoints: {total}", code("x = 1  # SOLUTION"), *cases)
    assignment = load_assignment(write(tmp_path / "hw.ipynb", cells))
    assert [case.points for case in assignment.other_tool.tests["q1"]] == shares
    assert assignment.outline.auto_max == sum(shares)


def test_otter_total_on_gradescope(tmp_path):
    config = raw("# ASSIGNMENT CONFIG\ngenerate:\n  points_possible: 100")
    scaled = load_assignment(write(tmp_path / "hw.ipynb", [config, *ONE])).other_tool
    assert scaled.reported_score(1, 4) == 25
    config["source"] += "\n  score_threshold: 0.5"
    cut = load_assignment(write(tmp_path / "hw.ipynb", [config, *ONE])).other_tool
    assert [cut.reported_score(earned, 4) for earned in (1, 2)] == [0, 100]


@pytest.mark.parametrize(
    ("cells", "said"),
    [
        ([raw("# ASSIGNMENT CONFIG\nplugins: [my.Plugin]"), *ONE], "plugins.*my.Plugin"),
        ([code("# BEGIN PLUGIN my.Plugin\n# END PLUGIN"), *ONE], "plugins"),
        ([raw("# ASSIGNMENT CONFIG\ngenerate:\n  grade_from_log: true"), *ONE], "grade_from_log"),
        ([raw("# ASSIGNMENT CONFIG\nfiels: [a]"), *ONE], "Did you mean files"),
        ([raw("# ASSIGNMENT CONFIG\nfiles: [gone.csv]"), *ONE], "gone.csv"),
        ([text("```\nBEGIN QUESTION\nname: q1\n```")], "v0"),
        (ONE[:-1], "END QUESTION"),
        ([*ONE, *ONE], "two questions"),
        ([graded_test("t", 1, "### AUTOTEST x")], "AUTOTEST"),
        ([graded_test("t", 1, "x"), graded_test("t", 1, "y")], "two cells"),
        ([code("x = 1")], "neither"),
    ],
)
def test_what_cannot_be_read_is_refused_by_name(cells, said, tmp_path):
    with pytest.raises(AssignmentError, match=said):
        load_assignment(write(tmp_path / "hw.ipynb", cells))


def test_r_is_refused(tmp_path):
    with pytest.raises(AssignmentError, match="R is not supported"):
        load_assignment(write(tmp_path / "hw.ipynb", ONE, language="R"))


def test_otter_mistakes_that_would_leak_are_hidden(tmp_path):
    cells = [code("y = 'outside'  # SOLUTION"), *ONE[:2], text("# BEGIN TESTS")]
    cells += [code("# HIDDEN\ny == 'mistyped'", "False"), text("# END TESTS"), ONE[-1]]
    shown = templates(load_assignment(write(tmp_path / "hw.ipynb", cells)))
    assert "outside" not in shown and "mistyped" not in shown


@st.composite
def sloppy(draw, edge):
    words = [edge, draw(st.sampled_from(["HIDDEN", "HIDEN"])), "TEST" + "S" * draw(st.booleans())]
    case = draw(st.sampled_from([str.upper, str.lower, str.title]))
    between = draw(st.sampled_from([" ", "  ", "_", "-"]))
    return draw(st.sampled_from(["#", "### ", "    ## "])) + case(between.join(words))


@settings(derandomize=True, deadline=None, database=None)
@given(sloppy("BEGIN") | sloppy("START"), sloppy("END"))
def test_a_sloppy_marker_still_hides_its_region(begin, end):
    source = f"# Hidden tests follow\n{begin}\nsecret\n{end}\nafter"
    cut = cut_regions(source, "BEGIN HIDDEN TESTS", "END HIDDEN TESTS")
    assert cut.shown == "# Hidden tests follow\nafter"
    assert cut.whole == "# Hidden tests follow\nsecret\nafter"


@pytest.mark.parametrize("source", ["# BEGIN HIDDEN TESTS\nsecret", "secret\n# END HIDDEN TESTS"])
def test_a_marker_without_its_partner_hides_more(source):
    cut = cut_regions(source, "BEGIN HIDDEN TESTS", "END HIDDEN TESTS")
    assert (cut.shown, cut.whole, len(cut.faults)) == ("", "secret", 1)


def test_nbgrader_config_and_support_files(tmp_path):
    source = courses.nbgrader_course(tmp_path)
    write(tmp_path / "header.ipynb", [text("Write your name.")])
    with (tmp_path / "nbgrader_config.py").open("a") as config:
        config.write("c.IncludeHeaderFooter.header = 'header.ipynb'\n")
        config.write("c.CourseDirectory.ignore.append('notes*')\n")
    (source.parent / "notes.txt").write_text("for staff")
    (source.parent / "hw.py").write_text("### BEGIN SOLUTION\nx = 1\n### END SOLUTION")
    courses.edited(source, source.parent / "handed-in" / "ada.ipynb")
    (source.parent / "handed-in" / "helper.py").write_text("")
    assignment = load_assignment(source)
    assert list(assignment.located()) == ["prices.txt"]
    assert templates(assignment).startswith("Write your name.")
    assert "pass  # TODO" in templates(assignment)
    assert assignment.question("style").model_answer == "One for names."


@pytest.mark.parametrize("course", [courses.otter_course, courses.nbgrader_course])
def test_the_fingerprint_covers_tests_and_support_files(course, tmp_path):
    master = course(tmp_path)
    seen = [load_assignment(master).fingerprint()]
    (master.parent / "prices.txt").write_text("1")
    seen.append(load_assignment(master).fingerprint())
    seen.append(load_assignment(courses.edited(master, master, ("-1234", "1234"))).fingerprint())
    assert len(set(seen)) == 3


def test_a_cell_keeps_jupyters_id_and_does_not_take_colabs(tmp_path):
    both, colab = code("a = 1", id="colab-a") | {"id": "jupyter-a"}, code("b = 1", id="colab-b")
    assignment = load_assignment(write(tmp_path / "hw.ipynb", [both, colab, *ONE]))
    ids = {cell.template: cell.id for cell in assignment.cells}
    assert (ids["a = 1"], ids["b = 1"]) == ("jupyter-a", "cell-2-2")


def test_a_damaged_master_is_refused_with_the_cause(tmp_path):
    master = write(tmp_path / "hw.ipynb", ONE)
    master.write_text(master.read_text().replace("[", "[\n<<<<<<< HEAD\n", 1))
    with pytest.raises(AssignmentError, match=r"hw\.ipynb holds an unresolved merge conflict"):
        load_assignment(master)
