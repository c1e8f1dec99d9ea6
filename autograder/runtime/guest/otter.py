"""What `import otter` gives a notebook of an Otter course, and Otter's way of seeding."""

import importlib.machinery
import importlib.util
import random
import sys
import types
from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np
from IPython.core.getipython import get_ipython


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

    module, installed = types.ModuleType("otter"), importlib.util.find_spec("otter")
    vars(module)["Notebook"] = Notebook
    module.__spec__ = installed or importlib.machinery.ModuleSpec("otter", None)
    if installed and installed.submodule_search_locations:  # its other modules stay importable
        module.__path__ = list(installed.submodule_search_locations)
    sys.modules["otter"] = module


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
