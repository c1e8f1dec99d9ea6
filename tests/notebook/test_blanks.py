import ast

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autograder.notebook.code import find_blanks, make_runnable


@pytest.mark.parametrize(
    ("source", "labels"),
    [
        ("learning_rate = ?", ["learning_rate"]),
        ("table['ratio'] = ?  # why?", ["table['ratio']"]),
        ("rows, columns = ?", ["rows, columns"]),
        ("fit(\n    rate=?,\n    epochs=?,\n)", ["rate", "epochs"]),
        ("def predict(rows):\n    if rows:\n        return ?", ["part of predict"]),
        ("?", ["a line of code"]),
        ("!echo what's this?\nx = ?", ["x"]),
        ("y = (a\n     % b)\nx = ?", ["x"]),
        ("table.replace('?', None)  # any?", []),
        ('text = """\nx = ?\n"""', []),
        ("table.head?\n?table\nnp.*load*?", []),
        ("files = !ls data?", []),
    ],
)
def test_blanks_are_found_and_named(source, labels):
    assert [blank.label for blank in find_blanks(source)] == labels


@settings(derandomize=True, deadline=None, database=None)
@given(st.text("?'\"\\#\n a!%="), st.text("?'\" a"))
def test_a_question_mark_in_a_string_or_comment_is_never_a_blank(text, comment):
    source = f"a = {text!r}  # {comment}\nb = ?"
    first, second = ast.parse(make_runnable(source)).body
    assert first.value.value == text
    assert ast.unparse(second) == "b = __blank__('b')"
