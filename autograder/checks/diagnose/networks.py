"""Mistakes in a torch module, or in a Keras model on the torch backend.

The functions whose names start with an underscore run in the student's kernel.
"""

from typing import Any

import numpy as np

from autograder.checks import expect
from autograder.checks.diagnose.losses import loss_input
from autograder.checks.diagnose.predictions import DIVERGED_HINT
from autograder.checks.student import as_numbers, probe

_HUGE_WEIGHT = 1e8


def activation_on_logits(
    model: Any, inputs: Any, what: str = "The model", *, loss: Any = None
) -> None:
    """The model should give raw scores, or what `loss` expects. `inputs` is a few rows for it."""
    outputs = _reach(model, inputs, what)
    wanted = "logits" if loss is None else loss_input(loss)
    if wanted in ("probability", "probabilities", "log_probabilities"):
        is_log = wanted == "log_probabilities"
        expect.that(
            outputs.max() <= 0 if is_log else 0 <= outputs.min() <= outputs.max() <= 1,
            f"{what} does not give the {'log-' * is_log}probabilities that the loss expects.",
            hint="Choose the loss that takes logits, or end the model with the activation that "
            "this loss needs.",
        )
    elif outputs.min() > -1.001:
        squashed = outputs.max() < 1.001
        expect.fail(
            f"{what} has an activation on its logits.",
            hint="A sigmoid, softmax or tanh squeezes the scores, and the loss then squeezes them "
            "again, so the model can never be sure. End with a linear layer."
            if squashed
            else "A ReLU turns negative scores into 0 and passes no gradient back, so training can "
            "stall for good. End with a linear layer.",
        )


def missing_activation(model: Any, inputs: Any, what: str = "The model") -> None:
    """For a model that should have hidden layers. `inputs` is a few rows for it."""
    rows = np.asarray(inputs, dtype="float32")
    outputs = _reach(model, np.concatenate([rows, rows * 0, -rows]), what)
    high, middle, low = np.split(outputs, 3, axis=1)
    bend = np.abs(high + low - 2 * middle).reshape(len(outputs), -1).max(axis=1)
    size = np.abs(outputs).reshape(len(outputs), -1).max(axis=1)
    expect.that(
        (bend > 1e-3 * size).any(),
        f"{what} is linear: it has no activation between its layers.",
        hint="Linear layers in a row add up to a single linear layer. Put an activation such as "
        "ReLU after each hidden layer.",
    )


def diverged_weights(model: Any, what: str = "The model") -> None:
    """Also reads a scikit-learn estimator's coefficients."""
    expect.that(
        probe(_largest_weight, model, what) < _HUGE_WEIGHT,
        "Training diverged: the weights are huge or not numbers.",
        hint=DIVERGED_HINT,
    )


def untrained_weights(model: Any, what: str = "The model") -> None:
    """Knows an unfitted estimator, and dense layers that still have their starting weights."""
    expect.that(
        not probe(_is_untrained, model, what),
        f"{what} is untrained: its weights are still those that it started with.",
        hint="Train this very model, with an optimizer that was given its parameters, and do not "
        "create it again afterwards.",
    )


def _reach(model: Any, inputs: Any, what: str) -> Any:
    """Outputs under many large random weights, which show what the architecture can give."""
    outputs = probe(_outputs_with_random_weights, model, what, np.asarray(inputs))
    expect.that(outputs is not None, f"{what} should be a neural network.")
    return np.nan_to_num(as_numbers(outputs, f"{what}'s output", finite=False).astype(float))


def _outputs_with_random_weights(model: Any, inputs: Any) -> Any:
    import torch

    if not isinstance(model, torch.nn.Module):
        return None
    first = next((w for w in model.parameters() if w.is_floating_point()), torch.zeros(()))
    rows = torch.as_tensor(inputs).to(first.device, first.dtype)
    modes = [(module, module.training) for module in model.modules()]
    kept, outputs, generator = [], [], torch.Generator().manual_seed(0)
    try:
        with torch.no_grad():
            model.eval()(rows)  # lazy layers make their weights now
            kept = [(weight, weight.data) for weight in model.parameters() if weight.requires_grad]
            for _ in range(30):
                for weight, real in kept:
                    weight.data = 5 * torch.randn(real.shape, generator=generator).to(real)
                outputs.append(model(rows).cpu())
    finally:
        for weight, real in kept:
            weight.data = real
        for module, training in modes:
            module.training = training
    return torch.stack(outputs)


def _largest_weight(model: Any) -> float:
    import numpy as np

    if hasattr(model, "parameters"):
        blocks = [weight.detach().float().cpu().numpy() for weight in model.parameters()]
    else:
        last = model.steps[-1][1] if hasattr(model, "steps") else model
        blocks = getattr(last, "coefs_", [getattr(last, "coef_", 0)])
    return float(np.max([0, *(np.abs(block).max(initial=0) for block in blocks)]))


def _is_untrained(model: Any) -> bool:
    if hasattr(model, "get_params"):
        from sklearn.exceptions import NotFittedError
        from sklearn.utils.validation import check_is_fitted

        try:
            check_is_fitted(model)
        except NotFittedError:
            return True
        return False

    # torch draws a dense layer's weights evenly from +-1/sqrt(inputs), and Keras sets its biases
    # to 0. Any training pushes some weight past that edge. A few weights could stay inside by luck.
    variables = getattr(model, "trainable_variables", ())
    if biases := [variable.value for variable in variables if variable.name == "bias"]:
        return not any(bias.any() for bias in biases)
    layers = list(model.modules()) if hasattr(model, "modules") else []
    dense = [layer for layer in layers if type(layer).__name__ == "Linear"]
    shares = [layer.weight.detach().abs() * layer.in_features**0.5 for layer in dense]
    count = sum(share.numel() for share in shares)
    return (
        count >= 200
        and all(share.max() <= 1 + 1e-6 for share in shares)
        and abs(sum(float(share.sum()) for share in shares) / count - 0.5) < 0.1
        and all(weight.grad is None for weight in model.parameters())
    )
