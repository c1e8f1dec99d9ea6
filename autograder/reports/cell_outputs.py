"""A cell's nbformat outputs as inert HTML. Student code wrote them, so no field can be trusted."""

import base64
import re
from collections.abc import Iterable
from typing import Any

from markupsafe import Markup

from autograder.reports import highlight, markup

IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")
# Such HTML means nothing once it is cleaned (scikit-learn's diagrams, Plotly), so its text is used.
INTERACTIVE = re.compile(r"<(?:script|input|iframe|svg)\b", re.IGNORECASE)

TEXT = Markup('<pre class="output {}" tabindex="0">{}</pre>')
RICH = Markup('<div class="output prose" tabindex="0">{}</div>')
IMAGE = Markup('<div class="output"><img alt="Figure drawn by this cell" src="data:{};base64,')
NOT_SHOWN = Markup('<p class="output muted">An output that cannot be shown here.</p>')


def render(outputs: Iterable[Any]) -> Markup:
    return Markup("").join(_output(output) for output in outputs if isinstance(output, dict))


def tell(outputs: Iterable[Any], problem: str) -> bool:
    """Whether an error among the outputs already says what a cell's `problem` does."""
    errors = (_text(output.get("evalue")) for output in outputs if isinstance(output, dict))
    return any(message and problem.endswith(message) for message in errors)


def _output(output: dict[str, Any]) -> Markup:
    kind, data = output.get("output_type"), output.get("data")
    if kind == "stream":
        style = "stderr" if output.get("name") == "stderr" else ""
        return TEXT.format(style, highlight.terminal(_text(output.get("text"))))
    if kind == "error":
        name = f"{_text(output.get('ename'))}: {_text(output.get('evalue'))}"
        return TEXT.format(
            "error", highlight.terminal(_text(output.get("traceback"), "\n") or name)
        )
    return _richest(data) if isinstance(data, dict) else NOT_SHOWN


def _richest(data: dict[str, Any]) -> Markup:
    for image_type in IMAGE_TYPES:
        if image := _decoded(_text(data.get(image_type))):
            return _image(image_type, image)
    if svg := _text(data.get("image/svg+xml")):
        # As the source of an <img>, an SVG can run no script and load nothing.
        return _image("image/svg+xml", svg.encode(errors="replace"))
    plain, html = _text(data.get("text/plain")), _text(data.get("text/html"))
    if html and not (plain and INTERACTIVE.search(html)):
        return RICH.format(markup.html(html))
    if source := _text(data.get("text/markdown")) or _text(data.get("text/latex")):
        return RICH.format(markup.markdown(source))
    return TEXT.format("", highlight.terminal(plain)) if plain else NOT_SHOWN


def _image(image_type: str, content: bytes) -> Markup:
    return IMAGE.format(image_type) + Markup(base64.b64encode(content).decode() + '"></div>')


def _decoded(encoded: str) -> bytes:
    try:
        return base64.b64decode(encoded)
    except ValueError:
        return b""


def _text(value: Any, separator: str = "") -> str:
    """nbformat allows a string or a list of them."""
    if isinstance(value, list):
        return separator.join(part for part in value if isinstance(part, str))
    return value if isinstance(value, str) else ""
