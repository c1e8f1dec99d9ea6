import contextlib
import sys

import pytest

from autograder.records.limits import Limits
from autograder.runtime.host.kernel import Kernel
from autograder.runtime.host.machine import why_unavailable
from autograder.runtime.spawning import KernelSource
from tests.grading.fairness.grading import grader, open_folder
from tests.grading.fairness.suite import ISOLATION


def outputs_of(cell, source):
    outputs = []
    with contextlib.closing(Kernel(source, {}, Limits())) as kernel:
        kernel.run_cell(cell, outputs, 60)
    return outputs


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has a sandbox")
def test_a_library_on_pythonpath_is_readable_and_its_neighbours_are_not(monkeypatch):
    folder = open_folder()
    (folder / "course_tools").mkdir()
    (folder / "course_tools/__init__.py").write_text("")
    (folder / "course_tools/part.py").write_text("VALUE = 42")
    (folder / "answers.py").write_text("")
    source = KernelSource(isolation=grader().kernels.isolation, libraries=("course_tools",))
    monkeypatch.setenv("PYTHONPATH", str(folder))
    cell = f"from course_tools import part\nprint(part.VALUE)\nopen({str(folder / 'answers.py')!r})"
    outputs = outputs_of(cell, source)
    assert outputs[0].text == "42\n"
    if source.isolation != "user":  # which hides only the course
        assert outputs[1].ename in ("FileNotFoundError", "PermissionError")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has a sandbox")
def test_a_course_inside_a_folder_of_libraries_stays_hidden(monkeypatch):
    folder = open_folder()
    for name in ("tool-1.dist-info", "assignments/line", "solutions"):
        (folder / name).mkdir(parents=True)
    names = ["tool.py", "assignments/line/master.py", "solutions/line.ipynb"]
    for name in names:
        (folder / name).write_text("")
    (folder / "shortcut").symlink_to("solutions")
    protected = (str(folder / "assignments/line"),)
    source = KernelSource(isolation=grader().kernels.isolation, protected=protected)
    monkeypatch.setenv("PYTHONPATH", str(folder))
    paths = " ".join(str(folder / name) for name in [*names, "shortcut/line.ipynb"])
    cell = f"!for p in {paths}; do cat $$p 2>&- && basename $$p; done"
    outputs = outputs_of(cell, source)
    assert outputs[0].text == "tool.py\n"


def test_joblib_can_be_imported_late_without_shared_memory():
    cell = "import joblib; print('imported')"
    source = KernelSource(isolation="user" if ISOLATION == "user" else "landlock")
    if cause := why_unavailable(source):
        pytest.skip(cause)
    outputs = outputs_of(cell, source)
    assert [output.get("text") for output in outputs] == ["imported\n"]
