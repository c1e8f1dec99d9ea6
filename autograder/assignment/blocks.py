"""The blocks that a master's raw cells open and close."""

from autograder.assignment.markers import MarkupError


class Blocks:
    """A question holds blocks of the other kinds, and those hold no further block."""

    def __init__(self) -> None:
        self._open: list[str] = []

    @property
    def inner(self) -> str | None:
        return self._open[-1] if self._open else None

    def begin(self, block: str) -> None:
        if self._open != ([] if block == "QUESTION" else ["QUESTION"]):
            problem = f'"# END {self.inner}" is missing' if self._open else "no question is open"
            raise MarkupError(f'"# BEGIN {block}" is misplaced: {problem}.')
        self._open.append(block)

    def end(self, block: str) -> None:
        if self.inner != block:
            problem = f'"# END {self.inner}" must come first' if self._open else "none is open"
            raise MarkupError(f'"# END {block}" is misplaced: {problem}.')
        self._open.pop()
