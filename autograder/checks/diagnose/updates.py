"""Judges a torch training step or epoch by how it changes the weights of a throwaway model."""

import inspect
import textwrap
from collections.abc import Callable
from typing import Any

import numpy as np

from autograder.checks import expect
from autograder.checks.diagnose.losses import loss_input
from autograder.checks.diagnose.predictions import BROADCAST_HINT
from autograder.checks.student import as_number, probe

_ARGUMENTS = {"model", "optimizer", "loss", "x", "y", "loader", "learning_rate"}
_SQUEEZED_HINT = "This loss takes logits, and does that itself. Give it the model's raw output."
_EACH_BATCH_HINT = "Each batch needs a step of its own, inside the loop."
# Each is named only if a step with that one mistake makes the student's update.
_MISTAKES = {
    "no zero_grad": (
        "does not clear the gradients between steps",
        "backward() adds to the gradients that are already there, so each step also repeats all "
        "earlier ones. Call zero_grad() once for each step.",
    ),
    "no step": (
        "never changes the weights of the model that it is given",
        "A step clears the gradients, computes new ones from the loss, and then moves the weights.",
    ),
    "sigmoid": ("applies a sigmoid before the loss", _SQUEEZED_HINT),
    "softmax": ("applies a softmax before the loss", _SQUEEZED_HINT),
    "sum": ("adds up the loss of a batch instead of averaging it", "Take the mean over the rows."),
    "opposite sign": ("moves the weights so that the loss grows", "Step against the gradient."),
    "evaluation mode": (
        "trains the model in evaluation mode",
        "Dropout and batch normalization behave differently then. Call train() on the model.",
    ),
    "broadcast": ("broadcasts a column against a flat tensor", BROADCAST_HINT),
    "swapped": ("gives the loss its arguments in the wrong order", "The predictions come first."),
    "first batch": ("learns from the first batch only", _EACH_BATCH_HINT),
    "last batch": ("learns from the last batch only", _EACH_BATCH_HINT),
}


def wrong_update(
    function: Any,
    arguments: str,
    what: str = "The training step",
    *,
    loss: Any,
    optimizer: str = "SGD",
    reference: Callable[..., Any] | None = None,
    features: int = 4,
    classes: int = 2,
    flat_targets: bool = False,
    sets_mode: bool = False,
    returns_loss: bool = False,
) -> None:
    """`arguments` lists what the function takes, such as "model, optimizer, x, y".

    `loss` is a handle, or the name of a class of torch.nn, and `optimizer` one of torch.optim.
    The right update is that of a plain step with these, or that of `reference`.
    """
    names = arguments.replace(",", " ").split()
    if unknown := set(names) - _ARGUMENTS:
        raise ValueError(f"Unknown arguments {sorted(unknown)}. Use {sorted(_ARGUMENTS)}.")
    if isinstance(loss, str):
        loss = probe(_make_loss, function, what, loss)
    setup = {
        "names": names,
        "takes": loss_input(loss),
        "optimizer": optimizer,
        "features": features,
        "classes": classes,
        "flat_targets": flat_targets,
        "sets_mode": sets_mode,
        "mistakes": list(_MISTAKES),
        "reference": reference and _source(reference),
    }
    runs = probe(_rehearse, function, what, loss, setup)
    if "error" in runs:
        expect.fail(f"{what} raised an error when the check used it.", actual=runs["error"])
    expect.that(runs["right"], f"{what} cannot be tried, because the loss does not work.")
    (update, returned), (right_update, right_loss) = runs["student"], runs["right"]
    if not _same(update, right_update):
        causes = [name for name, run in runs["mistakes"].items() if run and _same(update, run[0])]
        if len(causes) == 1 or "no step" in causes:
            problem, hint = _MISTAKES["no step" if "no step" in causes else causes[0]]
            expect.fail(f"{what} {problem}.", hint=hint)
        expect.fail(f"{what} does not change the weights as the question describes.")
    if returns_loss:
        result = f"The loss that {what} returns"
        expect.close(as_number(returned, result), right_loss, result, rtol=1e-3)


def _source(function: Callable[..., Any]) -> tuple[str, str]:
    return function.__name__, textwrap.dedent(inspect.getsource(function))


def _same(update: Any, other: Any) -> bool:
    if update.shape != other.shape:
        return False
    return bool(np.linalg.norm(update - other) <= 1e-3 * np.linalg.norm(other))


def _make_loss(_: Any, name: str) -> Any:
    """Runs in the student's kernel, as does the function below."""
    import torch

    return getattr(torch.nn, name)()


def _rehearse(function: Any, loss: Any, setup: dict[str, Any]) -> dict[str, Any]:
    """A run is the change of all weights over three batches, and the mean of what was returned."""
    import traceback
    import warnings

    import torch

    space: dict[str, Any] = globals()["notebook"]
    takes, rows, rate = setup["takes"], 8, 0.1
    has_classes = takes in ("logits", "probabilities", "log_probabilities")
    device = space.get("device") if isinstance(space.get("device"), torch.device) else "cpu"
    if isinstance(loss, torch.nn.Module):
        device = next((buffer.device for buffer in loss.buffers()), device)

    class ShowsMode(torch.nn.Module):  # type: ignore[misc]
        """Like dropout it acts in training only, but it draws no random numbers."""

        def forward(self, values: Any) -> Any:
            return values * 0.7 if self.training else values

    def new_model() -> Any:
        last = {
            "probability": torch.nn.Sigmoid(),
            "probabilities": torch.nn.Softmax(1),
            "log_probabilities": torch.nn.LogSoftmax(1),
        }
        model = torch.nn.Sequential(
            torch.nn.Linear(setup["features"], 5),
            torch.nn.Tanh(),
            ShowsMode(),
            torch.nn.Linear(5, setup["classes"] if has_classes else 1),
            last.get(takes, torch.nn.Identity()),
        )
        return model.to(device).train(not setup["sets_mode"])

    def new_rows() -> tuple[Any, Any]:
        x = torch.randn(3 * rows, setup["features"])
        y = torch.randint(setup["classes"] if has_classes else 2, (len(x),))
        if not has_classes:
            y = x[:, 0] + y if takes == "quantity" else y.to(x.dtype)
            y = y if setup["flat_targets"] else y.reshape(-1, 1)
        return x.to(device), y.to(device)

    def run(train: Any, names: list[str]) -> Any:
        torch.default_generator.manual_seed(0)
        model, (x, y) = new_model(), new_rows()
        before = torch.nn.utils.parameters_to_vector(model.parameters()).detach().cpu()
        optimizer = getattr(torch.optim, setup["optimizer"])(model.parameters(), lr=rate)
        loader = torch.utils.data.DataLoader(torch.utils.data.TensorDataset(x, y), rows)
        given = {"model": model, "optimizer": optimizer, "loss": loss, "learning_rate": rate}
        if "loader" in names:
            calls = [{**given, "loader": loader}]
        else:
            calls = [{**given, "x": batch[0], "y": batch[1]} for batch in loader]
        results = [train(*(call[name] for name in names)) for call in calls]
        after = torch.nn.utils.parameters_to_vector(model.parameters()).detach().cpu()
        try:
            returned = sum(float(result) for result in results) / len(results)
        except (TypeError, ValueError, RuntimeError):
            returned = results[0]
        return (after - before).numpy(), returned

    def batch_loss(output: Any, y: Any, mistake: str) -> Any:
        y = y if has_classes else y.reshape(-1, 1)
        if mistake == "sigmoid" and takes in ("logit", "logits"):
            output = output.sigmoid()
        elif mistake == "softmax" and takes == "logits":
            output = output.softmax(1)
        elif mistake == "broadcast" and not has_classes:
            output, y = torch.broadcast_tensors(output, y.reshape(-1))
        elif mistake == "swapped":
            output, y = y, output
        return loss(output, y).mean() * {"sum": rows, "opposite sign": -1}.get(mistake, 1)

    def plain_run(mistake: str) -> Any:
        def epoch(model: Any, optimizer: Any, loader: Any) -> float:
            model.train(mistake != "evaluation mode")
            batches, values = list(loader), []
            some = {"first batch": batches[:1], "last batch": batches[-1:], "no step": []}
            for x, y in some.get(mistake, batches):
                if mistake != "no zero_grad":
                    optimizer.zero_grad()
                value = batch_loss(model(x), y, mistake)
                value.backward()
                optimizer.step()
                values.append(value.item())
            return sum(values) / len(batches)

        try:
            return run(epoch, ["model", "optimizer", "loader"])
        except Exception:  # this loss does not allow the mistake, or does not work at all
            return None

    with torch.random.fork_rng([]), torch.enable_grad(), warnings.catch_warnings(action="ignore"):
        try:
            own = run(function, setup["names"])
        except Exception as error:
            frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
            if any(frame.f_globals is space for frame in frames):
                raise  # it is traced to a blank or a failed cell, if one caused it
            if not hasattr(torch.optim, setup["optimizer"]):
                raise
            return {"error": f"{type(error).__name__}: {error}"}
        if setup["reference"]:
            name, source = setup["reference"]
            scope = {"notebook": space}
            exec(f"from __future__ import annotations\n{source}", scope)
            right = run(scope[name], setup["names"])
        else:
            right = plain_run("")
        mistakes = {mistake: plain_run(mistake) for mistake in setup["mistakes"]}
    return {"student": own, "right": right, "mistakes": mistakes}
