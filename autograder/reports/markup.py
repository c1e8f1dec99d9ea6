"""Untrusted Markdown, LaTeX and HTML as inert markup that needs no outside asset."""

import re
from collections.abc import Sequence
from functools import lru_cache
from html import escape
from typing import Any

import nh3
from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from markupsafe import Markup
from mdit_py_plugins.amsmath import amsmath_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin

from autograder.reports import highlight

# Past these, text is shown as it was typed: the parsers are slow on huge or deeply nested input.
MAX_MARKDOWN_CHARACTERS = 50_000  # not counting pasted images
MAX_FORMULA_CHARACTERS = 4_000
MAX_TAGS = 10_000

EMBEDDED_IMAGE = re.compile(r"data:image/(?:png|jpeg|gif|webp);base64,[A-Za-z0-9+/=]*")
# An HTML parser repeats these tags in every paragraph for which they are left open, and merges
# only those with equal attributes. With attributes, a few kilobytes can grow to a gigabyte.
REPEATED_TAG = re.compile(
    r"<(a|b|big|code|em|font|i|nobr|s|small|strike|strong|tt|u)[\s/]([^<>]*)>?", re.IGNORECASE
)
LINK_TARGET = re.compile(r"""\bhref=["']?(https?://[^"'\s]{1,1000})""")
MACRO_DEFINITION = re.compile(r"\\(?:def|(?:re)?new(?:command|environment))(?![a-zA-Z])")
# A sum of money: the next dollar sign starts a formula or another sum, so it ends nothing.
PRICE = re.compile(r"\$\d[^$]{0,4000}+(?:(?<=[\s(])\$|\$\d)")
SURROGATE = re.compile("[\ud800-\udfff]")

HTML_TAGS = """a b blockquote br caption code dd del div dl dt em h1 h2 h3 h4 h5 h6 hr i img kbd li
    mark ol p pre s small span strong sub sup table tbody td tfoot th thead tr u ul""".split()  # noqa: SIM905
MATH_TAGS = """math menclose mfrac mi mn mo mover mpadded mphantom mroot mrow mspace msqrt mstyle
    msub msubsup msup mtable mtd mtext mtr munder munderover""".split()  # noqa: SIM905
MATH_ATTRIBUTES = """accent columnalign display displaystyle fence form linethickness mathvariant
    movablelimits stretchy width""".split()  # noqa: SIM905


def _safe_attribute(tag: str, name: str, value: str) -> str | None:
    if name == "src":  # a remote image would tell its owner when the page was opened
        return value if EMBEDDED_IMAGE.fullmatch(value) else None
    if name == "href":
        return value if value.startswith(("https://", "http://")) else None
    return value


CLEANER = nh3.Cleaner(
    tags={*HTML_TAGS, *MATH_TAGS},
    attributes={
        "*": set(),
        "a": {"href"},
        "img": {"src"},
        "ol": {"start"},
        "td": {"colspan", "rowspan"},
        "th": {"colspan", "rowspan"},
        **{tag: set(MATH_ATTRIBUTES) for tag in MATH_TAGS},
    },
    attribute_filter=_safe_attribute,
    set_tag_attribute_values={"img": {"alt": "Image from the notebook"}},
    url_schemes={"http", "https", "data"},
)


def encodable(text: str) -> str:
    """Without lone surrogates, which JSON allows and UTF-8 does not."""
    try:
        text.encode()
    except UnicodeEncodeError:
        return SURROGATE.sub("\ufffd", text)
    return text


def html(source: str) -> Markup:
    """Only text, tables, links, embedded images and maths are left."""
    if source.count("<") > MAX_TAGS:
        return _as_typed(source)
    return Markup(CLEANER.clean(REPEATED_TAG.sub(_without_attributes, encodable(source))))


def _without_attributes(tag: re.Match[str]) -> str:
    target = LINK_TARGET.search(tag[2]) if tag[1] in "aA" else None
    return f'<a href="{target[1]}">' if target else f"<{tag[1]}>"


def markdown(source: str) -> Markup:
    # The cache is for the instructor's text, which every notebook repeats, not for pasted images.
    return (_cached_markdown if len(source) < 10_000 else _markdown)(source)


def _markdown(source: str) -> Markup:
    # Pasted images go around the parser, which would take a second for each large one.
    images: dict[str, str] = {}

    def set_aside(image: re.Match[str]) -> str:
        stand_in = f"data:image/png;base64,{len(images)}"
        images[stand_in] = image[0]
        return stand_in

    text = EMBEDDED_IMAGE.sub(set_aside, encodable(source))
    if len(text) > MAX_MARKDOWN_CHARACTERS:
        return _as_typed(text)
    cleaned = html(_parser().render(text))
    return Markup(EMBEDDED_IMAGE.sub(lambda found: images.pop(found[0], ""), cleaned))


_cached_markdown = lru_cache(maxsize=512)(_markdown)


def _as_typed(source: str) -> Markup:
    return Markup("<pre>{}</pre>").format(highlight.shorten(source, MAX_MARKDOWN_CHARACTERS))


def _formula(latex: str, display: bool) -> str:
    from latex2mathml.converter import convert  # slow to import, and many notebooks have no maths

    # A few macros that call each other expand to gigabytes.
    if len(latex) <= MAX_FORMULA_CHARACTERS and not MACRO_DEFINITION.search(latex):
        try:
            known = latex.replace("{aligned}", "{align*}")
            return convert(known, display="block" if display else "inline")
        except Exception:  # the converter's errors share no base class
            pass
    return f"<code>{escape(latex)}</code>"


def _price(state: StateInline, silent: bool) -> bool:
    if not PRICE.match(state.src, state.pos):
        return False
    if not silent:
        state.pending += "$"
    state.pos += 1
    return True


def _heading(renderer: Any, tokens: Sequence[Token], index: int, *_: Any) -> str:
    """A notebook's headings rank below those of the page around it."""
    token = tokens[index]
    return f"<{'/' if token.nesting < 0 else ''}h{min(int(token.tag[1]) + 2, 6)}>"


@lru_cache(maxsize=1)
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    parser.use(
        dollarmath_plugin,
        allow_labels=False,
        allow_blank_lines=False,
        double_inline=True,
        renderer=lambda latex, options: _formula(latex, options["display_mode"]),
    )
    parser.inline.ruler.before("math_inline", "price", _price)
    parser.use(amsmath_plugin, renderer=lambda latex: _formula(latex, True))
    parser.add_render_rule("heading_open", _heading)
    parser.add_render_rule("heading_close", _heading)
    return parser
