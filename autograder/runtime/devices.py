"""Choosing where torch computes."""

import os
from importlib.util import find_spec

DEVICE_VARIABLE = "AUTOGRADER_DEVICE"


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
