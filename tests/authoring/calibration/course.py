"""A tiny assignment whose error is known: `offset`, plus noise that depends on the seed."""

MASTER = """
# %%
import numpy as np

# %% [raw]
# # BEGIN QUESTION
# name: guess

# %%
offset = np.random.normal(2, 0.05)  # SOLUTION
unit = "metres"  # SOLUTION


def predict(rows):
    return rows["x"] + offset

# %% [raw]
# # END QUESTION
"""
HIDDEN = """
import pytest
from autograder import expect, metrics

@pytest.mark.question("guess")
def test_unit(student):
    expect.equal(student["unit"], "metres", "unit")

@pytest.mark.question("guess")
def test_error(student, holdout):
    rows = holdout("rows.csv")
    error = metrics.mae(rows["x"], student.predict("predict", rows))
    expect.metric(error, full={full}, zero={zero})
"""
LOSES = "[loses]\nguess = {}\n"


def answer(old, new, *, wrong=False):
    return f"[[edit]]\nold = '{old}'\nnew = '{new}'\n" + LOSES * wrong


def make_course(folder, full=4, zero=6, **answers):
    """The best constant has an error of 10."""
    files = {
        "assignment.toml": 'title = "Guess"',
        "master.py": MASTER.lstrip(),
        "checks/hidden.py": HIDDEN.format(full=full, zero=zero),
        "holdout/rows.csv": "x\n0\n20\n",
        **{f"answers/{name}.toml": text for name, text in answers.items()},
    }
    for name, text in files.items():
        (folder / "guess" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "guess" / name).write_text(text, encoding="utf-8")
    return folder / "guess"
