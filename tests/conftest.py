import functools
import os
import shutil

import pytest

import autograder
from autograder.assignment.load import load_assignment
from autograder.errors import AutograderError
from autograder.grading.grader import Grader
from autograder.runtime.host.machine import find_isolation
from autograder.runtime.spawning import KernelSource


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return fail_on_skip((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return fail_on_skip((yield))


def fail_on_skip(report):
    """A machine that is meant to run every test sets FAIL_ON_SKIP, so that none goes missing."""
    if os.environ.get("FAIL_ON_SKIP") and report.skipped and not hasattr(report, "wasxfail"):
        _, _, reason = report.longrepr
        report.outcome, report.longrepr = "failed", f"FAIL_ON_SKIP is set. {reason}"
    return report


@functools.cache
def has_sandbox():
    isolation, _ = find_isolation(KernelSource(isolation="none"))
    return isolation != "none"


def skip_without_sandbox():
    if not has_sandbox():
        pytest.skip("this machine offers no sandbox, and `autograder doctor` says why")


def pytest_runtest_setup(item):
    if item.get_closest_marker("sandbox"):
        skip_without_sandbox()


@pytest.fixture(scope="session", autouse=True)
def graders_skip_without_sandbox():
    """So only a test that grades in another process needs the `sandbox` marker."""
    enter = Grader.__enter__

    def enter_or_skip(grader):
        try:
            return enter(grader)
        except AutograderError:
            if grader._sandbox:
                skip_without_sandbox()
            raise

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Grader, "__enter__", enter_or_skip)
        yield


@pytest.fixture(scope="session")
def built_scaffold(tmp_path_factory):
    """The assignment that `new` makes, and its build. Shared, so never changed."""
    course = tmp_path_factory.mktemp("course")
    folder = autograder.new(course / "trips")
    return folder, autograder.build(folder, course / "dist")


@pytest.fixture
def scaffold_copy(built_scaffold, tmp_path):
    return shutil.copytree(built_scaffold[0], tmp_path / "trips")


@pytest.fixture(scope="session")
def scaffold_grader(built_scaffold):
    with Grader(load_assignment(built_scaffold[0])) as grader:
        yield grader
