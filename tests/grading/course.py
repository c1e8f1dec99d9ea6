"""A small assignment, and generated notebooks for it."""

import json

from autograder.assignment.load import load_assignment
from autograder.assignment.notebooks import solution_draft, template_draft, to_notebook
from autograder.grading.plan import make_plan
from autograder.notebook.reading import notebook_from

AUTOGRADED = """
# %% [raw]
# # BEGIN QUESTION
# name: {name}

# %% [markdown]
# Work out the {name} of the rows.

# %%
{name} = len(rows)  # SOLUTION

# %% [raw]
# # END QUESTION
"""
WRITTEN = """
# %% [raw]
# # BEGIN QUESTION
# name: {name}
# manual: true
# points: 1

# %% [markdown]
# Say {name} it works.

# %% [raw]
# # END QUESTION
"""
MASTER = "".join(
    [
        "# %%\n# LOCKED\nrows = [1, 2, 3]\nprint(rows)\n",
        AUTOGRADED.format(name="size"),
        "\n# %%\nlesson = 'goes on'\n",
        AUTOGRADED.format(name="count"),
        WRITTEN.format(name="why"),
        WRITTEN.format(name="how"),
        "\n# %%\nprint('The end')\n",
    ]
)
CHECKS = """
import pytest

@pytest.mark.question("size")
def test_size(student):
    assert student.number("size") == 3

@pytest.mark.question("count")
def test_count(student):
    assert student.number("count") == 3
"""


def write_assignment(folder, public="", hidden="", limits=""):
    """`public` adds to the checks that each question has."""
    (folder / "checks").mkdir(parents=True)
    (folder / "assignment.toml").write_text(f'title = "Rows"\n[limits]\n{limits}')
    (folder / "master.py").write_text(MASTER)
    (folder / "checks/public.py").write_text(CHECKS + public)
    if hidden:
        (folder / "checks/hidden.py").write_text(f"import pytest\n{hidden}")
    return load_assignment(folder)


def solved(assignment):
    """The written questions keep their placeholders."""
    unwritten = [question.name for question in assignment.questions if question.written]
    return json.loads(to_notebook(solution_draft(assignment, unwritten)))["cells"]


def blank(assignment):
    return json.loads(to_notebook(template_draft(assignment)))["cells"]


def plan_of(assignment, cells, helpers=None):
    return make_plan(assignment, notebook_from({"cells": cells}).cells, helpers or {})
