"""What a loss function is for, found by trying it on good and bad predictions."""

import math
from typing import Any, Literal

from autograder.checks import expect
from autograder.checks.student import StudentNotebook, probe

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
_INPUTS = {
    "quantity": "a quantity",
    "logit": "logits",
    "probability": "probabilities",
    "logits": "logits",
    "probabilities": "probabilities",
    "log_probabilities": "log-probabilities",
}


def get_loss(student: StudentNotebook, name: str) -> Any:
    """A handle that takes `(predicted, true)`, also for a Keras loss or the name of one."""
    value = student[name]
    loss = student.apply(_in_torch_order, value if isinstance(value, str) else student.handle(name))
    expect.that(loss is not None, f"{name} is not a loss.", actual=repr(value))
    return loss


def wrong_loss(student: StudentNotebook, name: str, task: Task, *, logits: bool = False) -> None:
    """The loss suits the task and averages over a batch. With `logits`, it takes raw scores."""
    loss = get_loss(student, name)
    unfit_loss(loss, task, name)
    if logits:
        takes = _INPUTS[loss_input(loss, name)]
        hint = "The network gives logits, which can be any number."
        expect.that(takes == "logits", f"{name} expects {takes}.", hint=hint)
    unaveraged_loss(loss, name)


def loss_value(loss: Any, predicted: Any, true: Any, what: str = "The loss") -> float:
    """The loss of one batch, given as nested lists. Write class numbers as whole numbers."""
    values = probe(_loss_values, loss, what, predicted, true)
    expect.that(values, f"{what} cannot be computed for a sample batch.")
    return float(sum(values) / len(values))


def unaveraged_loss(loss: Any, what: str = "The loss") -> None:
    """Finds a loss that adds up its rows, or that gives a value for each."""
    takes = loss_input(loss, what)
    if takes == "unknown":
        return
    predicted: list[Any] = [[0.3], [0.6]]
    true: list[Any] = [[1.0], [0.0]]
    if takes in _MULTICLASS:
        predicted, true = [[0.3, 0.7], [0.6, 0.4]], [0, 1]
    once = probe(_loss_values, loss, what, predicted, true)
    twice = probe(_loss_values, loss, what, predicted * 2, true * 2)
    if not once or not twice:
        return
    expect.that(
        len(twice) == 1,
        f"{what} gives a value for each row, not one for the batch.",
        hint="Training needs a single number to make smaller. Take the mean over the rows.",
    )
    expect.that(
        not once[0] or not math.isclose(twice[0], 2 * once[0], rel_tol=1e-4),
        f"{what} adds up the rows of a batch instead of averaging them.",
        hint="With a sum, the size of each step depends on the batch size. Take the mean.",
    )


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


def _in_torch_order(loss: Any) -> Any:
    """Runs in the student's kernel, as do the functions below."""
    import sys

    if isinstance(loss, str):
        try:
            loss = sys.modules["keras"].losses.get(loss)
        except (KeyError, ValueError):
            return None
        loss = loss() if isinstance(loss, type) else loss
    if not callable(loss):
        return None
    homes = [getattr(loss, "__module__", ""), *(base.__module__ for base in type(loss).__mro__)]
    if isinstance(loss, type) or not any(str(home).startswith("keras") for home in homes):
        return loss
    return lambda predicted, true: loss(true, predicted).mean()  # as Keras does when it trains


def _loss_values(loss: Any, predicted: Any, true: Any) -> list[float]:
    import inspect
    import sys
    import warnings

    import torch

    true_first = str(getattr(loss, "__module__", "")).startswith("keras")
    weights = [*loss.buffers()] if isinstance(loss, torch.nn.Module) else []
    device = weights[0].device if weights else "cpu"
    pair = [torch.tensor(predicted, device=device).float(), torch.tensor(true, device=device)]
    try:
        with warnings.catch_warnings(action="ignore"):
            values = torch.as_tensor(loss(*(pair[::-1] if true_first else pair)))
    except Exception:  # a loss refuses what it was not made for
        return []
    if true_first or ("keras" in sys.modules and inspect.isfunction(loss)):
        values = values.mean()  # Keras averages the rows itself
    return [float(value) for value in values.detach().reshape(-1)]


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

    is_weighted = weights and not torch.nn.parameter.is_lazy(weights[0])
    classes = max(2, weights[0].numel()) if is_weighted else 2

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
