"""The diagnoses that look at a model, a loss or a training loop in the student's kernel."""

from importlib.util import find_spec

import numpy as np
import pytest

from autograder import diagnose
from tests.checks.verdicts import assert_says, verdict

INPUTS = np.random.default_rng(0).normal(size=(8, 4))
NETWORK = "model = nn.Sequential(nn.Linear(4, 64), nn.{hidden}(), nn.Linear(64, {outputs}), {last})"
LOOP = """
x, y = torch.randn(40, 4), torch.randn(40, 1)
optimizer = torch.optim.SGD(model.parameters(), lr={rate})
clear, step = optimizer.zero_grad, optimizer.step
def backward(target=y):
    nn.functional.mse_loss(model(x), target).backward()
def descend():
    for weight in model.parameters():
        weight.data -= 0.01 * weight.grad
def train():
    for _ in range(20):
        {body}
"""


def network(last="", hidden="ReLU", outputs=2):
    return NETWORK.format(last=last, hidden=hidden, outputs=outputs)


def loop(body="clear(); backward(); step()", rate=0.01):
    return network(outputs=1) + LOOP.format(body=body, rate=rate)


@pytest.mark.parametrize(
    ("code", "says"),
    [
        (network(), ""),
        (network(hidden="Sigmoid", outputs=1), ""),
        (network("nn.LogSoftmax(1)"), ""),
        ("model = nn.Sequential(nn.LazyLinear(9), nn.BatchNorm1d(9), nn.Linear(9, 2))", ""),
        (network("nn.ReLU()"), "as after a ReLU"),
        (network("nn.Softmax(1)"), "squeezes"),
        (network("nn.Tanh()"), "squeezes"),
        (network("nn.Sigmoid()", outputs=1), "squeezes"),
        ("model = lambda x: x", "should be a neural network"),
    ],
)
def test_activation_on_logits(after, code, says):
    model = after(code).handle("model")
    assert_says(verdict(diagnose.activation_on_logits, model, INPUTS), says)


@pytest.mark.parametrize(
    ("last", "loss", "says"),
    [
        ("nn.Sigmoid()", "BCELoss", ""),
        ("nn.Sigmoid()", "BCEWithLogitsLoss", "activation on its logits"),
        ("", "BCELoss", "not give the probabilities"),
        ("nn.LogSoftmax(1)", "NLLLoss", ""),
        ("nn.Softmax(1)", "NLLLoss", "not give the log-probabilities"),
    ],
)
def test_the_last_layer_must_suit_the_loss(after, last, loss, says):
    student = after(network(last), f"loss = nn.{loss}()")
    found = verdict(diagnose.activation_on_logits, student["model"], INPUTS, loss=student["loss"])
    assert_says(found, says)


def test_probing_leaves_the_model_as_it_was(after):
    model = after(network()).handle("model")
    before = model(INPUTS)
    diagnose.activation_on_logits(model, INPUTS)
    assert (model(INPUTS) == before).all()
    assert model.training


@pytest.mark.parametrize(("hidden", "says"), [("ReLU", ""), ("Tanh", ""), ("Dropout", "is linear")])
def test_missing_activation(after, hidden, says):
    model = after(network(hidden=hidden)).handle("model")
    assert_says(verdict(diagnose.missing_activation, model, INPUTS), says)


@pytest.mark.parametrize(
    ("loss", "task"),
    [
        ("nn.MSELoss()", "regression"),
        ("nn.L1Loss(reduction='sum')", "regression"),
        ("nn.HuberLoss()", "regression"),
        ("lambda said, true: (said - true).square().mean().sqrt()", "regression"),
        ("nn.BCELoss()", "binary"),
        ("nn.BCEWithLogitsLoss(pos_weight=torch.tensor([13.4]))", "binary"),
        ("nn.CrossEntropyLoss()", "multiclass"),
        (
            "nn.CrossEntropyLoss(weight=torch.tensor([1.0, 3, 2]), label_smoothing=0.1)",
            "multiclass",
        ),
        ("nn.functional.nll_loss", "multiclass"),
        ("nn.MultiMarginLoss()", "multiclass"),
        ("lambda said, true: (said - true).mean()", None),
    ],
)
def test_a_loss_fits_only_its_own_task(after, loss, task):
    handle = after(f"loss = {loss}").handle("loss")
    tasks = ["regression", "binary", "multiclass"]
    fitting = [name for name in tasks if not verdict(diagnose.unfit_loss, handle, name)]
    assert fitting == ([task] if task else [])


def test_a_loss_that_was_never_called(after):
    assert "Add ()" in verdict(
        diagnose.unfit_loss, after("loss = nn.MSELoss")["loss"], "regression"
    )


@pytest.mark.parametrize(
    ("body", "says"),
    [
        ("clear(); backward(); step()", ""),
        ("backward(); step(); model.zero_grad(set_to_none=False)", ""),
        ("clear(); backward(); backward(); step()", ""),
        ("model.zero_grad(); backward(); descend()", ""),
        ("clear(); torch.autograd.backward([model(x).square().mean()]); step()", ""),
        ("w = model[0].bias; w.data -= torch.autograd.grad(model(x).mean(), w)[0]", ""),
        ("backward(); step()", "does not clear the gradients"),
        ("backward(); descend()", "does not clear the gradients"),
        ("clear(); step()", "never computes gradients"),
        ("backward(); clear(); step()", "never changes the weights"),
        ("clear(); backward(y.ravel()); step()", "broadcasts a column"),
        ("clear(); (y.ravel() - model(x)).abs().mean().backward(); step()", "broadcasts a column"),
    ],
)
def test_training_loops(after, body, says):
    diagnoses = diagnose.missing_step, diagnose.missing_zero_grad, diagnose.broadcasting
    found = [verdict(diagnosis, after(loop(body))["train"]) for diagnosis in diagnoses]
    assert sum(map(bool, found)) == bool(says)
    assert_says("".join(found), says)


@pytest.mark.parametrize(
    ("code", "says"),
    [
        (loop(), "untrained"),
        (loop() + "train(); clear()", ""),
        (loop(rate=9) + "train()", "diverged"),
        ("from sklearn.linear_model import Ridge; model = Ridge()", "untrained"),
        ("from sklearn.linear_model import Ridge; model = Ridge().fit([[0], [1]], [0, 1])", ""),
    ],
)
def test_weights(after, code, says):
    model = after(code).handle("model")
    found = verdict(diagnose.diverged_weights, model) + verdict(diagnose.untrained_weights, model)
    assert_says(found, says)


FROM_SCRATCH = """
class Model:
    def __init__(self):
        {}
    def get_params(self):
        return {{"rate": 0.1}}
model = Model()
"""


@pytest.mark.parametrize(
    ("attributes", "says"),
    [
        ("self.parameters = {'W': np.ones(2), 'name': 'mine'}", ""),
        ("self.parameters = {'W': np.full(2, np.nan)}", "diverged"),
        ("self.parameters = lambda: [np.ones(2), 3]", ""),
        ("self.parameters = lambda layer: []", ""),
        ("self.steps, self.modules, self.coef_ = 1000, [], None", ""),
    ],
)
def test_a_model_written_from_scratch_is_diagnosed_only_for_what_is_plain(after, attributes, says):
    model = after(FROM_SCRATCH.format(attributes)).handle("model")
    found = verdict(diagnose.diverged_weights, model) + verdict(diagnose.untrained_weights, model)
    assert_says(found, says)
    assert diagnose.describe(model).layers[0].settings == {"rate": 0.1}


UNUSUAL = """
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.hidden, self.last = {first}, nn.Linear(8, 2)
    def train(self, rows, labels):
        pass
    def forward(self, rows):
        scores = self.last(self.hidden(rows).relu())
        return {result}
model = Net()
"""


@pytest.mark.parametrize(
    ("first", "result", "inputs"),
    [
        ("nn.Linear(4, 8)", "scores", INPUTS),
        ("nn.Linear(4, 8)", "scores, rows", INPUTS),
        (
            "nn.Linear(4, 8)",
            "scores * torch.distributions.Normal(0, scores.exp()).scale.sign()",
            INPUTS,
        ),
        ("nn.Embedding(9, 8)", "scores", np.arange(8)),
    ],
)
def test_an_unusual_but_right_network_is_not_blamed(after, first, result, inputs):
    model = after(UNUSUAL.format(first=first, result=result)).handle("model")
    diagnose.activation_on_logits(model, inputs)
    diagnose.missing_activation(model, inputs)


def test_a_lazy_layer_has_no_weights_to_judge(after):
    model = after("model = nn.Sequential(nn.LazyLinear(9))").handle("model")
    diagnose.diverged_weights(model)
    diagnose.untrained_weights(model)
    assert diagnose.describe(model).parameters == 0


def test_describe_a_module(after):
    student = after(network("nn.Sequential(nn.Dropout(0.1), nn.Linear(2, 1))"))
    found = diagnose.describe(student["model"])
    assert found.kinds == ["Linear", "ReLU", "Linear", "Dropout", "Linear"]
    assert (found.widths, found.dropouts, found.parameters) == ([64, 2, 1], [0.1], 320 + 130 + 3)
    assert "network or an estimator" in verdict(diagnose.describe, after("f = print")["f"])


def test_describe_a_pipeline(after):
    student = after("""
        from sklearn import linear_model, pipeline, preprocessing
        model = pipeline.make_pipeline(preprocessing.StandardScaler(), linear_model.Ridge(3))
    """)
    found = diagnose.describe(student["model"])
    assert (found.kind, found.kinds) == ("Pipeline", ["StandardScaler", "Ridge"])
    assert found.layers[1].settings["alpha"] == 3


@pytest.mark.slow
@pytest.mark.skipif(not find_spec("keras"), reason="needs Keras")
def test_keras_needs_no_adapter(after):
    student = after("""
        import os; os.environ["KERAS_BACKEND"] = "torch"
        import keras
        from keras.layers import Dense, Dropout, Normalization
        normalize = Normalization()
        normalize.adapt(np.random.rand(9, 4))
        layers = [normalize, Dense(8, "relu"), Dropout(0.2), Dense(1, "sigmoid")]
        model = keras.Sequential([keras.Input((4,)), *layers])
        loss, error = keras.losses.BinaryCrossentropy(), keras.losses.MeanAbsoluteError()
    """)
    model = student["model"]
    found = diagnose.describe(model)
    assert (found.widths, found.dropouts, found.parameters) == ([8, 1], [0.2], 49)
    diagnose.unfit_loss(student["loss"], "binary")
    diagnose.unfit_loss(student["error"], "regression")
    diagnose.activation_on_logits(model, INPUTS, loss=student["loss"])
    assert "activation on its logits" in verdict(diagnose.activation_on_logits, model, INPUTS)
    assert "untrained" in verdict(diagnose.untrained_weights, model)
    after("model.compile('adam', loss); model.fit(np.random.rand(9, 4), np.ones(9), verbose=0)")
    diagnose.untrained_weights(model)
