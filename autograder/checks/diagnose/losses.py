"""What a loss function is for, found by trying it on good and bad predictions."""

from typing import Any, Literal

from autograder.checks import expect
from autograder.checks.student import probe

Task = Literal["regression", "binary", "multiclass", "classification"]
_BINARY, _MULTICLASS = {"logit", "probability"}, {"logits", "probabilities", "log_probabilities"}
_SUITS: dict[Task, set[str]] = {
    "regression": {"quantity"},
    "binary": _BINARY,
    "multiclass": _MULTICLASS,
    "classification": _BINARY | _MULTICLASS,
}
_HINTS: dict[Task, str] = {
    "regression": "The label is a quantity, not a class. Which losses measure a distance?",
    "binary": "The model gives one number for a yes-or-no label. Which losses are made for that?",
    "multiclass": "The model gives one score for each class. Which losses are made for that?",
    "classification": "The label is a class, not a quantity. Which losses are made for classes?",
}


def unfit_loss(loss: Any, task: Task, what: str = "The loss") -> None:
    """`loss` is a torch or Keras loss, or a function of torch tensors `(predicted, true)`.

    "binary" is for one output, "multiclass" for one for each class, "classification" for either.
    """
    kind = "regression" if task == "regression" else "classification"
    fits = loss_input(loss, what) in _SUITS[task]
    expect.that(fits, f"{what} does not fit this {kind} task.", hint=_HINTS[task])


def loss_input(loss: Any, what: str = "The loss") -> str:
    """What the loss expects a model to give: one of the names in `_SUITS`, or "unknown"."""
    found = str(probe(_try_loss, loss, what))
    expect.that(found != "class", f"{what} is a class.", hint="Add () to make one.")
    return found


def _try_loss(loss: Any) -> str:
    import itertools
    import math
    import warnings

    import torch

    if isinstance(loss, type):
        return "class"
    true_first = str(getattr(loss, "__module__", "")).startswith("keras")
    weights = [*loss.buffers()] if isinstance(loss, torch.nn.Module) else []
    device = weights[0].device if weights else "cpu"

    def value(predicted: Any, true: Any) -> float:
        pair = [torch.tensor(side, device=device) for side in (predicted, true)]
        try:
            with warnings.catch_warnings(action="ignore"):
                return float(torch.as_tensor(loss(*(pair[::-1] if true_first else pair))).mean())
        except Exception:  # a loss refuses what it was not made for
            return math.nan

    def falls(*losses: float) -> bool:
        return all(worse > better + 1e-6 for worse, better in itertools.pairwise(losses))

    def quantity(miss: float) -> float:
        return value([[80 + miss], [200 + miss], [350 + miss]], [[80.0], [200.0], [350.0]])

    if all(falls(quantity(40 * way), quantity(5 * way), quantity(0.0)) for way in (1.0, -1.0)):
        return "quantity"

    def rewards_truth(yes: list[float], no: list[float], unsure: float) -> bool:
        true = [[1.0], [0.0]]
        return falls(*(value([[said], [unsure]], true) for said in yes)) and falls(
            *(value([[unsure], [said]], true) for said in no)
        )

    if rewards_truth([-6.0, -3.0, 0.0, 1.5], [6.0, 3.0, 0.0, -0.9], 0.0):
        return "logit"
    if rewards_truth([0.001, 0.1, 0.5, 0.9], [0.999, 0.9, 0.5, 0.1], 0.5):
        return "probability"

    classes = max(2, weights[0].numel()) if weights else 2

    def each_class(right: float, wrong: float) -> float:
        scores = [[right if i == row else wrong for i in range(classes)] for row in (0, 1, 1)]
        return value(scores, [0, 1, 1])

    if not falls(*(each_class(sure, 1 - sure) for sure in (0.1, 0.5, 0.9))):
        return "unknown"
    if math.isclose(each_class(0.6, 0.2), each_class(5.6, 5.2), abs_tol=1e-4):
        return "logits"
    ignores_the_rest = math.isclose(each_class(-1.0, -1.0), each_class(-1.0, -3.0), abs_tol=1e-4)
    is_log = ignores_the_rest and falls(each_class(-3.0, -1.0), each_class(-1.0, -1.0))
    return "log_probabilities" if is_log else "probabilities"
