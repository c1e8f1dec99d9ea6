import ast

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autograder.assignment.readers.markers import MarkupError
from autograder.assignment.readers.solutions import split_code


@pytest.mark.parametrize(
    ("master", "template"),
    [
        ("rate = 0.06  # SOLUTION", "rate = ?"),
        ("same = a == b  # SOLUTION", "same = ?"),
        ("t[t.a == 1] = f(x=2) # SOLUTION", "t[t.a == 1] = ?"),
        ("total += 1  # SOLUTION", "total += ?"),
        ("rate: float = 1.0  # SOLUTION", "rate: float = ?"),
        ("optimizer.step(closure=f)  # SOLUTION", "?"),
        ("net = Sequential(\n    Linear(1, 2),\n)  # SOLUTION", "net = ?"),
        ("net = Sequential(  # SOLUTION\n    Linear(1, 2),\n)", "net = ?"),
        ("x = 1 + \\\n    2  # SOLUTION", "x = ?"),
        ('x = """a\n# SOLUTION\nb"""  # SOLUTION', "x = ?"),
        ("f(\n    rate=0.1,  # SOLUTION\n    n=3,\n)", "f(\n    rate=?,\n    n=3,\n)"),
        ("m = f(\n    g(),  # SOLUTION\n    n=3,  # SOLUTION\n)", "m = ?"),
        ("def f():\n    return 1  # SOLUTION", "def f():\n    return ?"),
        ("for x in data[1:]:  # SOLUTION\n    pass", "for x in ?:\n    pass"),
        ("if 1:\n    # BEGIN SOLUTION\n    a = 1\n    b = 2\n    # END SOLUTION", "if 1:\n    ?"),
        ("a = 1\nb = 2  # SOLUTION NO PROMPT", "a = 1"),
        ("!echo it's\nx = 1  # SOLUTION", "!echo it's\nx = ?"),
        ("x = (a\n     %b)  # SOLUTION", "x = ?"),
        ("x = 2  # twice as many  # SOLUTION", "x = ?"),
        ("text = '# SOLUTION'", "text = '# SOLUTION'"),
        ("x = 1  # the solution is below", "x = 1  # the solution is below"),
        ("# resolution\nx = 1", "# resolution\nx = 1"),
    ],
)
def test_template(master, template):
    assert split_code(master)[1] == template


@pytest.mark.parametrize(
    "master",
    [
        "x = 1  # SOLUTON",
        "x = 1  # solution",
        "x = 1  # Solution: one",
        "x = 1  # SOLUTION (one is best)",
        "x = 1  # SOLUTION  # one is best",
        "# BEGIN SOLUTOIN\nx = 1\n# END SOLUTION",
        "# START SOLUTION\nx = 1",
        "# BEGIN_SOLUTION\nx = 1\n# END_SOLUTION",
        "# BEGIN SOLUTION\nx = 1",
        "x = 1\n# END SOLUTION",
        "# SOLUTION\nx = 1",
        "# LOCKD\nx = 1",
        "# BEGIN QUESTION\nx = 1",
    ],
)
def test_a_marker_that_would_leak_a_solution_is_refused(master):
    with pytest.raises(MarkupError):
        split_code(master)


values = st.recursive(
    st.just("secret") | st.text("#'\"=?\n ").map(lambda text: repr("secret" + text)),
    lambda inner: st.builds(
        str.format,
        st.sampled_from(["f(k={},\n  j={})", "[{},  # why\n{}]", "({} == {})"]),
        inner,
        inner,
    ),
    max_leaves=6,
)


@settings(derandomize=True, deadline=None, database=None)
@given(values)
def test_any_solution_is_blanked_whole_and_kept_whole(value):
    master = f"before = 1\nanswer = {value}  # SOLUTION\nafter = 2"
    solution, template = split_code(master)
    assert template == "before = 1\nanswer = ?\nafter = 2"
    assert ast.dump(ast.parse(solution)) == ast.dump(ast.parse(master))
    assert "SOLUTION" not in solution
