"""Networks are described by what runs, and training steps are judged by their update."""

from importlib.util import find_spec

import numpy as np
import pytest

from autograder import diagnose
from tests.checks.verdicts import assert_says, verdict

INPUTS = np.random.default_rng(0).normal(size=(8, 4))
NET = """
import torch.nn.functional as F
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.out, self.a, self.b = nn.Linear(6, 1), nn.Linear(4, 6), nn.Linear(6, 6)
        self.act, self.drop, self.norm = nn.ReLU(), nn.Dropout(0.1), nn.BatchNorm1d(6)
        self.w, self.c = nn.Parameter(torch.randn(4, 3)), nn.Parameter(torch.zeros(3))
    def forward(self, x):
        {}
model = Net()
"""
RIGHT = "return self.out(self.drop(self.act(self.b(self.act(self.a(x))))))"


@pytest.mark.parametrize("inputs", [INPUTS, None])
@pytest.mark.parametrize(
    ("body", "kinds", "widths", "parameters"),
    [
        (RIGHT, "Linear ReLU Linear ReLU Dropout Linear", [6, 6, 1], 79),
        ("return self.out(F.relu(self.a(x))).sigmoid()", "Linear ReLU Linear Sigmoid", [6, 1], 37),
        ("return self.b(self.b(self.a(x)))", "Linear Linear Linear", [6, 6, 6], 72),
        ("return (x @ self.w + self.c).clamp(min=0)", "Linear ReLU", [3], 15),
        ("return F.linear(x, self.w.T).tanh_()", "Linear Tanh", [3], 12),
        ("x = self.a(x); F.relu(x); self.drop(x); return x", "Linear", [6], 30),
        ("return F.dropout(self.a(x), 0.1, training=False)", "Linear", [6], 30),
    ],
)
def test_a_network_is_described_by_what_runs(after, inputs, body, kinds, widths, parameters):
    found = diagnose.describe(after(NET.format(body))["model"], inputs)
    assert (found.kinds, found.widths, found.parameters) == (kinds.split(), widths, parameters)


@pytest.mark.parametrize(
    ("old", "new", "says"),
    [
        ("", "", ""),
        ("self.drop(", "(lambda h: F.dropout(h, 0.1, training=self.training))(", ""),
        ("self.drop(", "(lambda h: F.dropout(h, 0.1))(", "dropout on in evaluation"),
        ("self.drop(", "nn.Dropout(0.1)(", "dropout on in evaluation"),
        ("self.drop(", "nn.Dropout(0.9)(", "not the share to keep"),
        ("self.drop(", "(", "no dropout layer or function runs"),
        ("self.act(self.b", "(self.b", "no activation after hidden layer 2"),
        ("self.act(self.a", "torch.tanh(self.a", "wrong activation after hidden layer 1"),
        ("return ", "return 1 * F.relu(self.out(self.b(self.a(x).relu()).relu())) #", "its output"),
        ("self.b(", "(", "layer widths"),
        ("self.a(x)", "self.b(x)", "raised an error"),
    ],
)
def test_a_prescribed_architecture(after, old, new, says):
    model = after(NET.format(RIGHT.replace(old, new)))["model"]
    wanted = {"widths": [6, 6, 1], "activation": "ReLU", "dropouts": [0.1]}
    assert_says(verdict(diagnose.wrong_architecture, model, INPUTS, **wanted), says)


def test_tracing_leaves_the_model_and_the_random_state_alone(after):
    student = after(
        NET.format("return self.drop(self.norm(self.a(x))) + np.random.rand()"),
        """
        model.drop.eval()
        lazy = nn.Sequential(nn.LazyLinear(3), nn.ReLU())
        def state():
            values = [*model.state_dict().values(), torch.get_rng_state(), np.random.get_state()[1]]
            modes = [part.training for part in model.modules()]
            return [v.tolist() for v in values], np.random.get_state()[2], modes, str(lazy)
        """,
    )
    before = student.call("state")
    assert diagnose.describe(student["model"], INPUTS).dropouts == [0.1]
    assert diagnose.describe(student["lazy"], INPUTS).parameters == 15
    assert student.call("state") == before


def test_a_model_whose_input_is_not_plain_is_described_as_declared(after):
    model = after("model = nn.Sequential(nn.Conv2d(1, 2, 3), nn.Flatten(), nn.Linear(8, 3))")[
        "model"
    ]
    declared = diagnose.describe(model, "The model")
    assert (declared.traced, declared.widths) == (False, [3])
    assert diagnose.describe(model, np.ones((1, 1, 4, 4))).traced


STEP = """
loss_function = nn.{loss}
def step(model, optimizer, x, y):
    clear, go = optimizer.zero_grad, optimizer.step
    def back(out=None, y=y, times=1):
        (times * loss_function(model(x) if out is None else out, y)).backward()
    {body}
"""
LOGIT = "BCEWithLogitsLoss(pos_weight=torch.tensor([13.0]))"


@pytest.mark.parametrize(
    ("loss", "body", "says"),
    [
        (LOGIT, "clear(); back(); go()", ""),
        ("BCELoss()", "back(); go(); model.zero_grad()", ""),
        (LOGIT, "back(); go()", "does not clear the gradients"),
        (LOGIT, "back(); clear(); go()", "never changes the weights"),
        (LOGIT, "clear(); back(model(x).sigmoid()); go()", "a sigmoid before"),
        ("CrossEntropyLoss()", "clear(); back(model(x).softmax(1)); go()", "a softmax before"),
        (LOGIT, "clear(); back(times=len(x)); go()", "instead of averaging"),
        (LOGIT, "clear(); back(times=-1); go()", "the loss grows"),
        (LOGIT, "model.eval(); clear(); back(); go()", "evaluation mode"),
        ("MSELoss()", "clear(); back(y=y.ravel()); go()", "broadcasts a column"),
        (LOGIT, "clear(); back(times=3); go()", "as the question describes"),
        (LOGIT, "1 / 0", "raised an error"),
    ],
)
def test_a_step_is_judged_by_its_update(after, loss, body, says):
    student = after(STEP.format(loss=loss, body=body))
    call = student["step"], "model, optimizer, x, y"
    assert_says(verdict(diagnose.wrong_update, *call, loss=student["loss_function"]), says)


EPOCH = """
def epoch(model, loader, criterion, optimizer):
    model.train()
    total = 0
    for x, y in loader:
        optimizer.zero_grad()
        loss = criterion(model(x), y)
        loss.backward()
        total += loss.item()
        optimizer.step()
    return total / len(loader)
"""


@pytest.mark.parametrize(
    ("old", "new", "says"),
    [
        ("", "", ""),
        ("model.train()", "pass", "evaluation mode"),
        ("        optimizer.step", "    optimizer.step", "last batch only"),
        (" / len(loader)", "", "returns is not right"),
    ],
)
def test_an_epoch_is_judged_by_its_update(after, old, new, says):
    call = after(EPOCH.replace(old, new))["epoch"], "model, loader, loss, optimizer"
    options = {"loss": "CrossEntropyLoss", "sets_mode": True, "returns_loss": True}
    assert_says(verdict(diagnose.wrong_update, *call, **options), says)


@pytest.mark.parametrize(("times", "says"), [(3, ""), (1, "as the question describes")])
def test_a_reference_step_gives_the_right_update(after, times, says):
    def reference(model, optimizer, x, y):
        optimizer.zero_grad()
        (3 * (model(x) - y).square().mean()).backward()
        optimizer.step()

    step = after(STEP.format(loss="MSELoss()", body=f"clear(); back(times={times}); go()"))["step"]
    options = {"loss": "MSELoss", "reference": reference}
    assert_says(verdict(diagnose.wrong_update, step, "model, optimizer, x, y", **options), says)


@pytest.mark.parametrize(
    ("loss", "task", "says"),
    [
        ("nn.MSELoss()", "regression", ""),
        ("nn.MSELoss(reduction='sum')", "regression", "adds up"),
        ("nn.L1Loss(reduction='none')", "regression", "for each row"),
        ("nn.CrossEntropyLoss(reduction='sum')", "multiclass", "adds up"),
        ("nn.BCEWithLogitsLoss()", "binary", ""),
        ("nn.BCELoss()", "binary", "expects probabilities"),
        ("'no such loss'", "regression", "is not a loss"),
    ],
)
def test_a_loss_must_average(after, loss, task, says):
    student = after(f"loss = {loss}")
    found = verdict(diagnose.wrong_loss, student, "loss", task, logits=task != "regression")
    assert_says(found, says)


@pytest.mark.slow
@pytest.mark.skipif(not find_spec("keras"), reason="needs Keras")
def test_keras_is_traced_and_a_loss_may_be_a_name(after):
    student = after("""
        import os; os.environ["KERAS_BACKEND"] = "torch"
        import keras
        from keras.layers import Activation, BatchNormalization, Dense, Dropout
        class Net(keras.Model):
            def __init__(self):
                super().__init__()
                self.out, self.a, self.unused = Dense(1), Dense(6), Dropout(0.5)
                self.drop = Dropout(0.2)
            def call(self, x):
                return self.out(self.drop(keras.ops.relu(self.a(x)), training=True))
        own = Net()
        layers = [Dense(8, "relu"), Dropout(0.2), Dense(5), BatchNormalization(), Activation("elu")]
        model = keras.Sequential([keras.Input((4,)), *layers, Dense(1)])
        unbuilt = keras.Sequential([Dense(3, "relu"), Dense(1)])
        def state(): return [variable.numpy().tolist() for variable in model.variables]
        name, summed = "mae", keras.losses.MeanSquaredError(reduction="sum")
    """)
    before = student.call("state")
    found = diagnose.describe(student["model"])
    assert (found.traced, found.widths, found.dropouts) == (True, [8, 5, 1], [0.2])
    assert (found.activations, found.parameters) == (["ReLU", "ELU", None], 101)
    assert not found.dropout_in_evaluation
    assert student.call("state") == before
    own = diagnose.describe(student["own"], INPUTS)
    assert (own.kinds, own.dropout_in_evaluation) == (["Linear", "ReLU", "Dropout", "Linear"], True)
    assert diagnose.describe(student["unbuilt"], INPUTS).parameters == 19
    assert not student["unbuilt"].built
    diagnose.wrong_loss(student, "name", "regression")
    assert diagnose.loss_value(diagnose.get_loss(student, "name"), [[3.0]], [[1.0]]) == 2
    assert "adds up" in verdict(diagnose.wrong_loss, student, "summed", "regression")
