"""An assignment that imports nothing heavy, so that each run of it is quick."""

import functools
import json
import tempfile
import zipfile
from pathlib import Path

import autograder

MASTER = """\
# %% [raw]
# # BEGIN QUESTION
# name: double

# %%
def double(x):
    return x + x + 0 * x  # SOLUTION

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: guess

# %%
guess = double(25) - 8  # SOLUTION

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: why
# manual: true
# points: 5

# %% [markdown]
# Why?

# %% [raw]
# # END QUESTION
"""
PUBLIC = '''\
import pytest

from autograder import expect


@pytest.mark.question("double", points=1)
def test_double(student):
    """Two becomes four."""
    assert student.call("double", 2) == 4


@pytest.mark.question("guess", points=1)
def test_number(student):
    """The guess is a number."""
    student.number("guess")


@pytest.mark.question("guess", points=1, requires="test_number")
def test_range(student):
    """The guess is in range."""
    expect.between(student["guess"], 0, 100, "guess", hint="Think of <b>tens</b>.")
'''
HIDDEN = '''\
import pytest

from autograder import expect


@pytest.mark.question("double", points=2)
def test_unseen(student, holdout):
    """An unseen number is doubled."""
    assert student.call("double", int(holdout("secret.csv")["x"][0])) == 15_554


@pytest.mark.question("guess", points=4)
def test_distance(student):
    """The guess is near."""
    expect.metric(abs(student.number("guess") - 42), full=0, zero=8, name="distance")
'''
FILES = {
    "assignment.toml": 'title = "Small"\n[limits]\ncell_seconds = 20\n',
    "master.py": MASTER,
    "checks/public.py": PUBLIC,
    "checks/hidden.py": HIDDEN,
    "data/given.csv": "x\n1\n",
    "holdout/secret.csv": "x\n7777\n",
}
_scratch = tempfile.TemporaryDirectory()


@functools.cache
def built():
    folder = Path(_scratch.name, "small")
    for name, text in FILES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return autograder.build(folder, Path(_scratch.name, "dist"))


def unpack(bundle, folder):
    with zipfile.ZipFile(built().folder / bundle) as archive:
        archive.extractall(folder)
    return folder


def sample_cells(name="solution"):
    cells = json.loads((built().samples / f"{name}.ipynb").read_bytes())["cells"]
    unrun = {"outputs": [], "execution_count": None}
    return [cell | unrun if cell["cell_type"] == "code" else cell for cell in cells]
