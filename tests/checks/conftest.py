import contextlib
import textwrap

import pytest

from autograder.checks.student import StudentNotebook
from autograder.records.limits import Limits
from autograder.runtime.host.kernel import Kernel
from autograder.runtime.spawning import KernelSource

IMPORTS = "import numpy as np, pandas as pd, torch; from torch import nn"


@pytest.fixture(scope="package")
def kernel():
    source = KernelSource(isolation="none", device="cpu")
    with contextlib.closing(Kernel(source, {}, Limits())) as kernel:
        yield kernel


@pytest.fixture
def after(kernel):
    """Runs cells in a real kernel, and returns the `student` that a check would then get."""

    def run(*cells, may_fail=False):
        kernel.namespace(30).ask(["begin_question", 0])
        for source in (IMPORTS, *cells):
            outputs = []
            kernel.run_cell(textwrap.dedent(source), outputs, 60)
            errors = [output for output in outputs if output.output_type == "error"]
            assert may_fail or not errors, errors[0].evalue
        return StudentNotebook(kernel.namespace(30), lambda label: f"{label} is still ?")

    return run
