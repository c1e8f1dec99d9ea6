from autograder.notebook.code import builds_on


def test_a_question_builds_on_those_behind_the_variables_that_it_reads():
    found = builds_on(
        [
            ("clean", "import math\nrows = load().dropna()"),
            (None, "features = rows[['x']]"),
            ("smooth", "for i in range(3):\n    total = i"),
            ("fit", "model = fit(features)"),
            ("unrelated", "def f(rows):\n    total = math.pi\n    return [i for i in rows], total"),
            ("afresh", "rows = load()"),
            ("last", "rows['y'] = model(rows)"),
        ]
    )
    assert {question: behind for question, behind in found.items() if behind} == {
        "fit": {"clean"},
        "last": {"afresh", "fit", "clean"},
    }
