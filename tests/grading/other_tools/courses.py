"""Two small generated courses that use most of what each format offers."""

import json

from autograder.assignment.load import load_assignment
from autograder.grading.grader import Grader
from autograder.records.submission import Submission


def cell(kind, source, output=None, **metadata):
    made = {"cell_type": kind, "source": source, "metadata": metadata}
    if kind == "code":
        shown = {"output_type": "execute_result", "execution_count": 1, "metadata": {}}
        outputs = [] if output is None else [shown | {"data": {"text/plain": output}}]
        made |= {"execution_count": None, "outputs": outputs}
    return made


def code(source, output=None, **metadata):
    return cell("code", source, output, **metadata)


def text(source, **metadata):
    return cell("markdown", source, **metadata)


def raw(source):
    return cell("raw", source)


def write(path, cells, language="python"):
    kernel = {"name": "python3", "display_name": "Python 3", "language": language}
    notebook = {"cells": cells, "metadata": {"kernelspec": kernel}, "nbformat": 4}
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(notebook | {"nbformat_minor": 4}), encoding="utf-8")
    return path


def edited(notebook, target, *changes):
    """A copy in which each (old, new) is applied to the first cell that holds `old`."""
    saved = json.loads(notebook.read_text(encoding="utf-8"))
    for old, new in changes:
        found = next(each for each in saved["cells"] if old in "".join(each["source"]))
        if new is None:
            saved["cells"].remove(found)
        else:
            found["source"] = "".join(found["source"]).replace(old, new)
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_text(json.dumps(saved), encoding="utf-8")
    return target


def grader_for(master):
    return Grader(load_assignment(master), jobs=1)


def grade(grader, notebook):
    (result,) = grader.grade([Submission(student_id=notebook.stem, notebook=str(notebook))])
    assert not result.problem
    return result


def scores(result):
    return {q.name: None if q.score is None else round(q.score, 5) for q in result.questions}


def block(name, *cells):
    return [raw(f"# BEGIN {name}"), *cells, raw(f"# END {name}")]


def question(settings, solution, *tests):
    return [
        raw(f"# BEGIN QUESTION\n{settings}"),
        text(f"Answer the question with {settings.splitlines()[0]}."),
        *block("SOLUTION", solution),
        *(block("TESTS", *tests) if tests else []),
        raw("# END QUESTION"),
    ]


def configured(settings, test):
    return f'""" # BEGIN TEST CONFIG\n{settings}\n""" # END TEST CONFIG\n{test}'


def otter_course(folder):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "course.yml").write_text("generate:\n  seed: 7\nexport_cell:\n  pdf: false\n")
    (folder / "prices.txt").write_text("3 4 5")
    (folder / "labels.txt").write_text("twelve")
    settings = "config_file: course.yml\nfiles: [prices.txt]\nautograder_files: [labels.txt]"
    return write(
        folder / "hw.ipynb",
        [
            raw(f"# ASSIGNMENT CONFIG\n{settings}"),
            code("## Ignore ##\nraise SystemExit"),
            code("import random"),
            *question(
                "name: square\npoints: 4",
                code("def square(x):\n    return x * x  # SOLUTION"),
                code(configured("points: 1\nfailure_message: Try 3.", "square(3)"), "9"),
                code("square(2)", "4"),
                code("# HIDDEN\nsquare(-1234)", "1522756"),
            ),
            *question(
                "name: total\npoints: 2\nall_or_nothing: true",
                code("total = sum(map(int, open('prices.txt').read().split()))  # SOLUTION"),
                code("total > 0", "True"),
                code("# HIDDEN\n(total, open('labels.txt').read())", "(12, 'twelve')"),
            ),
            code("total = 'rebound after its question'"),
            *question(
                "name: draw",
                code("draw = random.random()  # SOLUTION"),
                code("# HIDDEN\nround(draw, 6)", "0.323833"),
            ),
            *question(
                "name: stack\npoints: [1, 2]",
                code("# BEGIN SOLUTION\nstack = [1]\n# END SOLUTION"),
                code("stack.append(2)\nlen(stack)", "2"),
                code("# HIDDEN\nstack", "[1, 2]"),
            ),
            *question("name: why\nmanual: true\npoints: 3", text("Because squares grow.")),
        ],
    )


def otter_exception_course(folder):
    return write(
        folder / "hw.ipynb",
        [
            text("```otter\n# ASSIGNMENT CONFIG\ntests:\n  ok_format: false\n  files: true\n"
                 "seed:\n  variable: rng_seed\n  autograder_value: 42\n  student_value: 1\n```"),
            code("rng_seed = 42"),
            *question(
                "name: double\npoints:\n  each: 2",
                code("def double(x):\n    # BEGIN SOLUTION\n    return x + x\n    # END SOLUTION"),
                code("def test_one(double):\n    assert double(2) == 4\n\ntest_one(double)"),
                code("# HIDDEN\ndef test_two(env):\n    assert env['double'](5) == 10"),
            ),
            *question(
                "name: seeded\ncheck_cell: false",
                code("seeded = rng_seed + 1  # SOLUTION"),
                code("def test_seeded(seeded):\n    assert seeded == 43"),
            ),
            code("seeded = None"),
        ],
    )  # fmt: skip


def graded(kind, source, grade_id, points=None, **flags):
    flags = dict.fromkeys(["grade", "solution", "locked", "task"], False) | flags
    flags |= {"grade_id": grade_id, "schema_version": 3}
    return cell(kind, source, nbgrader=flags | ({} if points is None else {"points": points}))


def answer(name, source):
    return graded("code", source, name, solution=True)


def graded_test(name, points, source):
    return graded("code", source, name, points, grade=True, locked=True)


def region(name, body):
    return f"### BEGIN {name}\n{body}\n### END {name}"


def nbgrader_course(folder, *more):
    source = folder / "source" / "ps1"
    source.mkdir(parents=True)
    (source / "prices.txt").write_text("3 4 5")
    (folder / "nbgrader_config.py").write_text(
        "c = get_config()\nc.ClearSolutions.code_stub = {'python': 'pass  # TODO'}\n"
    )
    square = "def square(x):\n    ### BEGIN SOLUTION\n    return x * x\n    ### END SOLUTION"
    hidden = region("HIDDEN TESTS", "assert square(-1234) == 1522756")
    scheme = "Tidy up.\n=== BEGIN MARK SCHEME ===\nOne for names.\n=== END MARK SCHEME ==="
    return write(
        source / "hw.ipynb",
        [
            graded("code", "limit = 10", "given", locked=True),
            answer("square_answer", square),
            graded_test("square", 2, f"assert square(2) == 4\n{hidden}"),
            answer("total_answer", "total = sum(map(int, open('prices.txt').read().split()))"),
            graded_test("total", 1, "assert limit < total < 13"),
            answer("evens_answer", region("SOLUTION", "evens = [0, 2, 4, 6]")),
            graded_test("evens", 4, "found = set(evens) & {0, 2, 4, 6}\nlen(found)"),
            graded_test("first", 1, region("HIDDEN TESTS", "evens[0] == 0 or 1 / 0")),
            *more,
            graded("markdown", "Because squares grow.", "why", 3, grade=True, solution=True),
            graded("markdown", scheme, "style", 2, task=True, locked=True),
        ],
    )


# The second test needs a name that only the first one's hidden region defines.
CHAINED = [
    graded_test("helper", 1, region("HIDDEN TESTS", "def near(a, b):\n    return abs(a - b) < 1")),
    graded_test("helped", 2, region("HIDDEN TESTS", "assert near(square(3), 9)")),
]

SQUARE = "return x * x"
OTTER_MISTAKES = [(SQUARE, "return x + x"), ("total = sum", "total = max")]
NBGRADER_MISTAKES = [(SQUARE, "return x + x"), ("[0, 2, 4, 6]", "[1, 2, 4]")]
