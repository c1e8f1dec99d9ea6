import numpy as np
import pandas as pd
import pytest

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
