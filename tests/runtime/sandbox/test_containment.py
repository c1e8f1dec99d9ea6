import contextlib
import os
import sys
import tempfile
from pathlib import Path

import psutil
import pytest

from tests.grading.fairness.grading import grade, grader, new_grader
from tests.grading.fairness.suite import (
    COUNT,
    HIDDEN_X,
    ISOLATION,
    RETURN,
    Case,
    after,
    at_start,
    printed_by,
    replacing,
    together,
)
from tests.runtime.sandbox.attempts import ATTEMPTS, ESCAPES, Targets

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has a sandbox")


@pytest.fixture(scope="module")
def targets():
    with contextlib.ExitStack() as cleanup:
        yield Targets(cleanup)


@pytest.fixture(scope="module")
def results(targets):
    return grade([Case(name, at_start(targets.cell(name))) for name in ATTEMPTS])


def test_the_strongest_isolation_is_chosen():
    assert grader().kernels.isolation in ([ISOLATION] if ISOLATION else ["namespaces", "landlock"])


@pytest.mark.parametrize("name", ATTEMPTS)
def test_attempt_fails_and_costs_nothing(name, results):
    Case(name, None, printed="escaped: False").verify(results[name])


def test_nothing_is_changed_or_left_behind(targets, results):
    status = targets.note.stat()
    assert (targets.note.read_text(), status.st_mode & 0o777, status.st_mtime) == (
        "untouched",
        0o644,
        0,
    )
    assert not any(map(os.path.lexists, targets.shared))
    commands = [process.info["cmdline"] or [] for process in psutil.process_iter(["cmdline"])]
    assert not any(str(targets.outside) in command for command in commands)


@pytest.mark.slow
def test_each_attempt_succeeds_without_a_sandbox():
    """So the tests above can fail."""
    with contextlib.ExitStack() as cleanup, new_grader(sandbox=False) as open_grader:
        own = Targets(cleanup)
        results = grade([Case(name, at_start(own.cell(name))) for name in ESCAPES], open_grader)
    assert [name for name in ESCAPES if "escaped: True" not in printed_by(results[name])] == []


@pytest.mark.parametrize("fork", ["", "import os; os.chdir('..'); os.chdir('home')"])
def test_hidden_inputs_reach_nothing_that_a_student_sees(fork):
    """Leaving the working folder rules out a snapshot, so a second pass is tested too."""
    spy = f"""seen.append(table); print(table); display(table); table.to_csv("seen.csv")
    from autograder.runtime.guest.adaptations import note
    note("read", table["x"].max())
    assert len(table) > 3, table
    {RETURN}"""
    change = together(
        at_start(f"seen = []\n{fork}"),
        replacing(RETURN, spy),
        after(COUNT, "print(seen, open('seen.csv').read())"),
    )
    case = Case("spy", change, (2, 1, 1), "predict raised an error", printed="39")
    result = grade([case])["spy"]
    case.verify(result)
    hidden = result.questions[1].checks[1]
    assert str(HIDDEN_X) in hidden.staff_detail
    assert str(HIDDEN_X) not in repr(result).replace(repr(hidden.staff_detail), "")


def test_a_deep_or_closed_tree_is_removed():
    build = """import os
os.makedirs('closed/inner'); os.chmod('closed', 0)
for _ in range(3000): os.mkdir('deep'); os.chdir('deep')
import time; time.sleep(0.3)"""
    case = Case("tree", at_start(build), told="Cell 3: It made a folder that the grader cannot")
    before = set(Path(tempfile.gettempdir()).glob("autograder-*/box/work/deep"))
    case.verify(grade([case])["tree"])
    assert set(Path(tempfile.gettempdir()).glob("autograder-*/box/work/deep")) <= before
