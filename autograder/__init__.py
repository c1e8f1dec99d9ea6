"""An autograder for machine-learning notebooks. docs/python-api.md describes these names."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from autograder.authoring.build import build
    from autograder.authoring.calibration.run import calibrate
    from autograder.authoring.new import new
    from autograder.checks import diagnose, expect, metrics
    from autograder.classroom.export import export
    from autograder.classroom.pull import pull
    from autograder.classroom.push import push
    from autograder.classroom.run import grade
    from autograder.classroom.settle import settle
    from autograder.errors import AutograderError
    from autograder.local.live import check
    from autograder.local.notebook import check_notebook
    from autograder.local.submit import submit
    from autograder.runtime.guest.adaptations.libraries import pick_device

__all__ = [
    "AutograderError",
    "build",
    "calibrate",
    "check",
    "check_notebook",
    "diagnose",
    "expect",
    "export",
    "grade",
    "metrics",
    "new",
    "pick_device",
    "pull",
    "push",
    "settle",
    "submit",
]

# Each name is imported when first used, so that `import autograder` takes no time.
_CHECK_MODULES = {"diagnose", "expect", "metrics"}
_HOMES = {
    "AutograderError": "errors",
    "build": "authoring.build",
    "check": "local.live",
    "check_notebook": "local.notebook",
    "calibrate": "authoring.calibration.run",
    "export": "classroom.export",
    "pull": "classroom.pull",
    "push": "classroom.push",
    "grade": "classroom.run",
    "settle": "classroom.settle",
    "new": "authoring.new",
    "submit": "local.submit",
    "pick_device": "runtime.guest.adaptations.libraries",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name in _CHECK_MODULES:
            return importlib.import_module(f"{__name__}.checks.{name}")
        if name in _HOMES:
            return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
