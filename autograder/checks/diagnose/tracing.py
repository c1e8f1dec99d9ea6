"""Watches a forward pass of a torch module, or of a Keras model on the torch backend.

Both functions run in the student's kernel, so each stands alone.
"""

from typing import Any


def trace_both_modes(model: Any, inputs: Any, record: Any) -> Any:
    """The calls of a pass in training mode and of one in evaluation mode. None if it cannot run."""
    import contextlib
    import copy
    import random
    import sys
    import warnings

    import numpy as np

    torch = sys.modules.get("torch")
    if torch is None or not isinstance(model, torch.nn.Module):
        return None
    is_keras = hasattr(model, "trainable_variables")

    def weights_of(network: Any) -> list[Any]:
        return list(torch.nn.Module.parameters(network))  # the model may use the name otherwise

    def with_weights(network: Any) -> Any:
        """A pass would make the missing weights, so a model that lacks some is copied."""
        if is_keras and not network.built:
            with contextlib.suppress(Exception):  # a subclass need not be able to make a copy
                return sys.modules["keras"].models.clone_model(network)
        is_lazy = any(map(torch.nn.parameter.is_lazy, weights_of(network)))
        return copy.deepcopy(network) if is_lazy else network

    def made_up_rows() -> list[Any]:
        """One batch for each width that a weight suggests. Those that do not fit will raise."""
        shapes = []
        with contextlib.suppress(AttributeError):
            shapes.append(tuple(model.input_shape[1:]))
        for weight in weights_of(model):
            if not torch.nn.parameter.is_lazy(weight) and weight.ndim == 2:
                shapes += [(weight.shape[1],), (weight.shape[0],)]
        known = [shape for shape in shapes if all(isinstance(size, int) for size in shape)]
        generator = np.random.default_rng(0)
        return [generator.normal(size=(8, *shape)) for shape in dict.fromkeys(known)]

    @contextlib.contextmanager
    def left_as_it_was(network: Any) -> Any:
        modules = list(torch.nn.Module.modules(network))
        attributes = [dict(vars(module)) for module in modules]
        buffers = [
            (module, name, buffer)
            for module in modules
            for name, buffer in torch.nn.Module.named_buffers(module, recurse=False)
        ]
        state = [buffer for _, _, buffer in buffers]
        state += [weight for weight in weights_of(network) if not weight.requires_grad]
        if is_keras:  # these include the seeds of its dropout
            state += [variable.value for variable in network.non_trainable_variables]
        values = [(t, t.detach().clone()) for t in state if not torch.nn.parameter.is_lazy(t)]
        try:
            yield modules
        finally:
            for tensor, value in values:
                tensor.data.copy_(value)
            for module, name, buffer in buffers:
                setattr(module, name, buffer)
            for module, before in zip(modules, attributes, strict=True):
                vars(module).update({"training": before["training"]} if is_keras else before)

    def run(rows: Any, training: bool) -> Any:
        network = with_weights(model)
        first = next((w for w in weights_of(network) if w.is_floating_point()), torch.zeros(()))
        batch = torch.tensor(rows if len(rows) > 1 else rows.repeat(2, axis=0))  # for batch norm
        with left_as_it_was(network) as modules:
            takes_ids = any(isinstance(module, torch.nn.Embedding) for module in modules)
            keeps_type = takes_ids and not batch.is_floating_point()
            batch = batch.to(first.device, None if keeps_type else first.dtype)
            for module in modules:
                module.training = training  # `train` may be the student's own loop
            named = {"training": training} if is_keras else {}
            if network is not model or (is_keras and not network.built):
                network(batch)  # makes the missing weights, which is no part of the pass
            return record(lambda: network(batch, **named), batch)

    python_state, numpy_state = random.getstate(), np.random.get_state()
    devices = range(torch.cuda.device_count()) if torch.cuda.is_initialized() else []
    try:
        with torch.random.fork_rng(devices), warnings.catch_warnings(action="ignore"):
            for rows in made_up_rows() if inputs is None else [inputs]:
                with contextlib.suppress(Exception), torch.no_grad():
                    return run(rows, training=True), run(rows, training=False)
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
    return None


def recorder(_: Any) -> Any:
    """Gives `record(forward, batch)`, which lists the calls that lead from batch to output.

    A call is a dictionary of its `name`, its `settings`, the sizes of the trainable `weights` that
    it uses, by their ids, and its `source`: "function", "library" or "student".
    """
    import sys

    torch: Any = sys.modules.get("torch")
    products = {"linear", "matmul", "rmatmul", "mm", "mv", "addmm", "einsum"}
    may_be_relu = {"clamp", "clamp_min", "clip", "maximum", "max", "where", "mul"}

    def tensors_in(value: Any) -> list[Any]:
        if isinstance(value, dict):
            value = list(value.values())
        if isinstance(value, list | tuple):
            return [tensor for part in value for tensor in tensors_in(part)]
        return [value] if isinstance(value, torch.Tensor) else []

    def is_library_layer(module: Any) -> bool:
        home, name = type(module).__module__, type(module).__name__
        if home.startswith("keras."):
            return not hasattr(module, "layers") and name not in ("Lambda", "TorchModuleWrapper")
        is_leaf = not list(torch.nn.Module.children(module))
        return home.startswith("torch.nn.") and (is_leaf or name == "MultiheadAttention")

    def layer_settings(module: Any, given: Any, output: Any) -> dict[str, Any]:
        if not hasattr(module, "trainable_variables"):
            return {**vars(module), "drops": module.training}
        settings = module.get_config()
        if activation := getattr(module, "activation", None):
            settings["activation"] = getattr(activation, "__name__", type(activation).__name__)
        if "rate" in settings and given:
            settings["drops"] = not torch.equal(given[0], output)
        return dict(settings)

    def plain(settings: dict[str, Any]) -> dict[str, Any]:
        simple = (bool, int, float, str, type(None))
        return {
            name: value
            for name, value in settings.items()
            if all(isinstance(v, simple) for v in (value if type(value) is tuple else [value]))
            if not name.startswith("_")
        }

    def record(forward: Any, batch: Any) -> list[dict[str, Any]]:
        calls: list[dict[str, Any]] = [{"name": "input", "parents": [], "weights": {}}]
        made_by = {batch: 0}  # tensors hash by identity
        weights_in: dict[Any, dict[int, int]] = {}  # for tensors made of weights alone, as in w.T
        open_layers: list[tuple[Any, int]] = []

        def weights_behind(tensor: Any) -> dict[int, int]:
            own = {id(tensor): tensor.numel()} if tensor.requires_grad else {}
            return weights_in.get(tensor, own)

        def add(name: str, source: str, given: list[Any], output: Any, settings: Any) -> None:
            weights = {}
            for tensor in given:
                if tensor not in made_by:
                    weights.update(weights_behind(tensor))
            parents = [made_by[tensor] for tensor in given if tensor in made_by]
            if not parents:
                weights_in.update(dict.fromkeys(tensors_in(output), weights))
                return
            if any(is_library_layer(module) for module, _ in open_layers):
                source = "inside a layer"
            made_by.update(dict.fromkeys(tensors_in(output), len(calls)))
            call = {"name": name, "source": source, "settings": plain(settings)}
            calls.append({**call, "parents": parents, "weights": weights})

        def dense_width(name: str, operands: list[Any], output: Any) -> int | None:
            left, right = operands[-2:] if name == "addmm" else operands[:2]
            if (left in made_by) == (right in made_by):
                return None
            weight = left if right in made_by else right
            if not (weights_behind(weight) or isinstance(weight, torch.nn.Parameter)):
                return None
            if weight.ndim == 1:
                return 1
            return int(weight.shape[0] if weight is left and name != "einsum" else output.shape[-1])

        class Watch(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
            def __torch_function__(
                self, function: Any, _: Any, given: Any = (), named: Any = None
            ) -> Any:
                name, named = getattr(function, "__name__", "").strip("_"), named or {}
                operands = tensors_in([given, named])
                before = [t.clone() for t in operands if name in may_be_relu and t in made_by]
                output = function(*given, **named)
                if not tensors_in(output) or name.endswith("_like"):
                    return output
                settings: dict[str, Any] = {}
                if name in products and len(operands) > 1:
                    if width := dense_width(name, operands, output):
                        name, settings = "Linear", {"out_features": width}
                elif "dropout" in name:
                    options = dict(zip(("input", "p", "train"), given, strict=False)) | named
                    drops = options.get("training", options.get("train", True))
                    settings = {"p": float(options.get("p", 0.5)), "drops": bool(drops)}
                elif isinstance(output, torch.Tensor) and output.is_floating_point():
                    signed = [t for t in before if t.dtype == output.dtype and (t < 0).any()]
                    if any(torch.equal(t.relu(), output) for t in signed):
                        name = "relu"
                add(name, "function", operands, output, settings)
                return output

        def enter(module: Any, _: Any) -> None:
            open_layers.append((module, len(calls)))

        def leave(module: Any, given: Any, output: Any) -> None:
            _, first_call = open_layers.pop()
            if is_library_layer(module):
                source, settings = "library", layer_settings(module, given, output)
            elif open_layers and not list(torch.nn.Module.children(module)):
                source, settings = "student", dict(vars(module))
            else:
                return
            count = len(calls)
            add(type(module).__name__, source, tensors_in(output), output, settings)
            if len(calls) > count:
                calls[-1]["first_call"] = first_call
                for inner in calls[first_call:-1]:
                    calls[-1]["weights"].update(inner["weights"])

        hooks = torch.nn.modules.module
        with (
            hooks.register_module_forward_pre_hook(enter),
            hooks.register_module_forward_hook(leave),
            Watch(),
        ):
            output = forward()
        # A result that is thrown away is no part of the network. If the way back is lost, as it
        # is through NumPy, this raises and the model is described by what it declares.
        needed = {made_by[tensor] for tensor in tensors_in(output) if tensor in made_by}
        for index in range(max(needed), 0, -1):
            if index in needed:
                needed.update(calls[index]["parents"])
        return [{**calls[index], "index": index} for index in sorted(needed - {0})]

    return record
