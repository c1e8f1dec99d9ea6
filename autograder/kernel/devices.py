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
