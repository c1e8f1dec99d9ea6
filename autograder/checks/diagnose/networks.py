"""Mistakes in a torch module, or in a Keras model on the torch backend.

The functions whose names start with an underscore run in the student's kernel.
"""

from typing import Any

import numpy as np

from autograder.checks import expect
from autograder.checks.diagnose.losses import loss_input
from autograder.checks.diagnose.predictions import DIVERGED_HINT, NAN_HINT
from autograder.checks.student import as_numbers, probe

_HUGE_WEIGHT = 1e8


def activation_on_logits(
    model: Any, inputs: Any, what: str = "The model", *, loss: Any = None
) -> None:
    """The model should give raw scores, or what `loss` expects. `inputs` is a few rows for it."""
    outputs = _possible_outputs(model, inputs, what)
    if outputs is None:
        return
    wanted = "logits" if loss is None else loss_input(loss)
    if wanted in ("probability", "probabilities", "log_probabilities"):
        is_log = wanted == "log_probabilities"
        lowest, highest = (-np.inf, 0) if is_log else (0, 1)
        expect.that(
            outputs.min() >= lowest and outputs.max() <= highest,
            f"{what} does not give the {'log-' if is_log else ''}probabilities that the loss "
            "expects.",
            hint="Choose the loss that takes logits, or end the model with the activation that "
            "this loss needs.",
        )
    elif outputs.min() > -1.001:
        if outputs.max() < 1.001:
            seen = "Whatever the weights, something squeezes the scores to between -1 and 1."
        elif outputs.min() == 0:
            seen = "Whatever the weights, no score is negative, as after a ReLU."
        else:
            seen = "Whatever the weights, no score falls below -1."
        summary = f"{what} has an activation on its logits."
        expect.fail(summary, hint=f"{seen} End with a linear layer.")


def missing_activation(model: Any, inputs: Any, what: str = "The model") -> None:
    """For a model that should have hidden layers. `inputs` is a few rows for it."""
    rows = np.asarray(inputs, dtype="float32")
    outputs = _possible_outputs(model, np.concatenate([rows, rows * 0, -rows]), what)
    if outputs is None or outputs.shape[1:2] != (3 * len(rows),):
        return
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
    largest = probe(_largest_weight, model, what)
    expect.that(not np.isnan(largest), f"{what} has weights that are NaN.", hint=NAN_HINT)
    summary = "Training diverged: the weights are huge."
    expect.that(largest < _HUGE_WEIGHT, summary, hint=DIVERGED_HINT)


def untrained_weights(model: Any, what: str = "The model") -> None:
    """Knows an unfitted estimator, and dense layers that still have their starting weights."""
    expect.that(
        not probe(_is_untrained, model, what),
        f"{what} is untrained: its weights are still those that it started with.",
        hint="No training has reached the model that has this name at the end of the question.",
    )


def _possible_outputs(model: Any, inputs: Any, what: str) -> Any:
    """Those under many large random weights show what the architecture can give. None in doubt."""
    outputs = probe(_outputs_with_random_weights, model, what, np.asarray(inputs))
    expect.that(outputs is not False, f"{what} should be a neural network.")
    if outputs is None:
        return None
    numbers = as_numbers(outputs, f"{what}'s output", finite=False).astype(float)
    finite = numbers[np.isfinite(numbers)]
    if not finite.size or finite.min() == finite.max():  # a constant shows nothing of its layers
        return None
    return np.nan_to_num(numbers)


def _outputs_with_random_weights(model: Any, inputs: Any) -> Any:
    import torch

    if not isinstance(model, torch.nn.Module):
        return False

    def weights() -> Any:
        return torch.nn.Module.parameters(model)  # the model may use the name for something else

    first = next((w for w in weights() if w.is_floating_point()), torch.zeros(()))
    rows = torch.as_tensor(inputs).to(first.device)
    takes_ids = any(
        isinstance(layer, torch.nn.Embedding) for layer in torch.nn.Module.modules(model)
    )
    if takes_ids and rows.is_floating_point():
        return None
    rows = rows.long() if takes_ids else rows.to(first.dtype)
    modes = [(module, module.training) for module in torch.nn.Module.modules(model)]
    kept, outputs, generator = [], [], torch.Generator().manual_seed(0)
    try:
        for module, _ in modes:
            module.training = False  # eval() would call a `train` that may be the student's loop
        with torch.no_grad():
            if not isinstance(model(rows), torch.Tensor):  # lazy layers make their weights now
                return None
            kept = [(weight, weight.data) for weight in weights() if weight.requires_grad]
            for _ in range(30):
                for weight, real in kept:
                    weight.data = 5 * torch.randn(real.shape, generator=generator).to(real)
                try:
                    outputs.append(model(rows).cpu())
                except Exception:  # it ran with its own weights, so ours are the cause
                    return None
    finally:
        for weight, real in kept:
            weight.data = real
        for module, training in modes:
            module.training = training
    return torch.stack(outputs) if kept else None


def _largest_weight(model: Any) -> float:
    """0 for a model whose weights are nowhere that we know of."""
    import sys

    import numpy as np

    torch = sys.modules.get("torch")

    def sizes(weights: Any) -> list[float]:
        if isinstance(weights, dict):
            weights = list(weights.values())
        if isinstance(weights, list | tuple):
            return [size for part in weights if hasattr(part, "dtype") for size in sizes(part)]
        if torch and isinstance(weights, torch.Tensor) and not torch.nn.parameter.is_lazy(weights):
            weights = weights.detach().to_dense().abs().float().cpu().numpy()
        if isinstance(weights, np.ndarray) and weights.dtype.kind == "f":
            return [np.abs(weights).max(initial=0)]
        return []

    if torch and isinstance(model, torch.nn.Module):
        found = sizes(list(torch.nn.Module.parameters(model)))
    else:
        while type(model).__name__ == "Pipeline" and getattr(model, "steps", None):
            model = model.steps[-1][1]
        names = ("coefs_", "coef_", "parameters")
        found = [size for name in names for size in sizes(getattr(model, name, None))]
        if not isinstance(model, type) and callable(getattr(model, "parameters", None)):
            try:
                found += sizes(list(model.parameters()))
            except Exception:  # a method of that name need not be like torch's
                return 0.0
    return float(np.max([0, *found]))


def _is_untrained(model: Any) -> bool:
    import sys

    while type(model).__name__ == "Pipeline" and getattr(model, "steps", None):
        model = model.steps[-1][1]
    # An estimator of the student's own need not mark itself as fitted in scikit-learn's way.
    is_sklearns = type(model).__module__.startswith("sklearn.") and hasattr(model, "fit")
    if is_sklearns or hasattr(type(model), "__sklearn_is_fitted__"):
        from sklearn.exceptions import NotFittedError
        from sklearn.utils.validation import check_is_fitted

        try:
            check_is_fitted(model)
        except NotFittedError:
            return True
        except Exception:  # it is put together wrongly, which is another mistake
            return False
        return False

    torch = sys.modules.get("torch")
    if not (torch and isinstance(model, torch.nn.Module)):
        return False
    # torch draws a dense layer's weights evenly from +-1/sqrt(inputs), and Keras sets its biases
    # to 0. Any training pushes some weight past that edge. A few weights could stay inside by luck.
    variables = getattr(model, "trainable_variables", ())
    if biases := [variable.value for variable in variables if variable.name == "bias"]:
        return not any(bias.any() for bias in biases)
    dense = [layer for layer in torch.nn.Module.modules(model) if type(layer) is torch.nn.Linear]
    dense = [layer for layer in dense if layer.weight.requires_grad]
    shares = [layer.weight.detach().abs() * layer.in_features**0.5 for layer in dense]
    count = sum(share.numel() for share in shares)
    return (
        count >= 200
        and all(share.max() <= 1 + 1e-6 for share in shares)
        and abs(sum(float(share.sum()) for share in shares) / count - 0.5) < 0.1
        and all(weight.grad is None for weight in torch.nn.Module.parameters(model))
    )
