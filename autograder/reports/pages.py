"""The templates and the look that every page shares."""

import base64
import hashlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from autograder.records.grades import format_points
from autograder.reports import cell_outputs, highlight, markup

TEMPLATES = Path(__file__).with_name("templates")


@cache
def asset(name: str) -> Markup:
    """A style sheet or script of ours, to be written into a page."""
    return Markup((TEMPLATES / name).read_text(encoding="utf-8"))


def script_hash(name: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(asset(name).encode()).digest()).decode()


def _percent(part: float | None, whole: float) -> int:
    return round(100 * min(max((part or 0) / whole, 0), 1)) if whole else 0


def _counted(count: float, noun: str) -> str:
    return f"{count:,g} {noun}{'' if count == 1 else 's'}"


def _figure(value: float) -> str:
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e9 else f"{value:.4g}"


def prepare(templates: Environment) -> Environment:
    """Give an environment what the shared templates need."""
    templates.autoescape = templates.trim_blocks = templates.lstrip_blocks = True
    templates.auto_reload = False
    templates.undefined = StrictUndefined
    templates.globals.update(asset=asset, script_hash=script_hash, percent=_percent)
    templates.tests.update(telling=cell_outputs.tell)
    templates.filters.update(
        counted=_counted,
        figure=_figure,
        markdown=markup.markdown,
        outputs=cell_outputs.render,
        points=format_points,
        python=highlight.python,
    )
    return templates


_ENVIRONMENT = prepare(Environment(loader=FileSystemLoader(TEMPLATES)))


def compile_templates() -> None:
    for name in ("document", "parts", "feedback", "staff_parts", "report"):
        _ENVIRONMENT.get_template(f"{name}.html")


def render(template: str, **context: object) -> str:
    return "".join(pieces(template, **context))


def pieces(template: str, **context: object) -> Iterator[str]:
    """A page bit by bit, since one with many figures would take several times its size at once."""
    stream = _ENVIRONMENT.get_template(template).stream(context)
    stream.enable_buffering(100)
    return map(markup.encodable, stream)
