"""The solutions give the figures that are well known for these two data sets."""

import pytest

from tests.assignments.jupyter import copy_solution, evaluate

pytestmark = pytest.mark.slow


def test_median_income_gives_an_rmse_near_84(tmp_path):
    rows, error = evaluate(
        copy_solution("california-housing", tmp_path),
        "[len(blocks), float(np.sqrt(np.mean((predict_value(features) - label) ** 2)))]",
        stop_at="fairness",
    )
    assert rows == 17_000
    assert error == pytest.approx(84, abs=1)


def test_census_network_is_about_85_percent_accurate(tmp_path):
    """The solution stops after 5 epochs to save time. The figure of 85% is for 30."""
    counts, _, accuracy = evaluate(
        copy_solution("income-mlp", tmp_path),
        "[[len(census), len(clean), *X_train.shape], "
        "len([train_epoch(model, train_loader, loss_function, optimizer) for _ in range(25)]), "
        "float(accuracy_of(model, test_loader))]",
        stop_at="experiments",
    )
    assert counts == [32_561, 30_139, 24_111, 14]
    print(f"Accuracy after 30 epochs: {accuracy:.4f}")
    assert accuracy == pytest.approx(0.85, abs=0.01)
