# %% [markdown]
# # Fuel efficiency: from a straight line to a neural network
#
# How far does a car go on a gallon? You will predict it for cars built between 1970 and 1982 in
# three ways: with a linear model, with a neural network, and with a pipeline that a program designs
# for you. The table is small, as many real ones are, so the network has to earn its place.
#
# By the end you can:
#
# - clean, split and encode a table so that new rows get the same treatment as the training rows;
# - build normalization into a model, and choose a loss that outliers cannot dominate;
# - read training and validation curves, and recognize overfitting;
# - show what hidden layers add to a straight line;
# - save a model and reload it;
# - run an automated search for a pipeline, and judge what it finds.
#
# Replace each `?` with your code, then run the `check` cell that ends the question. Some questions
# also have hidden checks, which use cars that are not in your data.
#
# The text uses PyTorch. If you prefer Keras 3, use its layers, losses, `fit` and `predict` in your
# answers: the same checks apply.
#
# *Data: R. Quinlan, "Auto MPG" (1993), UCI Machine Learning Repository, doi:10.24432/C5859H,
# CC BY 4.0.*

# %%
# LOCKED
import math
import os

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import torch
from torch import nn

os.environ["KERAS_BACKEND"] = "torch"  # only matters if you import keras

# %% [markdown]
# ## The data
#
# | Column | Meaning |
# |---|---|
# | `MPG` | Miles per US gallon. This is the *label*, which we want to predict. |
# | `Cylinders`, `Displacement`, `Horsepower` | The engine's cylinders, volume (cubic inches) and power |
# | `Weight` | In pounds |
# | `Acceleration` | Seconds from 0 to 60 miles an hour |
# | `Model Year` | 70 to 82 |
# | `Origin` | Where the maker is based: Europe, Japan or USA |

# %%
# LOCKED
all_cars = pd.read_csv("data/cars.csv")
all_cars.info(memory_usage=False)
all_cars.tail()

# %% [raw]
# # BEGIN QUESTION
# name: clean
# title: Drop the unknowns

# %% [markdown]
# One unknown input makes a network's output unknown, and one training step later all its weights
# too. So few cars are affected here that we can do without them. Set `cars` to the rows of
# `all_cars` that have no unknown value, with all their columns.

# %%
cars = all_cars.dropna()  # SOLUTION
cars.shape

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: split
# title: Set the test cars aside

# %% [markdown]
# A model must be judged on cars that it did not learn from. Set `train_cars` to 80% of `cars`,
# drawn with the DataFrame's `sample` method and `random_state=0`, so that the whole class works on
# the same rows. Set `test_cars` to all the others.

# %%
train_cars = cars.sample(frac=0.8, random_state=0)  # SOLUTION
test_cars = cars.drop(train_cars.index)  # SOLUTION
len(train_cars), len(test_cars)

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: explore
# title: Look before you model
# manual: true
# rubric:
#   - {text: "Says that MPG falls with weight or displacement, along a curve", points: 1}
#   - {text: "Notices that the features are strongly related to each other", points: 1}
#   - {text: "Compares two ranges, and says why that makes gradient descent hard", points: 1}

# %% [markdown]
# A *pair plot* draws each column against each other one. We look only at the training cars, so
# that our choices owe nothing to the test cars.

# %%
shown = ["MPG", "Displacement", "Weight"]
_, grid = plt.subplots(3, 3, figsize=(7.5, 6), sharex="col", gridspec_kw={"wspace": 0.35})
for (row, column), axes in np.ndenumerate(grid):
    if row == column:
        axes.hist(train_cars[shown[row]], bins=15, histtype="stepfilled")
    else:
        axes.plot(train_cars[shown[column]], train_cars[shown[row]], ".", alpha=0.5)
    axes.locator_params(nbins=3)
    axes.set(xlabel=shown[column] if row == 2 else "", ylabel=shown[row] if column == 0 else "")
plt.show()
train_cars.describe().T.round(1)

# %% [markdown]
# How does `MPG` depend on the other two columns, and how do they depend on each other? What in the
# table will make training with a single learning rate difficult? Three sentences are enough.

# %% [raw]
# # BEGIN SOLUTION

# %% [markdown]
# MPG falls as weight and displacement rise, steeply at first and then slowly, so a straight line
# will miss at both ends. Weight and displacement rise together and carry much the same information.
# Weight is in the thousands while cylinders run from 3 to 8, so a step that is right for one
# feature's coefficient is hundreds of times too large or too small for the other's.

# %% [raw]
# # END SOLUTION

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: encode
# title: Turn cars into numbers

# %% [markdown]
# `Origin` is a category. Numbering it 1, 2, 3 would claim that Japan lies halfway between Europe
# and the USA. *One-hot* encoding gives it three columns instead, with a 1 in the column that
# applies and 0 in the others. `pd.get_dummies` is one way to make them.
#
# Write `encode`. It takes any rows of the table, with or without the `MPG` column, and returns a
# DataFrame of **nine features**: the six numeric ones as they are, and three for the origin. It
# must return the same nine columns every time, even when it is given a single car.


# %%
def encode(rows):
    # BEGIN SOLUTION
    features = rows.drop(columns=["MPG", "Origin"], errors="ignore")
    for origin in ["Europe", "Japan", "USA"]:
        features[origin] = (rows["Origin"] == origin).astype(int)
    return features
    # END SOLUTION


train_features, train_labels = encode(train_cars), train_cars["MPG"]
test_features, test_labels = encode(test_cars), test_cars["MPG"]
train_features.head()

# %% [raw]
# # END QUESTION

# %% [markdown]
# ## Normalization as a layer
#
# Training is far more stable when every feature has mean 0 and standard deviation 1. If the model's
# first layer does this rescaling, the model takes raw numbers, and nobody who uses it later can
# forget the step.

# %%
# LOCKED
def as_tensor(table):
    """A table or a column, as a float32 tensor with one row for each car."""
    return torch.tensor(np.asarray(table, dtype="float32")).reshape(len(table), -1)


# %% [raw]
# # BEGIN QUESTION
# name: normalize
# title: Build the normalization layer

# %% [markdown]
# Finish the layer, then set `normalizer` to one that has learnt its statistics from the right rows.
# A *buffer* is saved with a model, but training does not change it. (In Keras, `adapt` a
# `Normalization` layer instead.)


# %%
class Normalization(nn.Module):
    def __init__(self, features):
        super().__init__()
        x = as_tensor(features)
        mean = x.mean(dim=0)  # SOLUTION
        spread = x.std(dim=0)  # SOLUTION
        self.register_buffer("mean", mean)
        self.register_buffer("spread", spread)

    def forward(self, x):
        return (x - self.mean) / self.spread  # SOLUTION


normalizer = Normalization(train_features)  # SOLUTION

first_car = as_tensor(train_features)[:1]
both = {"raw": first_car[0].tolist(), "normalized": normalizer(first_car)[0].tolist()}
pd.DataFrame(both, index=train_features.columns).T.round(2)

# %% [raw]
# # END QUESTION

# %% [markdown]
# ## A linear model
#
# Start with the simplest model that could work, $\hat{y} = w_1 x_1 + \dots + w_9 x_9 + b$. Anything
# more complicated has to beat it.

# %% [raw]
# # BEGIN QUESTION
# name: linear_model
# title: Build the linear model

# %% [markdown]
# Each call of `build_linear` returns a **new** model with two steps: your `normalizer`, then one
# linear layer with nine weights and a bias. Untrained, it predicts nonsense, but for ten cars that
# nonsense should have the shape `(10, 1)`.


# %%
def build_linear():
    # BEGIN SOLUTION
    return nn.Sequential(normalizer, nn.Linear(9, 1))
    # END SOLUTION


build_linear()(as_tensor(train_features)[:10]).shape

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: loss
# title: Choose the loss

# %% [markdown]
# A few cars, such as the diesels, go much further than their size suggests, and no column says
# why. Set `loss_function` to a regression loss that is **robust to such outliers**: a miss of 20 MPG
# should cost about twice as much as a miss of 10, not four times as much. Among others, `nn` offers
# `BCELoss`, `CrossEntropyLoss`, `HuberLoss`, `L1Loss` and `MSELoss`. More than one is right.

# %%
loss_function = nn.L1Loss()  # SOLUTION

# %% [raw]
# # END QUESTION

# %% [markdown]
# `fit` trains a model with your loss and the Adam optimizer. It keeps the last 20% of the training
# cars back for *validation*: they never move a weight, so their loss shows how the model does on
# new cars while you tune it. The test cars stay untouched until the end.
#
# **Budget for each model:** at most 300 epochs and 3,000 steps. An epoch takes one step for each
# batch of the roughly 200 cars that `fit` learns from.

# %%
# LOCKED
def fit(model, learning_rate, epochs, batch_size, weight_decay=0.0):
    """Trains the model in place. Returns each epoch's training and validation loss."""
    x, y = as_tensor(train_features), as_tensor(train_labels)
    cut = int(0.8 * len(x))
    optimizer = torch.optim.Adam(model.parameters(), lr=learning_rate, weight_decay=weight_decay)
    history = {"loss": [], "val_loss": []}
    for _ in range(epochs):
        model.train()
        for batch in torch.randperm(cut).tensor_split(math.ceil(cut / batch_size)):
            optimizer.zero_grad()
            loss_function(model(x[batch]), y[batch]).backward()
            optimizer.step()
        model.eval()
        with torch.no_grad():
            predicted = model(x)
            history["loss"].append(loss_function(predicted[:cut], y[:cut]).item())
            history["val_loss"].append(loss_function(predicted[cut:], y[cut:]).item())
    return history


def predict(model, features):
    """One prediction for each row of encoded features, as a flat array."""
    with torch.no_grad():
        return model.eval()(as_tensor(features)).cpu().numpy().ravel()


def plot_loss(history):
    history = getattr(history, "history", history)  # Keras wraps the same dictionary
    _, axes = plt.subplots(figsize=(6.5, 2.8))
    for key, name in [("loss", "Training"), ("val_loss", "Validation")]:
        losses = history[key]
        axes.plot(range(1, len(losses) + 1), losses, label=f"{name}, ends at {losses[-1]:.2f}")
    axes.set(xlabel="Epoch", ylabel="Loss")
    if np.isfinite(losses[-1]):
        axes.set_ylim(0, 3 * losses[-1])  # the first epochs would dwarf the rest
    axes.legend(loc="upper right")
    plt.show()


# %% [raw]
# # BEGIN QUESTION
# name: train_linear
# title: Train the linear model

# %% [markdown]
# Choose hyperparameters with which both curves flatten out. About 100 epochs are enough. Adam moves
# a weight by roughly one learning rate in each step, and the bias has to travel from 0 to a typical
# MPG, so do the arithmetic before you guess.
#
# Then finish `predict_linear`. It takes rows of the table **without** `MPG`, not yet encoded, and
# returns one MPG for each. On unseen cars, a mean absolute error (MAE) of 3.1 or less earns full marks.

# %%
linear_learning_rate = 0.15  # SOLUTION
linear_epochs = 100  # SOLUTION
linear_batch_size = 70  # SOLUTION

linear_model = build_linear()
plot_loss(fit(linear_model, linear_learning_rate, linear_epochs, linear_batch_size))


def predict_linear(rows):
    return predict(linear_model, encode(rows))  # SOLUTION


# %% [raw]
# # END QUESTION

# %% [markdown]
# ## A deep neural network
#
# A deep neural network (DNN) puts *hidden* layers between the features and the output. Each is
# followed by an *activation*, a simple function that bends its outputs. The usual one is ReLU,
# $\max(0, z)$.

# %% [raw]
# # BEGIN QUESTION
# name: dnn_model
# title: Build the network

# %% [markdown]
# Each call of `build_dnn` returns a **new** model: your `normalizer`, two hidden layers of 64 units
# with ReLU, and a linear output. Before you run the cell, work out how many weights and biases it has.


# %%
def build_dnn():
    # BEGIN SOLUTION
    hidden = [nn.Linear(9, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU()]
    return nn.Sequential(normalizer, *hidden, nn.Linear(64, 1))
    # END SOLUTION


example = build_dnn()
print(example)
print("Trainable parameters:", sum(w.numel() for w in example.parameters() if w.requires_grad))

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: train_dnn
# title: Train the network

# %% [markdown]
# Train it inside the same budget. Thousands of weights now move at once, so it needs a much smaller
# learning rate than the line did. Stop where the validation curve is low and calm. `predict_mpg`
# works like `predict_linear`, and an MAE of 2.25 or less on unseen cars earns full marks.

# %%
dnn_learning_rate = 0.004  # SOLUTION
dnn_epochs = 100  # SOLUTION
dnn_batch_size = 70  # SOLUTION

dnn_model = build_dnn()
plot_loss(fit(dnn_model, dnn_learning_rate, dnn_epochs, dnn_batch_size))


def predict_mpg(rows):
    return predict(dnn_model, encode(rows))  # SOLUTION


# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: overfitting
# title: Is it overfitting?
# manual: true
# rubric:
#   - {text: "Gives a verdict that the gap and the trend of the student's two curves support", points: 1}
#   - {text: "Explains how a penalty on the weights restrains a network", points: 1}
#   - {text: "Explains a second remedy, such as dropout, early stopping or a smaller network", points: 1}

# %% [markdown]
# Your network has over twenty parameters for each car that it learns from. Is it overfitting, and
# what in the curves tells you? Explain how a *regularizer* such as `weight_decay` would help, and
# describe one other remedy.

# %% [raw]
# # BEGIN SOLUTION

# %% [markdown]
# Mildly. The training loss keeps creeping down after the validation loss has flattened, so the
# later epochs learn things that are true only of the training cars. The validation loss is not
# rising, so little harm is done yet. Weight decay charges for large weights, which favours smooth
# functions over ones that twist to reach single cars. Early stopping keeps the weights from the
# epoch with the lowest validation loss, before the network has had time to memorize.

# %% [raw]
# # END SOLUTION

# %% [raw]
# # END QUESTION

# %% [markdown]
# ## The verdict of the test cars

# %% [raw]
# # BEGIN QUESTION
# name: evaluate
# title: Measure both models

# %% [markdown]
# Set `linear_test_mae` and `dnn_test_mae` to each model's mean absolute error on the test cars. Set
# `dnn_errors` to a flat array with the network's error for each test car: **predicted minus true**.
# A good model's errors are centred on 0.

# %%
dnn_errors = predict(dnn_model, test_features) - test_labels.to_numpy()  # SOLUTION
dnn_test_mae = np.abs(dnn_errors).mean()  # SOLUTION
linear_test_mae = np.abs(predict(linear_model, test_features) - test_labels).mean()  # SOLUTION
print(f"Test MAE: linear {linear_test_mae:.2f}, network {dnn_test_mae:.2f}")

# %%
_, (left, right) = plt.subplots(1, 2, figsize=(9, 3))
left.plot(test_labels, predict(dnn_model, test_features), ".")
left.axline((20, 20), slope=1, color="grey", linewidth=1)
left.set(xlabel="True MPG", ylabel="Predicted MPG")
right.hist(np.ravel(dnn_errors), bins=20, histtype="stepfilled")
right.set(xlabel="Error (MPG)", ylabel="Cars")
plt.show()

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: save
# title: Save and reload

# %% [markdown]
# Save the trained network in this folder, and set `model_file` to the file's name, as a string. Then make
# `reloaded_model` from that file, without training. It must predict exactly what `dnn_model` does.
# In PyTorch, look up `state_dict`, `torch.save` and `torch.load`.

# %%
model_file = "dnn_model.pt"  # SOLUTION
# BEGIN SOLUTION
torch.save(dnn_model.state_dict(), model_file)
reloaded_model = build_dnn()
reloaded_model.load_state_dict(torch.load(model_file))
# END SOLUTION
predict(dnn_model, test_features)[:3], predict(reloaded_model, test_features)[:3]

# %% [raw]
# # END QUESTION

# %% [markdown]
# ## What the hidden layers add
#
# We cannot draw a function of nine features, but we can draw a slice of it. Take a car with the
# median value of every feature, and sweep its displacement alone from 0 to 500.

# %% [raw]
# # BEGIN QUESTION
# name: sweep
# title: Read the slice
# manual: true
# rubric:
#   - {text: "Describes the straight and the bent line, and credits the activation", points: 1}
#   - {text: "Explains that real cars with larger engines also differ in weight and power", points: 1}
#   - {text: "Distrusts the ends of the sweep, where there are no such cars", points: 1}

# %%
sweep = pd.DataFrame([train_features.astype(float).median()] * 101)
sweep["Displacement"] = np.linspace(0, 500, len(sweep))

_, axes = plt.subplots(figsize=(6.5, 3.2))
axes.plot(train_cars["Displacement"], train_labels, ".", color="silver", label="Training cars")
axes.plot(sweep["Displacement"], predict(linear_model, sweep), label="Linear model")
axes.plot(sweep["Displacement"], predict(dnn_model, sweep), label="Network")
axes.set(xlabel="Displacement (cubic inches)", ylabel="MPG")
axes.legend(loc="upper right")
plt.show()

# %% [markdown]
# How do the two lines differ, and which part of the network makes that possible? Why does neither
# follow the cloud of real cars? Where would you not trust them?

# %% [raw]
# # BEGIN SOLUTION

# %% [markdown]
# The linear model's slice is straight, as it must be. The network's bends, because each ReLU
# switches on or off at a different point; without activations its layers would collapse into one
# line. Neither follows the cloud, because a real car with a larger engine is also heavier and more
# powerful, while the sweep holds those fixed. No car of median weight has an engine near 0 or 500
# cubic inches, so at both ends the models are only extrapolating.

# %% [raw]
# # END SOLUTION

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: activation
# title: Try another activation
# extra_credit: true

# %% [markdown]
# `nn` has many other activations, such as `ELU`, `GELU`, `LeakyReLU` and `Tanh`. Train
# `variant_model`, a network that takes the same nine features and uses no ReLU, until its MAE on
# unseen cars is 2.3 or less. Try `weight_decay` as well. Is the difference from your first network
# larger than the difference between two runs?

# %%
# BEGIN SOLUTION
variant_model = nn.Sequential(normalizer, nn.Linear(9, 32), nn.GELU(), nn.Linear(32, 1))
fit(variant_model, learning_rate=0.02, epochs=70, batch_size=70, weight_decay=0.001)
# END SOLUTION
print(f"Test MAE: {np.mean(np.abs(test_labels - predict(variant_model, test_features))):.2f}")

# %% [raw]
# # END QUESTION

# %% [markdown]
# ## Let a program search
#
# On small tables, classical models often match a network. *AutoML* tools try many of them for you.
# TPOT does it by evolution: it scores a *population* of scikit-learn pipelines by cross-validation,
# then mutates and recombines the best to make the next *generation*.
#
# A search takes minutes, so **run it in a copy of this notebook**, and hand in only its result.
# After `pip install "tpot>=1.1" "setuptools<81"`:
#
# ```python
# from tpot import TPOTRegressor
# from tpot.config import get_search_space
# from tpot.search_spaces.pipelines import SequentialPipeline
#
# scalers = ["StandardScaler", "MinMaxScaler", "RobustScaler"]
# regressors = ["SVR", "KNeighborsRegressor", "ElasticNet", "ExtraTreesRegressor"]
# search = TPOTRegressor(
#     search_space=SequentialPipeline([get_search_space(scalers), get_search_space(regressors)]),
#     generations=10,
#     population_size=40,
#     scorers=["neg_mean_absolute_error"],
#     scorers_weights=[1],
#     cv=5,
#     n_jobs=1,
#     processes=False,
#     verbose=2,
# )
# search.fit(train_features, train_labels)
# print(search.fitted_pipeline_)
# ```
#
# If you cannot install TPOT, search the same classes with scikit-learn's `GridSearchCV` or
# `RandomizedSearchCV`, and print its `best_estimator_`.

# %%
# LOCKED
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import ElasticNet
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler, RobustScaler, StandardScaler
from sklearn.svm import SVR

# %% [raw]
# # BEGIN QUESTION
# name: automl
# title: Use what the search found

# %% [markdown]
# Paste the printed pipeline as `found_pipeline`, and fit it to the training cars. The search is
# random, so yours will differ from your neighbour's. `predict_found` works like `predict_mpg`, and an
# MAE of 2.3 or less on unseen cars earns full marks.

# %%
found_pipeline = Pipeline([("scale", StandardScaler()), ("svr", SVR(C=20, gamma=0.1))])  # SOLUTION

# %%
# BEGIN SOLUTION
found_pipeline.fit(train_features, train_labels)
# END SOLUTION


def predict_found(rows):
    return found_pipeline.predict(encode(rows))  # SOLUTION


print(f"Test MAE: {np.mean(np.abs(test_labels - np.ravel(predict_found(test_cars)))):.2f}")

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: compare
# title: Which would you ship?
# manual: true
# rubric:
#   - {text: "Explains what each step of the student's pipeline does", points: 1}
#   - {text: "Compares the three test errors, and chooses with a reason", points: 1}
#   - {text: "Says that so few test cars cannot settle a small difference, or a general rule", points: 1}

# %% [markdown]
# Look up each step of your pipeline, and say in a sentence what it does. Which of your three models
# would you ship? What does this comparison prove about networks and tables in general?

# %% [raw]
# # BEGIN SOLUTION

# %% [markdown]
# `StandardScaler` does what our normalization layer does. `SVR` predicts from the training cars that
# resemble the new one, and ignores small errors while it fits. The pipeline and the network both beat
# the line clearly, and are close to each other. I would ship the pipeline, which trains in an instant
# and gives the same result each time. With about 60 test cars an MAE is uncertain by 0.2 or more, so
# their order could be luck, and one small table proves nothing about others.

# %% [raw]
# # END SOLUTION

# %% [raw]
# # END QUESTION
