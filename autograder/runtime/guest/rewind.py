"""Undoing what a student's answer did to earlier variables, so that the solution can follow it."""

import contextlib
import copy
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

_DATA = (pd.DataFrame, pd.Series, np.ndarray, list, dict, set)
_undo: dict[str, list[Callable[[], object]]] = {}  # by question


def keep(question: str, namespace: dict[str, Any], names: Iterable[str]) -> None:
    steps = _undo[question] = []
    for name in namespace.keys() & names:
        value = namespace[name]
        with contextlib.suppress(Exception):  # what cannot be copied stays as the student left it
            is_tensor = hasattr(value, "requires_grad") and not value.requires_grad
            if isinstance(value, _DATA) or is_tensor:
                value = copy.copy(value) if isinstance(value, list | dict) else copy.deepcopy(value)
            elif hasattr(value, "load_state_dict"):  # in place, since an optimizer points into it
                steps.append(partial(value.load_state_dict, copy.deepcopy(value.state_dict())))
            elif hasattr(value, "set_weights"):
                steps.append(partial(value.set_weights, value.get_weights()))
        steps.append(partial(namespace.__setitem__, name, value))


def restore(question: str) -> None:
    for step in _undo.pop(question, []):
        with contextlib.suppress(Exception):
            step()
