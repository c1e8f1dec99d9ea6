"""An autograder for machine-learning notebooks. docs/python-api.md describes these names."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from autograder.authoring.build import build
    from autograder.authoring.new import new
    from autograder.checks import expect, metrics
    from autograder.classroom.run import grade
    from autograder.errors import AutograderError
    from autograder.kernel.devices import pick_device
    from autograder.local.live import check
    from autograder.local.notebook import check_notebook

__all__ = [
    "AutograderError",
    "build",
    "check",
    "check_notebook",
    "expect",
    "grade",
    "metrics",
    "new",
    "pick_device",
]

# Each name is imported when first used, so that `import autograder` takes no time.
_MODULES = {"expect": "checks.expect", "metrics": "checks.metrics"}
_HOMES = {
    "AutograderError": "errors",
    "build": "authoring.build",
    "check": "local.live",
    "check_notebook": "local.notebook",
    "grade": "classroom.run",
    "new": "authoring.new",
    "pick_device": "kernel.devices",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name in _MODULES:
            return importlib.import_module(f"{__name__}.{_MODULES[name]}")
        if name in _HOMES:
            return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
