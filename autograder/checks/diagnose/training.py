"""Mistakes in a torch training loop, found by watching its first few steps.

Each diagnosis calls `function(*arguments)`, which really trains: give it a throwaway model.
"""

from typing import Any

from autograder.checks import expect
from autograder.checks.diagnose.predictions import BROADCAST_HINT
from autograder.checks.student import probe


def missing_zero_grad(function: Any, *arguments: Any, what: str = "The training loop") -> None:
    """The call must take two steps or more. Adding up gradients between two steps is allowed."""
    expect.that(
        "stale" not in _seen(function, what, arguments),
        f"{what} does not clear the gradients between steps.",
        hint="backward() adds to the gradients that are already there, so each step also repeats "
        "all earlier ones. Call zero_grad() once for each step.",
    )


def missing_step(function: Any, *arguments: Any, what: str = "The training loop") -> None:
    seen = _seen(function, what, arguments)
    expect.that(
        "backward" in seen,
        f"{what} never computes gradients.",
        hint="Call backward() on each batch's loss.",
    )
    expect.that(
        "moved" in seen,
        f"{what} never changes the weights.",
        hint="It computes gradients, but the weights are the same afterwards.",
    )


def broadcasting(function: Any, *arguments: Any, what: str = "The training loop") -> None:
    """Also for a loss or metric of the student's own, if it computes on torch tensors."""
    expect.that(
        "broadcast" not in _seen(function, what, arguments),
        f"{what} broadcasts a column against a flat tensor.",
        hint=BROADCAST_HINT,
    )


def _seen(function: Any, what: str, arguments: Any) -> list[str]:
    seen: list[str] | str = probe(_watch, function, what, arguments)
    if isinstance(seen, str):
        expect.fail(f"{what} raised an error when the check used it.", actual=seen)
    return seen


def _watch(function: Any, arguments: Any) -> list[str] | str:
    """What it saw, or the error of a call that never reached the notebook. Runs in the kernel."""
    import contextlib
    import traceback
    import warnings

    import torch

    pairwise = {"sub", "rsub", "subtract", "mul", "eq", "ne"}
    pairwise |= {"mse_loss", "l1_loss", "smooth_l1_loss", "huber_loss"}
    seen: set[str] = set()
    last_values: dict[Any, Any] = {}
    passes = 0

    class Enough(BaseException):
        pass

    def weights_behind(loss: Any) -> list[Any]:
        losses = loss if isinstance(loss, list | tuple) else [loss]
        nodes, waiting = set(), [getattr(one, "grad_fn", None) for one in losses]
        while waiting:
            if (node := waiting.pop()) is not None and node not in nodes:
                nodes.add(node)
                waiting += [earlier for earlier, _ in node.next_functions]
        return [node.variable for node in nodes if hasattr(node, "variable")]

    def have_moved() -> bool:
        return any(not torch.equal(weight, value) for weight, value in last_values.items())

    def before_backward(loss: Any, *, adds_up: bool) -> None:
        nonlocal passes
        seen.add("backward")
        weights = weights_behind(loss)
        passes += 1
        if have_moved():
            seen.add("moved")
            gradients = [weight.grad for weight in weights if weight in last_values]
            all_kept = all(gradient is not None for gradient in gradients)
            if adds_up and all_kept and any(gradient.any() for gradient in gradients):
                seen.add("stale")
        if passes > 100 or (passes > 3 and "moved" in seen):
            raise Enough
        last_values.clear()
        last_values.update({weight: weight.detach().clone() for weight in weights})

    class Watch(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
        def __torch_function__(self, call: Any, _: Any, given: Any = (), named: Any = None) -> Any:
            name = getattr(call, "__name__", "").strip("_")
            if name == "backward" or call is torch.autograd.grad:
                before_backward(given[0], adds_up=name == "backward")
            elif name in pairwise:
                shapes = sorted(tuple(getattr(value, "shape", ())) for value in given[:2])
                rows = shapes[0][0] if shapes and shapes[0] else 0
                if rows > 1 and shapes == [(rows,), (rows, 1)]:
                    seen.add("broadcast")
            return call(*given, **(named or {}))

    try:
        with contextlib.suppress(Enough), warnings.catch_warnings(action="ignore"), Watch():
            function(*arguments)
    except Exception as error:
        frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
        is_in_notebook = any(frame.f_globals is globals()["notebook"] for frame in frames)
        is_the_checks = len(frames) > 1 and frames[1].f_code.co_filename == "<check>"
        if is_in_notebook or is_the_checks:
            raise
        return f"{type(error).__name__}: {error}"
    return sorted(seen | ({"moved"} if have_moved() else set()))
