"""What kernels that run at once share, and what they leave. The matrix runs it under `user`."""

import os
import sys
from pathlib import Path

import pytest

from autograder.runtime.spawning import KernelSource
from tests.grading.fairness.grading import grader, open_folder
from tests.runtime.kernels import printed, started

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has a sandbox")
SHARED = ["/tmp", "/var/tmp", "/dev/shm"]


def confined(*protected, alone=False):
    isolation, protected = grader().kernels.isolation, tuple(map(str, protected))
    return started(KernelSource(isolation=isolation, protected=protected, alone=alone))


def rights(paths):
    return [(status.st_mode, status.st_gid) for status in map(os.stat, paths)]


def test_two_kernels_share_no_temporary_folder():
    paths = [f"{folder}/{open_folder().name}-model" for folder in SHARED]
    write = f"""import os
for path in {paths}:
    with open(path, 'w') as file:
        file.write(name)
        os.fchmod(file.fileno(), 0o666)"""
    read = f"print([open(path).read() for path in {paths}])"
    with confined() as first, confined() as second:
        printed(first, f"name = 'first'\n{write}")
        assert printed(second, f"import os; print(any(map(os.path.exists, {paths})))") == "False\n"
        printed(second, f"name = 'second'\n{write}")
        assert printed(first, read) == f"{['first'] * 3}\n"
    assert not any(map(os.path.exists, paths))


def test_a_submission_that_is_alone_has_tmp_for_its_commands_and_leaves_nothing():
    if grader().kernels.isolation == "landlock":
        pytest.xfail("Landlock opens only the kernel's own folder")
    folder = f"/tmp/{open_folder().name}-mine"
    with confined(alone=True) as kernel:
        assert printed(kernel, f"!mkdir {folder} && touch {folder}/a && ls {folder}") == "a\n"
    assert not Path(folder).exists()


def test_a_secret_is_closed_until_the_last_kernel_ends_and_then_has_its_mode_again():
    secret = open_folder()
    (secret / "answers.txt").write_text("42")
    watched = [secret, *filter(Path.exists, map(Path, SHARED))]
    grader()
    before = rights(watched)
    with confined(secret) as longer:
        with confined(secret):
            pass
        assert "42" not in printed(longer, f"!cat {secret}/answers.txt 2>&-")
    assert rights(watched) == before
