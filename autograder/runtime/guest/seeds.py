"""Seeding the random generators, including those of libraries that are imported later."""

import random
import sys
from typing import Any

import numpy as np
import wrapt


class Seeds:
    def __init__(self) -> None:
        self._seed: int | None = None
        self._entropy = random.Random()
        wrapt.register_post_import_hook(self._seed_torch, "torch")
        # `default_rng()` without a seed would otherwise ask the operating system.
        setattr(np.random.bit_generator, "randbits", self._entropy.getrandbits)  # noqa: B010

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
