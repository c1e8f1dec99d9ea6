"""What the warm parent does once, so that no kernel has to."""

import contextlib
import importlib
import io
import sys
from collections.abc import Iterable

from autograder.runtime.guest.ipython import make_app

# These start threads when imported, and a parent with threads cannot fork.
_NEVER_PRELOADED = {"tensorflow", "keras", "jax", "tpot", "polars", "autograder", "otter"}
# A kernel imports these only while it starts.
_FOR_THE_SHELL = [
    *(f"IPython.core.{name}" for name in ("completerlib", "debugger", "logger", "oinspect")),
    *("IPython.extensions.storemagic", "tornado.platform.asyncio", "faulthandler"),
]


def preload(modules: Iterable[str]) -> None:
    for name in [*_FOR_THE_SHELL, *modules]:
        if name.partition(".")[0] not in _NEVER_PRELOADED:
            with contextlib.suppress(Exception):  # the notebook's own import will report it
                importlib.import_module(name)
    _use_ipython()
    _use_pandas()
    if "sklearn" in sys.modules:
        _use_sklearn()
    if "torch" in sys.modules:
        _use_torch()
    if "matplotlib.pyplot" in sys.modules:
        _use_pyplot()
    make_app()


def _use_ipython() -> None:
    from IPython.core import ultratb

    try:
        raise ValueError
    except ValueError as error:  # the first traceback imports its highlighter
        ultratb.ListTB().structured_traceback(ValueError, error, error.__traceback__)


def _use_pandas() -> None:
    import pandas as pd

    frame = pd.read_csv(io.StringIO("a,b\n1,x\n2,y\n"))
    repr(frame.describe()), frame.to_html(), frame.groupby("b").mean()


def _use_sklearn() -> None:
    """The first frame that it validates makes it search every installed package for plugins."""
    import pandas as pd
    from sklearn.utils import check_X_y

    check_X_y(pd.DataFrame({"a": [1.0, 2.0]}), pd.Series([1.0, 2.0]))


def _use_torch() -> None:
    """The first optimizer imports for over a second. No backward pass: it would wake CUDA."""
    import torch

    weight = torch.zeros(1, requires_grad=True)
    weight.grad = torch.zeros(1)
    optimizer = torch.optim.SGD([weight], lr=0.1)
    if not torch.backends.cuda.is_built():
        optimizer.step()
    optimizer.zero_grad()


def _use_pyplot() -> None:
    import matplotlib.pyplot as plt

    figure, axes = plt.subplots()
    axes.plot([0, 1], label="line")
    axes.legend()
    figure.savefig(io.BytesIO(), format="png", bbox_inches="tight")
    plt.close(figure)
