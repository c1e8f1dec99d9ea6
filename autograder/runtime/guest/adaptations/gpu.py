"""A notebook that names a device which the grader lacks computes on the grader's own."""

import functools
import re
from typing import Any

import wrapt

from autograder.runtime.devices import pick_device
from autograder.runtime.guest.adaptations.notes import note
from autograder.runtime.guest.adaptations.paths import Paths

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


def install(shell: Any, paths: Paths) -> None:
    """Wrapping torch slows it a little, so that waits for code that needs it."""
    adapt = functools.cache(lambda: wrapt.register_post_import_hook(_adapt, "torch"))

    def look_at(source: str) -> None:
        if any(
            "is_available" not in line and _NAMES_A_GPU.search(line) for line in source.split("\n")
        ):
            adapt()

    shell.events.register("pre_run_cell", lambda info: look_at(info.raw_cell))
    for helper in (name for name in paths.files if name.endswith(".py")):
        look_at((paths.work / helper).read_text(errors="replace"))


def _adapt(torch: Any) -> None:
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
