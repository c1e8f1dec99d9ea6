"""Networks that are not the one that a question prescribes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from autograder.checks import expect
from autograder.checks.diagnose.description import Description, describe
from autograder.checks.student import Handle, as_numbers, probe, type_name


def wrong_architecture(
    model: Any,
    inputs: Any,
    what: str = "The network",
    *,
    widths: Sequence[int],
    activation: str = "any",
    output_activation: str | None = None,
    dropouts: Sequence[float] | None = None,
) -> None:
    """`activation` follows each hidden layer. `widths` ends with that of the output."""
    network = describe(model, inputs, what)
    expect.equal(network.widths, widths, "The list of layer widths")
    if network.traced:  # what is declared leaves out the activations that are functions
        _wrong_activations(network, what, activation, output_activation)
    if dropouts is not None:
        _wrong_dropout(network, what, dropouts)
    expect.that(
        not network.dropout_in_evaluation,
        f"{what} keeps dropout on in evaluation mode.",
        hint="Dropout is for training only. Make it a layer of the model, or tell the function "
        "whether the model is training.",
    )


def nonlinear_model(model: Any, inputs: Any, what: str = "The model") -> None:
    """For a model that should be a straight line or a plane. `inputs` is a few rows for it."""
    expect.that(callable(model), f"{what} should be a model.", actual=type_name(model))
    rows = np.asarray(inputs, dtype="float32")
    outputs = [model(rows * factor) for factor in (-20, 0, 20)]
    low, middle, high = (as_numbers(output, f"{what}'s output") for output in outputs)
    expect.that(
        np.allclose(low + high, 2 * middle, atol=1e-3 * np.abs(high - low).max() + 1e-3),
        f"{what} is not a straight line in its inputs.",
        hint="A linear model only multiplies its inputs by weights and adds a bias.",
    )


def shared_weights(first: Any, second: Any, what: str = "The model", *, hint: str = "") -> None:
    """For two models that should be separate, such as those from two calls of a builder."""
    expect.that(isinstance(second, Handle), f"{what} should be a model.", actual=type_name(second))
    expect.that(
        not probe(_share_weights, first, what, second),
        f"{what} is not a new model: it shares its weights with another.",
        hint=hint or "Training one would change the other. Create new layers for each model.",
    )


def _wrong_activations(network: Description, what: str, hidden: str, output: str | None) -> None:
    *after_hidden, after_output = network.activations or [None]
    for number, found in enumerate(after_hidden, start=1):
        expect.that(
            found,
            f"{what} has no activation after hidden layer {number}.",
            hint="With no activation between them, two linear layers add up to a single one.",
        )
        if hidden not in ("any", found):
            summary = f"{what} has the wrong activation after hidden layer {number}."
            expect.fail(summary, expected=hidden, actual=str(found))
    if after_output != output:
        problem = "the wrong" if output and after_output else "no" if output else "an"
        expect.fail(
            f"{what} has {problem} activation on its output.",
            expected=output or "none",
            actual=after_output or "none",
            hint="" if output else "End with a linear layer, so that any number can come out.",
        )


def _wrong_dropout(network: Description, what: str, rates: Sequence[float]) -> None:
    found, wanted = ([round(rate, 6) for rate in side] for side in (network.dropouts, rates))
    hint = ""
    if wanted and not found and network.traced:
        hint = "In training, no dropout layer or function runs on the way to the output."
    elif found == [round(1 - rate, 6) for rate in wanted]:
        hint = "The rate is the share to drop, not the share to keep."
    expect.equal(found, wanted, "The list of dropout rates", hint=hint)


def _share_weights(first: Any, second: Any) -> bool:
    """Runs in the student's kernel."""
    import sys

    torch = sys.modules.get("torch")
    if not (torch and isinstance(first, torch.nn.Module) and isinstance(second, torch.nn.Module)):
        return first is second
    trained = {id(weight) for weight in torch.nn.Module.parameters(first) if weight.requires_grad}
    return first is second or any(id(w) in trained for w in torch.nn.Module.parameters(second))
