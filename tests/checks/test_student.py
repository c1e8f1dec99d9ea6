import numpy as np
import pandas as pd
import pytest

from autograder.checks.student import CheckBroke
from tests.checks.verdicts import assert_says, verdict


@pytest.mark.parametrize(
    ("value", "reader", "says"),
    [
        ("torch.tensor(2.0, requires_grad=True)", "number", ""),
        ("'2'", "number", "should be a number"),
        ("None", "frame", "return statement missing"),
        ("pd.Series([1])", "frame", "should be a pandas DataFrame"),
        ("pd.Series([1, 2], dtype='Int64')", "array", ""),
        ("[1, float('nan')]", "array", "holds NaN"),
        ("['a']", "array", "only numbers"),
        ("nn.ReLU()", "array", "should be an array"),
        ("3", "handle", "a model, function or other object"),
        ("3", "text", "should be a string"),
    ],
)
def test_values_are_validated_at_the_door(after, value, reader, says):
    assert_says(verdict(getattr(after(f"value = {value}"), reader), "value"), says)


def test_a_missing_name_is_named(after):
    assert "never_set was not found" in verdict(after().number, "never_set")


def test_a_blank_or_a_failed_cell_does_not_leave_an_earlier_value(after):
    after("rate = 0.1; steps = 5")
    student = after("rate = ?", "steps = 1 / 0", may_fail=True)
    assert "rate is still ?" in verdict(student.number, "rate")
    assert "did not finish" in verdict(student.number, "steps")


def test_an_error_in_a_students_function_is_a_failure_without_its_text(after):
    student = after("def predict(rows): raise ValueError('my own words')")
    found = verdict(student.call, "predict", 1)
    assert "raised an error" in found
    assert "my own words" not in found


def test_predict_gives_one_flat_value_for_each_row(after):
    student = after("column = lambda rows: rows[['x']]", "wide = lambda rows: rows")
    rows = pd.DataFrame({"x": [1, 2], "y": [3, 4]})
    assert student.predict("column", rows).tolist() == [1, 2]
    assert "one value for each row" in verdict(student.predict, "wide", rows)


def test_predict_passes_further_arguments_on(after):
    student = after("scaled = lambda rows, factor: rows['x'] * factor")
    assert student.predict("scaled", pd.DataFrame({"x": [1, 2]}), 3).tolist() == [3, 6]


def test_a_module_is_called_in_evaluation_mode_and_left_as_it_was(after):
    model = after("model = nn.Sequential(nn.Linear(2, 50), nn.Dropout(0.5))").handle("model")
    assert (model(np.ones((3, 2))) != 0).all()
    assert model.training
    assert len(model) == 2
    assert model[0].weight.shape == (50, 2)


def test_apply_sees_real_objects_and_the_notebook(after):
    def width(layer: pytest.Item, extra):  # annotations are never evaluated in the kernel
        return layer.out_features + extra + notebook["offset"]  # noqa: F821

    student = after("layer, offset = nn.Linear(1, 4), 100")
    assert student.apply(width, student.handle("layer"), 20) == 124


def test_files(after):
    student = after("open('out.txt', 'w').write('done')")
    assert student.file("out.txt") == b"done"
    assert "was not found" in verdict(student.file, "other.txt")
    student = after("open('late.txt', 'w') if 1 / 0 else None", may_fail=True)
    assert "did not finish" in verdict(student.file, "late.txt")


def test_the_key_of_an_item_is_not_in_what_a_hidden_check_shows(after):
    table = after("class Table:\n    __getitem__ = {}.__getitem__\ntable = Table()").handle("table")
    found = verdict(lambda: table["SECRET"])
    assert "table[...] raised an error" in found
    assert "SECRET" not in found


def test_a_check_can_ask_whether_a_handle_has_an_attribute(after):
    model = after("model = nn.Linear(1, 1)").handle("model")
    assert hasattr(model, "weight")
    assert not hasattr(model, "coef_")
    assert getattr(model, "coef_", None) is None
    assert "model.coef_ raised an error" in verdict(lambda: model.coef_)


def test_apply_takes_a_lambda(after):
    student = after("layer = nn.Linear(1, 4)")
    assert student.apply(lambda layer: layer.out_features, student.handle("layer")) == 4


def test_an_error_in_the_instructors_function_is_not_the_students(after):
    def with_a_typo(layer):
        return leyer.out_features  # noqa: F821

    def with_a_wrong_attribute(layer):
        return layer.out_feature

    student = after("layer = nn.Linear(1, 4)")
    for function in (with_a_typo, with_a_wrong_attribute):
        with pytest.raises(CheckBroke, match=function.__name__):
            student.apply(function, student.handle("layer"))


@pytest.mark.parametrize(
    "answer",
    ["def model(x): return 1 / 0", "model = nn.Sequential(nn.Linear(2, 3), nn.Linear(4, 1))"],
)
def test_an_error_that_the_students_own_object_raises_in_apply_is_theirs(after, answer):
    def use(model):
        import torch

        return model(torch.ones(1, 2))

    student = after(answer)
    assert "model raised an error" in verdict(student.apply, use, student.handle("model"))


def test_a_name_that_apply_looks_up_in_the_notebook_may_be_unanswered(after):
    def look_up():
        return notebook["unanswered"]  # noqa: F821

    assert "was not found" in verdict(after().apply, look_up)
    assert "unanswered is still ?" in verdict(after("unanswered = ?", may_fail=True).apply, look_up)
