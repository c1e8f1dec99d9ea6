"""Untrusted text and outputs become HTML, whatever they hold."""

import html
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autograder.reports import cell_outputs, highlight, markup
from autograder.reports.fingerprints import statements
from tests.reports.generated_class import display

seeded = settings(derandomize=True, deadline=None, max_examples=150, database=None)
PIECES = [*"\"'\\\n\r#<>&$(){}[]?!%;,._^1eax² \ud800", '"""', "\x1b[", "31m", "$$", "\\frac", "def"]
text = st.lists(st.sampled_from(PIECES), max_size=40).map("".join)
anything = st.recursive(
    st.none() | st.integers() | text,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(text, inner, max_size=2),
    max_leaves=4,
)
MIME_TYPES = ["image/png", "image/svg+xml", "text/html", "text/markdown", "text/plain"]
output = st.fixed_dictionaries(
    {},
    optional={
        "output_type": st.sampled_from(["stream", "error", "display_data"]) | anything,
        "data": st.dictionaries(st.sampled_from(MIME_TYPES), anything) | anything,
        **dict.fromkeys(["name", "text", "ename", "evalue", "traceback"], anything),
    },
)


@seeded
@given(st.lists(output | anything, max_size=3))
def test_malformed_outputs_never_fail(outputs):
    shown = cell_outputs.render(outputs)
    assert shown.count('class="output') == sum(isinstance(item, dict) for item in outputs)
    markup.encodable(shown).encode()


@seeded
@given(text)
def test_highlighting_keeps_the_text_and_statements_lie_within_it(source):
    lines = highlight.python(source).split("\n")
    assert html.unescape(re.sub("<[^>]*>", "", "\n".join(lines))) == source
    assert all(line.count("<span") == line.count("</span") for line in lines)
    assert all(statement.lines[-1] < len(lines) for statement in statements(source))


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("$x^2$", "<msup><mi>x</mi><mn>2</mn></msup>"),
        ("so $$\\frac{a}{b}$$ holds", '<math display="block">'),
        ("\\begin{align}a &= b\\end{align}", "<mtable"),
        ("$$\\begin{aligned}a &= b\\end{aligned}$$", "<mtable"),
        ("from $5 to $10, or $5-$10", "from $5 to $10, or $5-$10"),
        ("capped at $500,000 for group $g$", "capped at $500,000 for group <span><math"),
        ("$2x$ and $ y $", "<mi>x</mi></mrow></math></span> and <span><math"),
        ("$\\frac{$", "<code>\\frac{</code>"),
        ("$\\def\\a{\\a\\a}\\a$", "<code>"),
        ("$" + "{" * 1500 + "}" * 1500 + "$", "<code>"),
        ("| a |\n|---|\n| 1 |", "<td>1</td>"),
        ("[source](https://example.org/?a=1&b=2)", 'href="https://example.org/?a=1&amp;b=2"'),
        ("# Title", "<h3>Title</h3>"),
        ("![](data:image/png;base64," + "A" * 80_000 + ")", "A" * 80_000 + '"'),
        ("<div>" * 20_000, "&lt;div&gt;"),
    ],
    ids=lambda value: value[:24],
)
def test_markdown(source, expected):
    assert expected in markup.markdown(source)


@pytest.mark.parametrize(
    "source",
    [
        "".join(f"<p><b x={n}></p>" for n in range(2500)),
        "[a]: data:image/png;base64," + "A" * 100_000 + "\n\n" + "![][a]" * 4000,
    ],
    ids=["unclosed tags", "one image many times"],
)
def test_a_small_cell_cannot_make_a_huge_page(source):
    assert len(markup.markdown(source)) < 5 * len(source)


def test_terminal_text_is_coloured_and_progress_bars_keep_their_last_state():
    shown = highlight.terminal("10%\r50%\r100%\r\n\x1b[1;31m<Error>\x1b[0m \x1b[38;5;31mx\x1b[2K")
    assert shown == '100%\n<span class="e">&lt;Error&gt;</span> x'


def test_a_long_log_keeps_both_ends():
    shown = highlight.terminal("first\n" + "line\n" * 1_000_000 + "last")
    assert (shown[:5], shown[-4:], len(shown) < 21_000) == ("first", "last", True)


def test_html_that_needs_scripts_gives_way_to_its_text():
    diagram = display({"text/html": "<input type=checkbox>Ridge", "text/plain": "Ridge(alpha=2)"})
    assert "Ridge(alpha=2)" in cell_outputs.render([diagram])
