"""Starting the kernels' warm parent for an assignment."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from autograder.assignment.model import Assignment
from autograder.grading.environment import modules_to_preload
from autograder.runtime.spawning import KernelSource


@contextlib.contextmanager
def warm_kernels(assignment: Assignment, protect: Sequence[Path] = ()) -> Iterator[KernelSource]:
    """They are not isolated until the caller says how."""
    protected = tuple(str(path.resolve()) for path in (assignment.root, *protect))
    kernels = KernelSource(isolation="none", protected=protected)
    with contextlib.closing(kernels.spawner(modules_to_preload(assignment))) as parent:
        parent.warm_up()
        yield replace(kernels, parent_fd=parent.parent_fd)
