"""Whatever a student hands over, a diagnosis fails the check plainly or stays silent."""

import numpy as np
import pytest

from autograder import diagnose
from tests.checks.verdicts import assert_says, verdict

ROWS = np.random.default_rng(0).normal(size=(50, 4))
LABELS = ROWS[:, 0] + ROWS[:, 1] ** 2
TRAIN, TEST = (ROWS[:40], LABELS[:40]), (ROWS[40:], LABELS[40:])
SETUP = """
from sklearn.ensemble import *
from sklearn.linear_model import *
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import RobustScaler, StandardScaler
from sklearn.svm import SVR
class NoInit(nn.Module):
    def __init__(self): pass
class OwnNames(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(4, 1)
        self.modules, self.parameters = [self.layer], 5
    def forward(self, x): return self.layer(x)
"""
DIAGNOSES = [
    diagnose.describe,
    diagnose.diverged_weights,
    diagnose.untrained_weights,
    diagnose.unaveraged_loss,
    diagnose.missing_step,
    lambda answer: diagnose.unfit_loss(answer, "binary"),
    lambda answer: diagnose.loss_value(answer, [[1.0]], [[1.0]]),
    lambda answer: diagnose.wrong_architecture(answer, ROWS, widths=[1], dropouts=[]),
    lambda answer: diagnose.activation_on_logits(answer, ROWS),
    lambda answer: diagnose.missing_activation(answer, ROWS),
    lambda answer: diagnose.nonlinear_model(answer, ROWS),
    lambda answer: diagnose.random_predictions(answer, ROWS),
    lambda answer: diagnose.shared_weights(answer, answer),
    lambda answer: diagnose.fitted_on_test(answer, TRAIN, TEST),
    lambda answer: diagnose.wrong_update(answer, "model, optimizer, x, y", loss="MSELoss"),
    lambda answer: diagnose.wrong_update(answer, "model, loader", loss=answer),
]


@pytest.mark.parametrize(
    "code",
    [
        *("None", "3", "'text'", "[nn.Linear(4, 1)]", "np", "print", "lambda *given: None"),
        *("nn.Linear", "Ridge", "Ridge()", "Pipeline([])", "Pipeline([('a', Ridge)])"),
        *("nn.LazyLinear(1)", "nn.Sequential(nn.LazyLinear(2), nn.LazyBatchNorm1d())"),
        *("nn.Module()", "nn.Sequential()", "nn.ModuleList([nn.Linear(4, 1)])", "nn.LSTM(4, 2)"),
        *("nn.Linear(3, 1)", "nn.Linear(4, 1).double()"),
        *("nn.Embedding(3, 2)", "nn.MSELoss()", "NoInit()", "OwnNames()"),
    ],
)
def test_no_answer_breaks_a_diagnosis(after, code):
    answer = after(SETUP, f"answer = {code}")["answer"]
    broken = []
    for number, diagnosis in enumerate(DIAGNOSES):
        try:
            verdict(diagnosis, answer)
        except Exception as error:
            broken.append(f"{number}: {error}")
    assert not broken


@pytest.mark.parametrize(
    "estimator",
    [
        "make_pipeline(StandardScaler(), SVR())",
        "make_pipeline(RobustScaler(), ExtraTreesRegressor(5))",
        "RandomForestRegressor(5)",
        "KNeighborsRegressor()",
        "make_pipeline(RobustScaler(), Ridge())",
        "GradientBoostingRegressor(n_estimators=5, random_state=0)",
        "GridSearchCV(Ridge(), {'alpha': [1, 2]})",
    ],
)
@pytest.mark.parametrize(("rows", "says"), [(30, ""), (40, ""), (50, "fitted on test rows")])
def test_an_estimator_that_saw_the_test_rows(after, estimator, rows, says):
    model = after(SETUP, f"model = {estimator}")["model"]
    model.fit(ROWS[:rows][::-1], LABELS[:rows][::-1])
    assert_says(verdict(diagnose.fitted_on_test, model, TRAIN, TEST), says)


def test_models_that_should_be_linear_separate_and_repeatable(after):
    student = after("""
        line, other = nn.Linear(4, 1), nn.Linear(4, 1)
        bent = nn.Sequential(line, nn.ReLU())
        def noisy(rows): return nn.Dropout()(torch.tensor(rows))
    """)
    diagnose.nonlinear_model(student["line"], ROWS)
    assert "not a straight line" in verdict(diagnose.nonlinear_model, student["bent"], ROWS)
    diagnose.shared_weights(student["line"], student["other"])
    assert "shares" in verdict(diagnose.shared_weights, student["line"], student["bent"])
    diagnose.random_predictions(student["line"], ROWS)
    assert "dropout" in verdict(diagnose.random_predictions, student["noisy"], ROWS)
