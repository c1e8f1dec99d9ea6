"""Making libraries compute alike on every grader: the same seeds, its device and one process."""

import copy
import functools
import multiprocessing
import os
import random
import re
import sys
from importlib.util import find_spec
from typing import Any

import numpy as np
import wrapt

from autograder.runtime.guest import private_names
from autograder.runtime.guest.adaptations import note
from autograder.runtime.guest.adaptations.files import PathRedirector
from autograder.runtime.spawning import DEVICE_VARIABLE

_NAMES_A_GPU = re.compile(r"""["'](?:cuda|mps)\b|\.cuda\b(?!\.is_available)""")
_FACTORIES = [
    *("tensor", "as_tensor", "arange", "linspace", "eye", "randperm", "normal"),
    *("empty", "zeros", "ones", "full", "rand", "randn", "randint"),
    *("empty_like", "zeros_like", "ones_like", "full_like", "rand_like", "randn_like"),
]
_CUDA_ANSWERS = {
    **dict.fromkeys(["synchronize", "set_device", "reset_peak_memory_stats"]),
    "current_device": 0,
    "get_device_name": "no GPU",
}


class Seeds:
    """Seeds the random generators, including those of libraries that are imported later."""

    def __init__(self) -> None:
        self._seed: int | None = None
        self._entropy = random.Random()
        wrapt.register_post_import_hook(self._seed_torch, "torch")
        private_names.replace_numpys_entropy(self._entropy.getrandbits)

    def reset(self, seed: int) -> None:
        self._seed = seed
        random.seed(seed)
        np.random.seed(seed)
        self._entropy.seed(seed)
        if torch := sys.modules.get("torch"):
            self._seed_torch(torch)

    def _seed_torch(self, torch: Any) -> None:
        if self._seed is None:
            return
        if torch.backends.cuda.is_built() or torch.backends.mps.is_built():
            torch.manual_seed(self._seed)
        else:  # the same, without the stack trace that manual_seed records for each device type
            torch.default_generator.manual_seed(self._seed)


def pick_device() -> str:
    """The device that the grader was told to use, or else the best one: cuda, mps, cpu."""
    wanted = os.environ.get(DEVICE_VARIABLE, "auto")
    if wanted != "auto":
        return wanted
    if find_spec("torch") is None:
        return "cpu"
    import torch

    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def try_device(device: str) -> int:
    """How many there are of this device. Raises unless torch can really compute on it."""
    import torch

    torch.ones(2, device=device).sum().item()
    return int(torch.cuda.device_count()) if device == "cuda" else 1


def use_own_device(shell: Any, paths: PathRedirector) -> None:
    """A notebook that names a device which the grader lacks computes on the grader's own.

    Wrapping torch slows it a little, so that waits for code that needs it.
    """
    adapt = functools.cache(lambda: wrapt.register_post_import_hook(_adapt_devices, "torch"))

    def look_at(source: str) -> None:
        for line in source.split("\n"):
            if "is_available" not in line and _NAMES_A_GPU.search(line):
                adapt()

    shell.events.register("pre_run_cell", lambda info: look_at(info.raw_cell))
    for helper in (name for name in paths.files if name.endswith(".py")):
        look_at((paths.work / helper).read_text(errors="replace"))


def _adapt_devices(torch: Any) -> None:
    own = pick_device()

    def placed(value: Any) -> Any:
        if isinstance(value, str | torch.device):
            kind = str(value).partition(":")[0]
            if kind in ("cuda", "mps") and kind != own:
                note("device", kind)
                return own
        return value

    def placing(function: Any) -> Any:
        @functools.wraps(function)
        def call(*arguments: Any, **named: Any) -> Any:
            return function(*map(placed, arguments), **{k: placed(v) for k, v in named.items()})

        return call

    for name in [*_FACTORIES, "load", "set_default_device"]:
        setattr(torch, name, placing(getattr(torch, name)))
    torch.Tensor.to = placing(torch.Tensor.to)
    if own != "cuda":
        torch.Tensor.cuda = lambda tensor, *_, **__: tensor.to("cuda")
        for name, answer in _CUDA_ANSWERS.items():
            setattr(torch.cuda, name, lambda *_, answer=answer, **__: answer)


def work_in_one_process() -> None:
    """So that a grade does not depend on the machine."""
    wrapt.register_post_import_hook(_adapt_data_loader, "torch.utils.data")
    wrapt.register_post_import_hook(_adapt_joblib, "joblib")
    wrapt.register_post_import_hook(_adapt_tqdm, "tqdm.notebook")


def do_without_shared_memory() -> None:
    """For a kernel that cannot write to /dev/shm."""
    private_names.do_without_shared_memory()
    multiprocessing.set_start_method("fork", force=True)  # only a fork shares such a lock


def _adapt_data_loader(data: Any) -> None:
    iterate = data.DataLoader.__iter__

    def iterate_alone(loader: Any) -> Any:
        if loader.num_workers:
            note("workers")
            loader = copy.copy(loader)  # a check may still look at the original
            vars(loader).update(num_workers=0, timeout=0, persistent_workers=False)
        return iterate(loader)

    data.DataLoader.__iter__ = iterate_alone


def _adapt_joblib(joblib: Any) -> None:
    initialize = joblib.Parallel.__init__

    @functools.wraps(initialize)
    def initialize_alone(parallel: Any, *arguments: Any, **named: Any) -> None:
        initialize(parallel, *arguments, **named)
        if parallel.n_jobs not in (None, 1):
            note("jobs")
        parallel.n_jobs = 1

    joblib.Parallel.__init__ = initialize_alone


def _adapt_tqdm(notebook: Any) -> None:
    class TextBar(sys.modules["tqdm"].tqdm):  # type: ignore[misc]
        def __init__(self, *arguments: Any, display: bool = True, **named: Any) -> None:
            note("progress")
            super().__init__(*arguments, **named)

    notebook.tqdm = notebook.tqdm_notebook = TextBar
