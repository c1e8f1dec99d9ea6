"""A model's layers or steps as plain data, for questions that prescribe an architecture."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from autograder.checks import expect
from autograder.checks.diagnose.tracing import recorder, trace_both_modes
from autograder.checks.student import probe, type_name

_ACTIVATIONS = (
    *("ReLU", "ReLU6", "LeakyReLU", "PReLU", "RReLU", "ELU", "CELU", "SELU", "GELU", "SiLU", "GLU"),
    *("Mish", "Sigmoid", "LogSigmoid", "Hardsigmoid", "Hardswish", "Hardtanh", "Tanh", "Threshold"),
    *("Softplus", "Softsign", "Softmax", "LogSoftmax", "Softmin"),
    *("Tanhshrink", "Softshrink", "Hardshrink"),
)
# Hand-written activations are made of these.
_BENDS = ("Exp", "Log", "Log1p", "Sin", "Cos", "Atan", "Erf", "Abs", "Pow", "Square")
_BENDS_BY_CHOICE = ("Clamp", "Maximum", "Where")
_OTHER_LAYERS = ("Linear", "Dropout", "Conv1d", "Conv2d", "Conv3d", "Flatten", "Embedding")
_POOLS_AND_NORMS = ("MaxPool1d", "MaxPool2d", "AvgPool1d", "AvgPool2d", "BatchNorm", "LayerNorm")
_KINDS = {
    kind.lower(): kind
    for kind in (*_ACTIVATIONS, *_BENDS, *_BENDS_BY_CHOICE, *_OTHER_LAYERS, *_POOLS_AND_NORMS)
} | {
    "dense": "Linear",
    "swish": "SiLU",
    "expit": "Sigmoid",
    "exponential": "Exp",
    "clip": "Clamp",
    "dropout1d": "Dropout1d",
    "dropout2d": "Dropout2d",
    "alphadropout": "AlphaDropout",
}
_KERAS_SETTINGS = {"units": "out_features", "rate": "p"}


@dataclass(frozen=True)
class Layer:
    kind: str  # torch's name for it, such as "Linear" or "ReLU", or else its class
    parameters: int  # trainable ones; 0 for an estimator
    settings: dict[str, Any]  # such as out_features, p or max_depth


@dataclass(frozen=True)
class Description:
    kind: str
    layers: tuple[Layer, ...]
    parameters: int
    traced: bool = False  # otherwise the layers are those that the model declares
    dropout_in_evaluation: bool = False

    @property
    def kinds(self) -> list[str]:
        return [layer.kind for layer in self.layers]

    @property
    def widths(self) -> list[int]:
        """The number of outputs of each dense layer."""
        dense = [layer for layer in self.layers if layer.kind == "Linear"]
        return [layer.settings.get("out_features", 0) for layer in dense]

    @property
    def activations(self) -> list[str | None]:
        """The activation that follows each dense layer, or None where there is none."""
        following: list[list[str]] = []
        for kind in self.kinds:
            if kind == "Linear":
                following.append([])
            elif following:
                following[-1].append(kind)
        return [_activation_among(kinds) for kinds in following]

    @property
    def dropouts(self) -> list[float]:
        return [layer.settings.get("p", 0) for layer in self.layers if "Dropout" in layer.kind]


def describe(model: Any, inputs: Any = None, what: str = "The model") -> Description:
    """A network's layers in the order in which they run, or a scikit-learn pipeline's steps.

    `inputs` is a few rows for it. Without them, rows are made up if the weights show their width.
    """
    if isinstance(inputs, str):  # describe(model, what)
        inputs, what = None, inputs
    rows = None if inputs is None else np.asarray(inputs)
    if rows is not None and rows.dtype.kind == "O":  # a table of mixed types may still be numbers
        rows = _as_floats(rows)
    passes = probe(trace_both_modes, model, what, rows, probe(recorder, model, what))
    if passes:
        training, evaluation = passes
        weights = {key: size for call in training for key, size in call["weights"].items()}
        still_drops = any("Dropout" in layer.kind for layer in _layers_run(evaluation))
        layers = tuple(_layers_run(training))
        return Description(type_name(model), layers, sum(weights.values()), True, still_drops)
    found = probe(_list_layers, model, what)
    expect.that(found, f"{what} should be a network or an estimator.", actual=type_name(model))
    declared, parameters, is_network = found
    if not is_network:
        return Description(type_name(model), tuple(Layer(*step) for step in declared), 0)
    if rows is not None:
        model(rows)  # fails the check with the student's own error, if that stopped the trace
    layers = tuple(layer for entry in declared for layer in _library_layers(*entry))
    return Description(type_name(model), layers, parameters)


def _as_floats(rows: Any) -> Any:
    try:
        return rows.astype(float)
    except (TypeError, ValueError):
        return None


def _activation_among(kinds: list[str]) -> str | None:
    named = [kind for kind in kinds if kind in _ACTIVATIONS]
    hand_written = [kind for kind in kinds if kind in _BENDS + _BENDS_BY_CHOICE]
    return next(iter(named + hand_written), None)


def _kind(name: str) -> str | None:
    return _KINDS.get(name.replace("_", "").lower())


def _layers_run(calls: list[dict[str, Any]]) -> list[Layer]:
    layers: list[Layer] = []
    last_listed = 0
    for call in calls:
        name, settings, size = call["name"], call["settings"], sum(call["weights"].values())
        drops = settings.pop("drops", True)
        if "dropout" in name.lower() and not drops:
            continue
        count = len(layers)
        if call["source"] == "library":
            layers += _library_layers(name, size, settings)
        elif call["source"] == "student":
            if last_listed < call["first_call"]:  # nothing in it was listed
                layers.append(Layer(name, size, settings))
        elif call["source"] == "function":
            if (kind := _kind(name)) and (kind != "Linear" or settings):
                layers.append(Layer(kind, size, settings))
            elif name in ("add", "radd", "iadd") and layers and layers[-1].kind == "Linear":
                layers[-1] = replace(layers[-1], parameters=layers[-1].parameters + size)  # a bias
        if len(layers) > count:
            last_listed = call["index"]
    return layers


def _library_layers(name: str, size: int, settings: dict[str, Any]) -> list[Layer]:
    """A Keras layer may hold its activation, which is listed as a layer of its own."""
    settings = {_KERAS_SETTINGS.get(key, key): value for key, value in settings.items()}
    kind = "Linear" if name in ("Dense", "LazyLinear") else name
    layers = [] if name in ("Activation", "InputLayer") else [Layer(kind, size, settings)]
    activation = settings.get("activation") or "linear"
    if activation != "linear" and name.startswith(("Dense", "Conv", "Activation")):
        layers.append(Layer(_kind(activation) or activation, 0, {}))
    return layers


def _list_layers(model: Any) -> Any:
    """What is declared. Runs in the student's kernel."""
    import sys

    torch = sys.modules.get("torch")

    def plain(settings: dict[str, Any]) -> dict[str, Any]:
        simple = (bool, int, float, str, type(None))
        return {
            name: value
            for name, value in settings.items()
            if all(isinstance(v, simple) for v in (value if type(value) is tuple else [value]))
            if not name.startswith("_")
        }

    def count(module: Any) -> int:
        assert torch
        weights = torch.nn.Module.parameters(module)
        return sum(
            w.numel() for w in weights if w.requires_grad and not torch.nn.parameter.is_lazy(w)
        )

    def steps(estimator: Any) -> list[Any]:
        estimator = getattr(estimator, "best_estimator_", estimator)
        for name in ("steps", "transformers", "transformer_list"):
            parts = getattr(estimator, name, None)
            if isinstance(parts, list) and parts and all(type(part) is tuple for part in parts):
                inner = [part[1] for part in parts if hasattr(part[1], "get_params")]
                return [step for part in inner for step in steps(part)]
        settings = {k: v for k, v in estimator.get_params().items() if "__" not in k}
        return [(type(estimator).__name__, 0, plain(settings))]

    def layers(module: Any) -> list[Any]:
        kind, is_keras = type(module).__name__, hasattr(module, "trainable_variables")
        assert torch
        children = getattr(module, "layers", ()) if is_keras else torch.nn.Module.children(module)
        if parts := list(children):
            return [layer for part in parts for layer in layers(part)]
        if not is_keras:
            return [(kind, count(module), plain(vars(module)))]
        is_built_in = type(module).__module__.startswith("keras.")
        settings = plain(module.get_config()) if is_built_in else {}
        return [] if kind == "InputLayer" else [(kind, count(module), settings)]

    if isinstance(model, type):
        return None
    if torch and isinstance(model, torch.nn.Module):
        return layers(model), count(model), True
    try:
        return steps(model), 0, False
    except Exception:  # it has no get_params, or one that is not like scikit-learn's
        return None
