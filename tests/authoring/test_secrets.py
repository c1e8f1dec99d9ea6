"""What the build says about secrets is true of every byte that students receive."""

import bz2
import errno
import gzip
import io
import json
import lzma
import shutil
import tarfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import autograder
from autograder.assignment.expected import start_recording
from autograder.assignment.load import load_assignment
from autograder.authoring import new
from autograder.authoring.archives import unpacked, zipped
from autograder.authoring.leaks import (
    files_in,
    leak_findings,
    require_no_leak,
    require_no_stray_marker,
)
from autograder.authoring.student_bundle import student_files
from autograder.errors import AssignmentError, AutograderError
from tests.grading.other_tools import courses
from tests.grading.other_tools.courses import answer, code, graded_test, question, raw, text, write

MARKED = "def line(x):\n    ### BEGIN SOLUTION\n    return 3 * x + 1\n    ### END SOLUTION\n"
SOLVED = 'clean_trips = trips.dropna(subset=["minutes"])\n'


def tarred(name, content):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        member = tarfile.TarInfo(name)
        member.size = len(content)
        archive.addfile(member, io.BytesIO(content))
    return packed.getvalue()


def as_notebook(content):
    cell = code(content.decode().splitlines(keepends=True))
    return json.dumps({"cells": [cell], "nbformat": 4}).encode()


PACKINGS = {
    "plain.py": lambda content: content,
    "windows.txt": lambda content: content.decode().replace("\n", "\r\n").encode("utf-16"),
    "notes.ipynb": as_notebook,
    "a.gz": gzip.compress,
    "a.bz2": bz2.compress,
    "a.xz": lzma.compress,
    "a.tgz": lambda content: tarred("inner", content),
    "a.bin": lambda content: zipped({"lib.whl": zipped({"inner.gz": gzip.compress(content)})}),
}


@pytest.mark.parametrize("name", PACKINGS)
@pytest.mark.parametrize(
    ("secret", "said"),
    [
        (MARKED, "has a solution marker"),
        ("rate = 0.3  # SOLUTION\n", "has a solution marker"),
        (SOLVED, "the solution also stands in"),
        ("checks/hidden.py", "test_clean_values also stands in"),
        ("source/trips.csv", "250 of the rows of holdout/trips.csv"),
    ],
)
def test_a_secret_is_found_however_it_is_packed(built_scaffold, name, secret, said):
    folder = built_scaffold[0]
    content = (folder / secret).read_bytes() if "\n" not in secret else secret.encode()
    with pytest.raises(AssignmentError, match=said) as refusal:
        require_no_leak(load_assignment(folder), {f"data/{name}": PACKINGS[name](content)})
    assert f"data/{name}" in str(refusal.value)


def test_a_solution_is_found_in_an_exported_page(built_scaffold):
    page = "<pre><b>clean_trips</b> = trips.<i>dropna</i>(subset=[&quot;minutes&quot;])</pre>"
    with pytest.raises(AssignmentError, match=r"also stands in data/notes\.html"):
        require_no_leak(load_assignment(built_scaffold[0]), {"data/notes.html": page.encode()})


def test_holdout_rows_are_found_as_a_spreadsheet_saves_them(built_scaffold):
    rows = (built_scaffold[0] / "holdout/trips.csv").read_text().splitlines()[:4]
    saved = "\r\n".join(";".join(f'"{cell}"' for cell in row.split(",")) for row in rows)
    with pytest.raises(AssignmentError, match="3 of the rows"):
        require_no_leak(load_assignment(built_scaffold[0]), {"data/some.csv": saved.encode()})


def test_an_archive_that_cannot_be_opened_is_refused(built_scaffold):
    with pytest.raises(AssignmentError, match=r"data/a\.zip cannot be unpacked"):
        require_no_leak(load_assignment(built_scaffold[0]), {"data/a.zip": b"PK\x03\x04cut"})


def test_data_may_talk_of_solutions_and_answers(built_scaffold):
    corpus = "Solution: 4\nANSWER: 5\n## Solution\nStir it.\nBegin solution\nx\nWrite `# SOLUTION`"
    assignment = load_assignment(built_scaffold[0])
    assert require_no_leak(assignment, {"data/corpus.txt": corpus.encode()}) is None


def test_the_wheel_in_the_bundle_has_no_master_or_hidden_check(built_scaffold):
    everything = dict(unpacked("student.zip", built_scaffold[1].student_zip.read_bytes()))
    assert any(name.endswith("autograder/local/live.py") for name in everything)
    for secret in (b"trips.dropna", b"noise included", b"test_error_on_unseen", b"too optimistic"):
        assert [name for name, content in everything.items() if secret in content] == []


def test_new_says_why_it_cannot_work_from_a_students_wheel(monkeypatch, tmp_path):
    monkeypatch.setattr(new, "SCAFFOLD", tmp_path / "left out")
    with pytest.raises(AutograderError, match=r"came from a student\.zip"):
        autograder.new(tmp_path / "trips")


def native(folder, *cells):
    (folder / "checks").mkdir(parents=True)
    (folder / "checks/public.py").write_text("")
    (folder / "assignment.toml").write_text("title = 't'")
    asked = [raw("# BEGIN QUESTION\nname: a"), *cells, code("b = 2  # SOLUTION")]
    write(folder / "master.ipynb", [*asked, raw("# END QUESTION")])
    return folder


def otter(folder, *cells):
    asked = question("name: q1", code("x = 1  # SOLUTION"), code("x", "1"))
    return write(folder / "hw.ipynb", [*asked[:2], *cells, *asked[2:]])


def nbgrader(folder, *cells):
    return write(folder / "hw.ipynb", [*cells, answer("a", "x = 1"), graded_test("t", 1, "x")])


def shown_to_students(source):
    """Nothing, if the build refuses it and says where."""
    try:
        assignment = load_assignment(source)
        require_no_stray_marker(assignment)
    except AssignmentError as refusal:
        assert ", cell " in str(refusal)
        return ""
    return "\n".join(cell.template or "" for cell in assignment.cells)


NEAR_MISSES = [
    [code("# BEGIN ANSWER\nrate = 31415\n# END ANSWER")],
    [code("### start answer\nrate = 31415\n### end answer")],
    [code("# --- Solution starts here ---\nrate = 31415")],
    [code("#BEGINSOLUTION\nrate = 31415\n#ENDSOLUTION")],
    [code("# BEGIN SOLN\nrate = 31415\n# END SOLN")],
    [code("# BEGIN HIDDEN\nassert rate == 31415\n# END HIDDEN")],
    [code("rate = 31415  # ANSWER")],
    [code("rate = 31415  # Solution")],
    [code("rate = 31415  # SOLUTON")],
    [code("# ANSWER\nrate = 31415")],
    [code("# SOLUTION\nrate = 31415")],
    [code("# SOLUTION START\nrate = 31415\n# SOLUTION END")],
    [code("# <<< SOLUTION >>>\nrate = 31415")],
    [code('"""BEGIN SOLUTION"""\nrate = 31415\n"""END SOLUTION"""')],
    [code("rate = 31415  # SOLUTION: it's the best")],
    [code("# BEGIN ANSWER\nrate = 31415  # your answer may differ\n# END ANSWER")],
    [text("<!-- BEGIN SOLUTION --> 31415 <!-- END SOLUTION -->")],
    [text("Why? **SOLUTION:** Your model is off by 31415.")],
    [text("```python\nrate = 31415  # SOLUTION\n```")],
    [text("## Begin solution\n31415\n## End solution")],
    [text("BEGIN SOLUTION\n31415\nEND SOLUTION")],
    [text("Why?\n<!-- BEGIN SOLUTION -->\n31415\n<!-- END SOLUTION -->")],
    [text("=== BEGIN SOLUTION ===\n31415\n=== END SOLUTION ===")],
    [text("**SOLUTION:** 31415")],
    [text("Why?\n\n**SOLUTION:**\n\nIt is 31415.")],
    [text("<strong>SOLUTION</strong>: 31415")],
    [text("**SOLUTION:**"), text("It is 31415.")],
    [text("**Begin answer**"), text("It is 31415."), text("**End answer**")],
    [raw("BEGIN ANSWER"), text("It is 31415."), raw("END ANSWER")],
    [raw("# BEGIN ANSWER"), code("rate = 31415"), raw("# END ANSWER")],
]


@pytest.mark.parametrize("reader", [native, otter, nbgrader])
@pytest.mark.parametrize("cells", NEAR_MISSES, ids=lambda cells: cells[0]["source"][:24])
def test_a_near_miss_hands_out_no_answer(reader, cells, tmp_path):
    assert "31415" not in shown_to_students(reader(tmp_path, *cells))


@pytest.mark.parametrize("reader", [native, otter, nbgrader])
def test_a_labelled_answer_inside_a_question_is_refused(reader, tmp_path):
    assert shown_to_students(reader(tmp_path, text("Why?\n\n**Answer:** 31415"))) == ""


ORDINARY = [
    text("## Solution of the normal equations\nWe solve them by hand."),
    text("Why?\n\nSolution:"),
    text("**Solution:** *write yours below*"),
    text("**SOLUTION:** _Type your answer here._"),
    text("**Answer:**\n\n..."),
    text("### Example\nWhat is 1 + 1?\n\n**Solution:** 2"),
    text("Begin your answer with a definition.\nKeep it short."),
    text("Problem: the model overfits.\nSolution: add dropout."),
    text("Start the solution of this system by elimination.\nThen substitute."),
    text("## Hidden tests\nSome checks run only when we grade."),
    text("## Resolution\nThe images are small."),
    text("Answer the following:\n1. Why?"),
    text("**Answer** the following questions."),
    text("**Answer:** (two or three sentences)"),
    text("ANSWER THE QUESTION\nWhy?"),
    code("# Answer question 2\nrate = 0"),
    code("# Start from the solution of part 1\nrate = 0.1"),
    code("label = row[3]  # answer"),
    code("hidden = 64  # hidden units\nstart = 0\nBEGIN_ANSWER = 3\nend = 1"),
]


@pytest.mark.parametrize("reader", [native, otter, nbgrader])
@pytest.mark.parametrize("cell", ORDINARY, ids=lambda cell: cell["source"][:24])
def test_ordinary_prose_and_prompts_reach_students(reader, cell, tmp_path):
    assert cell["source"] in shown_to_students(reader(tmp_path, cell))


def test_markers_around_a_blank_are_for_students(tmp_path):
    cell = code("# BEGIN ANSWER\nrate = 31415  # SOLUTION\n# END ANSWER")
    assert "# BEGIN ANSWER\nrate = ?\n" in shown_to_students(native(tmp_path, cell))


@settings(derandomize=True, deadline=None, database=None, max_examples=60)
@given(
    st.sampled_from([native, otter, nbgrader]),
    st.sampled_from(["# {}", "### {} ###", "<!-- {} -->", "**{}**", "== {} ==", "[{}]", "{}:"]),
    st.sampled_from(["begin solution", "start of answer", "solution begin", "begin soluton"]),
    st.sampled_from([str.upper, str.lower, str.title]),
    st.sampled_from(" _-"),
)
def test_any_spelling_of_a_marker_in_text(tmp_path_factory, reader, form, words, case, between):
    cell = text(f"Why?\n{form.format(case(words).replace(' ', between))}\nIt is 31415.")
    assert "31415" not in shown_to_students(reader(tmp_path_factory.mktemp("course"), cell))


@pytest.mark.parametrize(
    "test",
    [
        "# HIDEN\nx + 31415",
        "# HIDDEN_TEST\nx + 31415",
        "x = 1\n# HIDDEN\nx + 31415",
        courses.configured("Hidden: true", "x + 31415"),
    ],
)
def test_a_near_miss_hides_an_otter_test(test, tmp_path):
    cells = question("name: q1", code("x = 1  # SOLUTION"), code(test, "31416"))
    (case,) = load_assignment(write(tmp_path / "hw.ipynb", cells)).other_tool.tests["q1"]
    assert case.hidden


def test_a_near_miss_stops_the_build(scaffold_copy, tmp_path):
    master = scaffold_copy / "master.py"
    master.write_text(
        master.read_text()
        .replace("    # BEGIN SOLUTION", "    # BEGIN ANSWER")
        .replace("    # END SOLUTION", "    # END ANSWER")
    )
    with pytest.raises(AssignmentError, match='cell 9, question model: "# BEGIN ANSWER" looks'):
        autograder.build(scaffold_copy, tmp_path / "dist")


def with_module(tool, folder, module, *, is_students):
    """A course whose one test needs model.py."""
    if tool == "nbgrader":
        config = "c.Autograde.exclude_overwriting = {'ps1': ['model.py']}" if is_students else ""
        cells = [answer("a", "import model"), graded_test("t", 1, "assert model.line(2) == 7")]
        master = write(folder / "source/ps1/hw.ipynb", cells)
        (folder / "nbgrader_config.py").write_text(config)
    else:
        config = "files: [model.py]" + ("\nstudent_files: [model.py]" if is_students else "")
        cells = question("name: q1", code("import model  # SOLUTION"), code("model.line(2)", "7"))
        master = write(folder / "hw.ipynb", [raw(f"# ASSIGNMENT CONFIG\n{config}"), *cells])
    (master.parent / "model.py").write_text(module)
    return master


@pytest.mark.parametrize(("tool", "step"), [("nbgrader", "exclude_over"), ("Otter", "student_f")])
def test_a_support_file_with_markers_is_refused_with_the_next_step(tool, step, tmp_path):
    master = with_module(tool, tmp_path, MARKED, is_students=False)
    with pytest.raises(AssignmentError, match=rf"model\.py, which students receive.*{step}"):
        autograder.build(master, tmp_path / "dist")
    assert not (tmp_path / "dist").exists()


def test_an_unmarked_copy_of_a_solution_beside_the_notebook_is_refused(tmp_path):
    (tmp_path / "source/ps1").mkdir(parents=True)
    solved = "total = sum(price * count for price, count in [(3, 1), (4, 2)])"
    (tmp_path / "source/ps1/key.py").write_text(solved)
    cells = [answer("a", solved), graded_test("t", 1, "assert total == 11")]
    with pytest.raises(AssignmentError, match=r"the solution also stands in key\.py"):
        autograder.build(write(tmp_path / "source/ps1/hw.ipynb", cells), tmp_path / "dist")


def test_otters_edition_holds_no_secret(scaffold_copy, tmp_path):
    built = autograder.build(scaffold_copy, tmp_path / "dist", otter=True)
    everything = dict(unpacked("student.zip", (built.folder / "otter/student.zip").read_bytes()))
    assert "student.zip/trips/tests/model.py" in everything
    for secret in (b"trips.dropna", b"noise included", b"test_error_on_unseen"):
        assert [name for name, content in everything.items() if secret in content] == []


def test_a_data_file_with_markers_stops_the_build(scaffold_copy, tmp_path):
    (scaffold_copy / "data/model.py").write_text(MARKED)
    with pytest.raises(AssignmentError, match=r"data/model\.py, which students receive"):
        autograder.build(scaffold_copy, tmp_path / "dist")


@pytest.mark.parametrize(("tool", "blank"), [("nbgrader", "NotImplementedError"), ("Otter", "...")])
def test_a_file_that_students_complete_is_blanked_and_handed_in(tool, blank, tmp_path):
    built = autograder.build(with_module(tool, tmp_path, MARKED, is_students=True), tmp_path / "d")
    shutil.unpack_archive(built.student_zip, tmp_path / "home")
    starter = tmp_path / "home/hw/model.py"
    assert blank in starter.read_text()
    assert "3 * x" not in starter.read_text()

    starter.write_text("def line(x):\n    return 7\n")
    notebook = shutil.copy(built.samples / "solution.ipynb", tmp_path / "home/hw/hw.ipynb")
    checked = autograder.check_notebook(notebook)
    assert [question.score for question in checked.questions] == [1]
    assert "model.py" in autograder.submit(notebook).files


@pytest.mark.parametrize(
    ("module", "is_given"),
    [("def line(x): return 3 * x + 1", False), ("def line(x):\n    pass  # TODO", True)],
)
def test_an_unmarked_file_that_students_complete_goes_out_only_unsolved(module, is_given, tmp_path):
    said, master = [], with_module("nbgrader", tmp_path, module, is_students=True)
    built = autograder.build(master, tmp_path / "dist", report=said.append)
    assert ("model.py" in files_in(built.student_zip.read_bytes())) == is_given
    assert any("they do not receive it" in line for line in said) != is_given


def test_a_secret_left_among_the_templates_stops_the_build(built_scaffold, tmp_path):
    folder = shutil.copytree(built_scaffold[0], tmp_path / "assignments/trips")
    (tmp_path / "student_templates/trips").mkdir(parents=True)
    (tmp_path / "student_templates/trips/old.py").write_text(SOLVED)
    with pytest.raises(AssignmentError, match=r"student_templates/trips/old\.py"):
        autograder.build(folder, tmp_path / "dist")


def contents(folder):
    files = [path for path in folder.rglob("*") if "__pycache__" not in path.parts]
    return {path: path.read_bytes() for path in files if path.is_file()}


@pytest.mark.parametrize("failing", ["write_bytes", "replace"])
def test_a_build_that_cannot_write_changes_nothing(built_scaffold, tmp_path, monkeypatch, failing):
    folder = shutil.copytree(built_scaffold[0], tmp_path / "assignments/trips")
    shutil.copytree(built_scaffold[1].folder, tmp_path / "dist/trips")
    master = folder / "master.py"
    master.write_text(master.read_text().replace("Some trips", "A few trips"))
    before, works = contents(tmp_path), getattr(Path, failing)
    old_zip = built_scaffold[1].student_zip.read_bytes()

    def fail_on_the_students_zip(path, argument):
        content = argument if failing == "write_bytes" else path.read_bytes()
        if b"trips/README.md" in content and content != old_zip:
            path.write_text("cut short")
            raise OSError(errno.ENOSPC, "No space left on device")
        return works(path, argument)

    monkeypatch.setattr(Path, failing, fail_on_the_students_zip)
    with pytest.raises(AutograderError, match=r"trips.student\.zip: No space left"):
        autograder.build(folder, tmp_path / "dist")
    assert contents(tmp_path) == before


def test_a_solution_that_another_tools_notebook_repeats_is_reported_by_its_place(tmp_path):
    line = "total = sum(range(100))"
    cells = [text(f"Try {line}"), answer("total", line), graded_test("t", 1, "assert total")]
    master = write(tmp_path / "hw.ipynb", cells)
    assignment = load_assignment(master)
    received = student_files(assignment, start_recording(assignment))
    _, heading, *places = leak_findings(assignment, received)
    assert "repeat text that students receive" in heading
    assert places == [f"  {master}, cell 2"]
