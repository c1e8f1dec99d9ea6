"""What `import otter` gives a notebook of an Otter course, and Otter's way of seeding."""

import contextlib
import importlib.machinery
import importlib.util
import random
import sys
import types
from collections.abc import Callable, Iterator, Sequence
from typing import Any, cast

import numpy as np
from IPython.core.getipython import get_ipython
from IPython.utils.capture import capture_output


def stand_in(
    check: Callable[[str], None] = lambda question: None, questions: Sequence[str] = ()
) -> None:
    """Make `otter.Notebook` call `check`, unless Otter itself is already at work."""
    if "otter" in sys.modules:
        return

    class Notebook:
        def __init__(self, *_: Any, **__: Any) -> None:
            pass

        def check(self, question: str, global_env: Any = None) -> None:
            check(question)

        def check_all(self) -> None:
            for question in questions:
                check(question)

        def export(self, *_: Any, **__: Any) -> None:
            if questions:
                print("Save your notebook. To pack it for hand-in, run: autograder submit NOTEBOOK")

        to_pdf = export

    installed = importlib.util.find_spec("otter")
    otter = _add_module("otter", Notebook=Notebook, __getattr__=_import_part, __path__=[])
    if installed and installed.submodule_search_locations:  # its other modules stay importable
        otter.__spec__, otter.__path__ = installed, list(installed.submodule_search_locations)
    else:
        _add_helpers()


def _add_helpers() -> None:
    """The parts of Otter that are meant for use in a notebook or a test."""

    def get_variable_type(value: Any) -> str:
        return f"{type(value).__module__}.{type(value).__name__}"

    @contextlib.contextmanager
    def hide_outputs() -> Iterator[None]:
        with capture_output(stdout=False, stderr=False, display=True):
            yield

    def test_case(*_: Any, **__: Any) -> Callable[[Any], Any]:
        return lambda function: function

    _add_module(
        "otter.utils",
        chdir=contextlib.chdir,
        get_variable_type=get_variable_type,
        hide_outputs=hide_outputs,
    )
    _add_module("otter.test_files", test_case=test_case)


def _add_module(name: str, **members: Any) -> types.ModuleType:
    module = importlib.util.module_from_spec(importlib.machinery.ModuleSpec(name, None))
    vars(module).update(members)
    sys.modules[name] = module
    return module


def _import_part(name: str) -> types.ModuleType:
    """After `import otter`, Otter's own `otter.utils` needs no import."""
    if name not in ("utils", "test_files"):
        raise AttributeError(f"module 'otter' has no attribute {name!r}")
    return importlib.import_module(f"otter.{name}")


class _Seeding:
    seed: int | None = None
    variable: str | None = None
    _shell: Any = None

    def start(self, seed: int | None, variable: str | None) -> None:
        self.seed, self.variable = seed, variable
        self._shell = cast(Any, get_ipython())
        self._shell.events.register("pre_run_cell", self._before_cell)

    def reset(self) -> None:
        if self.seed is not None and self.variable:
            self._shell.user_ns[self.variable] = self.seed
        elif self.seed is not None:
            np.random.seed(self.seed)
            random.seed(self.seed)

    def _before_cell(self, info: Any) -> None:
        if info.store_history and not info.raw_cell.startswith("%%"):
            self.reset()


seeding = _Seeding()
