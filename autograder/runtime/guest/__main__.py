"""Entry point of a cold kernel, and of the warm parent, which does once what each kernel would."""

import contextlib
import gc
import importlib
import io
import os
import sys
import traceback
from collections.abc import Iterable
from pathlib import Path

import msgspec

from autograder.runtime.protocol import Launch
from autograder.runtime.spawning import CAN_FORK, KERNEL_MODULE, Channel, SpawnedProcess

# These start threads when imported, and a parent with threads cannot fork.
_NEVER_PRELOADED = {"tensorflow", "keras", "jax", "tpot", "polars", "autograder", "otter"}
# A kernel imports these only while it starts.
_FOR_THE_SHELL = [
    *(f"IPython.core.{name}" for name in ("completerlib", "debugger", "logger", "oinspect")),
    *("IPython.extensions.storemagic", "tornado.platform.asyncio", "faulthandler"),
]


def main() -> None:
    process = SpawnedProcess(KERNEL_MODULE)
    if process.warm:
        gc.disable()  # importing makes little garbage, and collecting it takes a third of the time
        _warm_up(process.argument.split())
    process.serve(_start_kernel)


def _start_kernel(channel: Channel) -> None:
    channel.writer.write(b"%d\n" % os.getpid())
    channel.writer.flush()
    try:
        launch = msgspec.json.decode(channel.reader.readline(), type=Launch)
        os.dup2(1, 2)  # stdout leads nowhere; stderr was the grader's terminal
        own_folder = Path(launch.folder, "box")
        if CAN_FORK:
            from autograder.runtime.guest import sandbox

            try:
                own_folder = sandbox.enter(launch, channel)
            except OSError as refusal:
                _report_failure(channel, str(refusal))
                return
        # Only now, since a process with threads cannot enter the sandbox.
        from autograder.runtime.guest.app import run_kernel

        run_kernel(channel, own_folder, launch)
    except Exception:
        _report_failure(channel, traceback.format_exc())


def _report_failure(channel: Channel, cause: str) -> None:
    from autograder.runtime import wire

    wire.send(channel.writer, {"error": "start", "detail": cause})


def _warm_up(modules: Iterable[str]) -> None:
    from autograder.runtime.guest import app, ipython, sandbox  # noqa: F401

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
    ipython.make_app()
    sandbox.prepare()


def _use_ipython() -> None:
    from IPython.core import ultratb

    try:
        raise ValueError
    except ValueError as error:  # the first traceback imports its highlighter
        ultratb.ListTB().structured_traceback(ValueError, error, error.__traceback__)


def _use_pandas() -> None:
    import pandas as pd

    frame = pd.read_csv(io.StringIO("a,b\n1,x\n2,y\n"))
    repr(frame.describe())
    frame.to_html()
    frame.groupby("b").mean()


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


if __name__ == "__main__":
    main()
