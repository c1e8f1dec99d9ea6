"""A model's layers or steps as plain data, for questions that prescribe an architecture."""

from dataclasses import dataclass
from typing import Any

from autograder.checks import expect
from autograder.checks.student import probe, type_name


@dataclass(frozen=True)
class Layer:
    kind: str  # its class, such as "Linear" or "StandardScaler"; Keras's Dense counts as "Linear"
    parameters: int  # trainable ones; 0 for an estimator
    settings: dict[str, Any]  # such as out_features, p or max_depth


@dataclass(frozen=True)
class Description:
    kind: str
    layers: tuple[Layer, ...]
    parameters: int

    @property
    def kinds(self) -> list[str]:
        return [layer.kind for layer in self.layers]

    @property
    def widths(self) -> list[int]:
        """The number of outputs of each dense layer."""
        return [layer.settings["out_features"] for layer in self.layers if layer.kind == "Linear"]

    @property
    def dropouts(self) -> list[float]:
        return [layer.settings["p"] for layer in self.layers if layer.kind == "Dropout"]


def describe(model: Any, what: str = "The model") -> Description:
    """A torch or Keras model's layers as they were declared, or a scikit-learn pipeline's steps.

    An activation that `forward` calls as a function is no layer: see `missing_activation`.
    """
    found = probe(_list_layers, model, what)
    expect.that(found, f"{what} should be a network or an estimator.", actual=type_name(model))
    layers, parameters = found
    return Description(type_name(model), tuple(Layer(*layer) for layer in layers), parameters)


def _list_layers(model: Any) -> Any:
    """Runs in the student's kernel."""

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
        if parts := list(getattr(module, "layers", ()) if is_keras else module.children()):
            return [layer for part in parts for layer in layers(part)]
        if not is_keras:
            return [(kind, count(module), plain(vars(module)))]
        renamed = {"units": "out_features", "rate": "p"}
        settings = {renamed.get(k, k): v for k, v in plain(module.get_config()).items()}
        kind = "Linear" if kind == "Dense" else kind
        return [] if kind == "InputLayer" else [(kind, count(module), settings)]

    if isinstance(model, type):
        return None
    if torch and isinstance(model, torch.nn.Module):
        return layers(model), count(model)
    return (steps(model), 0) if hasattr(model, "get_params") else None
