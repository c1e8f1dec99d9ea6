"""How a check says that an answer is wrong."""

from autograder.records.results import Feedback, Metric, Trouble

STOPPED_HINT = "Look for a loop that never ends, or for far more work than is needed."
_LONGEST_TEXT = 800


class Failure(AssertionError):
    """`summary` and `hint` are shown even for a hidden check, so keep student text out of them."""

    def __init__(
        self,
        summary: str,
        *,
        expected: str = "",
        actual: str = "",
        hint: str = "",
        credit: float = 0,
        safe_to_show: bool = False,
        trouble: Trouble | None = None,
    ) -> None:
        self.feedback = Feedback(summary, shorten(expected), shorten(actual), hint)
        self.credit = credit  # the share of the check's points that is still earned
        self.safe_to_show = safe_to_show  # `expected` and `actual` give nothing hidden away
        self.trouble = trouble  # what kept the check from seeing an answer
        super().__init__("\n".join(self.feedback.lines()))


def shorten(text: str) -> str:
    text = text if len(text) <= _LONGEST_TEXT else text[:_LONGEST_TEXT] + "..."
    return text.encode(errors="replace").decode()  # lone surrogates cannot be stored


# What the running check has measured. Checks run one at a time in a process.
measured: list[Metric] = []
