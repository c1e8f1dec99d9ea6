import contextlib
import sys

import nbformat
import pytest

from autograder.execution.kernel import Kernel
from autograder.execution.launcher import KernelSource
from autograder.records.limits import Limits
from tests.fairness.grading import grader, open_folder


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has a sandbox")
def test_a_library_on_pythonpath_is_readable_and_its_neighbours_are_not(monkeypatch):
    folder = open_folder()
    (folder / "course_tools").mkdir()
    (folder / "course_tools/__init__.py").write_text("")
    (folder / "course_tools/part.py").write_text("VALUE = 42")
    (folder / "answers.py").write_text("")
    source = KernelSource(isolation=grader().kernels.isolation, libraries=("course_tools",))
    monkeypatch.setenv("PYTHONPATH", str(folder))
    cell = nbformat.v4.new_code_cell(
        f"from course_tools import part\nprint(part.VALUE)\nopen({str(folder / 'answers.py')!r})"
    )
    with contextlib.closing(Kernel(source, {}, Limits())) as kernel:
        kernel.run_cell(cell, 30)
    assert cell.outputs[0].text == "42\n"
    if source.isolation != "user":  # which hides only the course
        assert cell.outputs[1].ename in ("FileNotFoundError", "PermissionError")
