"""How a long job tells its caller where it is."""

from collections.abc import Callable

# The stage, and how much of it is done out of how much. A total of 0 means unknown.
Progress = Callable[[str, int, int], None]


def quietly(stage: str, done: int, total: int) -> None:
    pass
