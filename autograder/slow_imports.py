"""Importing a library without an optional part of it that is slow to import and of no use here."""

import contextlib
import sys
from collections.abc import Iterator

# Wherever JupyterLab is installed, nbformat's jsonschema spends most of a second on this.
URL_GRAMMAR = "rfc3987_syntax"


@contextlib.contextmanager
def hidden(module: str) -> Iterator[None]:
    """`module` seems not to be installed, unless it has been imported already."""
    sys.modules.setdefault(module, None)  # type: ignore[arg-type]
    try:
        yield
    finally:
        if sys.modules[module] is None:
            del sys.modules[module]
