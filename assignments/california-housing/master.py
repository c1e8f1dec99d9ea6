# %% [markdown]
# # California housing: linear regression on real data
#
# How much of a neighbourhood's house prices can one number explain? You will fit straight lines to
# the 1990 census of California, and find that choosing the feature matters more than tuning the
# training.
#
# By the end you can:
#
# - read summary statistics and notice values that call for care;
# - build a linear model in PyTorch and choose a loss that suits it;
# - measure a model's error, and compare it with a baseline;
# - tune the learning rate, the epochs and the batch size from a loss curve;
# - make a synthetic feature, and rank features by their correlation with the label;
# - say why an accurate feature may still be an unfair one.
#
# Replace each `?` with your code, then run the `check` cell that ends the question. Some questions
# also have hidden checks, which use blocks that are not in your data.
#
# *Data: R. Kelley Pace and Ronald Barry, "Sparse Spatial Autoregressions" (1997).*

# %%
# LOCKED
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import torch
from torch import nn

# %% [markdown]
# ## The data
#
# Each row is a *block group*, the smallest area for which the census publishes such figures. We
# call it a block. Counts such as `total_rooms` are for the whole block, `median_income` is in tens
# of thousands of dollars, and `median_house_value` is in dollars.

# %%
# LOCKED
blocks = pd.read_csv("data/blocks.csv")
features = blocks.drop(columns="median_house_value")
blocks.head()

# %% [raw]
# # BEGIN QUESTION
# name: scale_label
# title: Scale the label

# %% [markdown]
# The *label* is what we want to predict. In dollars, its squared errors run into the billions,
# which is hard to read and awkward to train on. Set `label` to each block's median house value
# **in thousands of dollars**. Every prediction in this notebook uses that unit.

# %%
label = blocks["median_house_value"] / 1000  # SOLUTION

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: extremes
# title: Look for extreme values

# %% [markdown]
# Look at a data set before you model it. `describe()` gives each column's range and quartiles.

# %%
blocks.describe().round(1)

# %% [markdown]
# A maximum far above the third quartile (the `75%` row) means a long tail. Set `tail_ratio` to a
# Series that gives, for each column of `blocks`, its maximum divided by its third quartile.

# %%
tail_ratio = blocks.max() / blocks.quantile(0.75)  # SOLUTION
tail_ratio.sort_values(ascending=False).round(1)

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: anomalies
# title: What looks odd?
# manual: true
# rubric:
#   - {text: "Names a long-tailed count and supports it with figures", points: 1}
#   - {text: "Notices a capped column (house value, age or income)", points: 1}
#   - {text: "Says how one of these could affect a linear model", points: 1}

# %%
blocks.hist(column=["total_rooms", "housing_median_age", "median_house_value"], bins=52, layout=(1, 3), figsize=(11, 2.8))
plt.show()

# %% [markdown]
# Use the table and the histograms to describe two different kinds of anomaly in this data. How
# could one of them mislead a straight-line fit? Three or four sentences are enough.

# %% [raw]
# # BEGIN SOLUTION

# %% [markdown]
# The counts have very long tails: three quarters of the blocks have fewer than about 3,200 rooms,
# yet the largest has more than ten times as many. House value and age each pile up at their
# maximum (\$500,001 and 52 years), so larger values must have been recorded as that cap. A squared
# loss lets the few giant blocks tilt the line, and the cap flattens it for expensive areas.

# %% [raw]
# # END SOLUTION

# %% [raw]
# # END QUESTION

# %% [markdown]
# ## A model with one feature
#
# Our model is a straight line: $\hat{y} = w x + b$. Training starts from a random weight $w$ and
# bias $b$, and nudges them again and again in the direction that lowers a *loss*.

# %% [raw]
# # BEGIN QUESTION
# name: linear_model
# title: Build the model

# %% [markdown]
# Finish `build_model`. Each call returns a **new** PyTorch module that maps a batch of shape
# `(rows, n_features)` to predictions of shape `(rows, 1)`, with one weight for each feature, one
# bias and nothing else.


# %%
def build_model(n_features=1):
    # BEGIN SOLUTION
    return nn.Linear(in_features=n_features, out_features=1)
    # END SOLUTION


# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: loss
# title: Choose the loss

# %% [markdown]
# Set `loss_function` to a loss that suits predicting a price. It is called as
# `loss_function(predicted, true)` and returns the batch's average. PyTorch's `nn` offers, among
# others, `BCEWithLogitsLoss`, `CrossEntropyLoss`, `L1Loss` and `MSELoss`. More than one is right.

# %%
loss_function = nn.MSELoss()  # SOLUTION

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: rmse
# title: Measure the error

# %% [markdown]
# Whichever loss we train with, we report the *root mean squared error* (RMSE): square each miss,
# average the squares, and take the root. It is the size of a typical miss, in the label's own unit.
#
# Finish `rmse`, which takes two NumPy arrays and returns one number. Take care: `true` is flat,
# with shape `(rows,)`, but `predicted` may be flat or a column of shape `(rows, 1)`, as your model
# gives it.


# %%
def rmse(predicted, true):
    # BEGIN SOLUTION
    misses = np.ravel(predicted) - np.ravel(true)
    return np.sqrt(np.mean(misses**2))
    # END SOLUTION


# %% [raw]
# # END QUESTION

# %% [markdown]
# The next cell trains your model with your loss. It has three *hyperparameters*:
#
# | Hyperparameter | What it sets | Too small | Too large |
# |---|---|---|---|
# | `learning_rate` | the size of each step | the error is still falling at the end | the error jumps about or explodes |
# | `epochs` | passes over the data | training stops early | time is wasted |
# | `batch_size` | rows behind each step | slow, noisy steps | too few steps |
#
# `train` standardizes each feature to mean 0 and standard deviation 1, so that similar learning
# rates suit them all, and shrinks the steps towards the end. It plots the RMSE after each epoch.

# %%
# LOCKED
class Standardize(nn.Module):
    """Remembers the training rows' mean and spread, to treat new rows in the same way."""

    def __init__(self, x):
        super().__init__()
        self.register_buffer("mean", x.mean(dim=0))
        self.register_buffer("spread", x.std(dim=0))

    def forward(self, x):
        return (x - self.mean) / self.spread


def as_tensor(columns):
    return torch.tensor(np.asarray(columns, dtype="float32")).reshape(len(columns), -1)


def predict(model, columns):
    """One prediction for each row of a column, or of a table of columns."""
    with torch.no_grad():
        return model(as_tensor(columns)).numpy().ravel()


def train(columns, learning_rate, epochs, batch_size):
    if epochs > 100 or epochs * np.ceil(len(columns) / batch_size) > 10_000:
        raise ValueError("The budget is 100 epochs and 10,000 steps. Use larger batches or fewer epochs.")
    x, y = as_tensor(columns), as_tensor(label)
    model = nn.Sequential(Standardize(x), build_model(x.shape[1]))
    optimizer = torch.optim.SGD(model.parameters(), lr=learning_rate)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1.0, 0.0, total_iters=epochs)
    errors = []
    for _ in range(epochs):
        for batch in torch.randperm(len(x)).split(batch_size):
            optimizer.zero_grad()
            loss_function(model(x[batch]), y[batch]).backward()
            optimizer.step()
        schedule.step()
        errors.append((model(x) - y).square().mean().sqrt().item())
    plot_training(model, columns, errors)
    return model


def plot_training(model, columns, errors):
    _, (left, right) = plt.subplots(1, 2, figsize=(10, 3))
    left.plot(range(1, len(errors) + 1), errors, marker=".")
    left.set(xlabel="Epoch", ylabel="RMSE ($1000s)", title=f"Final RMSE: {errors[-1]:.1f}")
    step = max(1, len(columns) // 300)
    shown, truth = columns[::step], np.asarray(label)[::step]
    predicted = predict(model, shown)
    if np.ndim(columns) == 1:
        right.plot(shown, truth, ".", alpha=0.5)
        right.plot(shown, predicted, color="crimson")
        right.set(xlabel=getattr(columns, "name", None), title="Some blocks, and the line")
    else:
        right.plot(predicted, truth, ".", alpha=0.5)
        right.set(xlabel="Predicted value ($1000s)", title="Some blocks")
    right.set(ylabel="Value ($1000s)")
    right.locator_params(axis="x", nbins=5)
    plt.show()


# %% [raw]
# # BEGIN QUESTION
# name: judge_rooms
# title: Is it any good?
# manual: true
# rubric:
#   - {text: "Compares the model's RMSE with always guessing the mean", points: 1}
#   - {text: "Explains that total_rooms measures the size of the block, not of its homes", points: 1}

# %% [markdown]
# As a first try, we predict house values from `total_rooms`. The learning rate here suits the
# squared loss. If you chose another, raise it until the curve flattens: about 5 does that for L1.

# %%
rooms_model = train(features["total_rooms"], learning_rate=0.02, epochs=10, batch_size=500)
print(f"RMSE of always guessing the mean: {np.std(label):.1f}")
pd.DataFrame({"true": label, "predicted": predict(rooms_model, features["total_rooms"])})[::2000].round()

# %% [markdown]
# Once the error curve has flattened, training has *converged*. Is the model useful? Support your
# verdict with a number, and suggest a reason for it.

# %% [raw]
# # BEGIN SOLUTION

# %% [markdown]
# No. Its RMSE is only about 1 (thousand dollars) below that of guessing the mean, and it predicts
# nearly the same value everywhere. `total_rooms` mostly says how many homes the census put in the
# block, which has little to do with what one of them is worth.

# %% [raw]
# # END SOLUTION

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: other_feature
# title: Try another feature

# %% [markdown]
# Set `other_feature` to the name of any other column of `features`, such as the population, and
# tune the hyperparameters until training converges. The feature need not be a good one: you earn
# the points when your line is within 3% of the best line for it.
#
# **Budget, here and below:** at most 100 epochs and 10,000 steps, where an epoch takes
# `len(blocks) / batch_size` steps. Learning rates from 0.001 to 10 are worth trying; the L1 loss
# needs larger ones than the squared loss.

# %%
other_feature = "population"  # SOLUTION
other_learning_rate = 0.02  # SOLUTION
other_epochs = 10  # SOLUTION
other_batch_size = 500  # SOLUTION

other_model = train(features[other_feature], other_learning_rate, other_epochs, other_batch_size)

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: compare_features
# title: Did it do better?
# manual: true
# rubric:
#   - {text: "Compares the two features by their RMSE", points: 1}
#   - {text: "Says that more tuning cannot improve a converged line by much", points: 1}

# %% [markdown]
# Does your feature predict house values better than `total_rooms`? Would more tuning change that?

# %% [raw]
# # BEGIN SOLUTION

# %% [markdown]
# No. `population` ends about 1 above `total_rooms` in RMSE, which is no better than guessing the
# mean. Tuning only decides how quickly training reaches the best line, and it has reached it. To do
# better we need a feature that says more about the label.

# %% [raw]
# # END SOLUTION

# %% [raw]
# # END QUESTION

# %% [markdown]
# ## A synthetic feature
#
# A block's rooms and its people each say little. Together they say how much space a resident has,
# which may say more. A feature computed from others is called *synthetic*.

# %% [raw]
# # BEGIN QUESTION
# name: rooms_per_person
# title: Make the feature

# %% [markdown]
# Set `rooms_per_person` to a Series with the number of rooms for each resident of each block.

# %%
rooms_per_person = features["total_rooms"] / features["population"]  # SOLUTION
rooms_per_person.describe().round(2)

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: tune
# title: Tune the training

# %% [markdown]
# Train on your new feature until the line is within 3% of the best one, inside the same budget.
# Try a learning rate that is far too large as well, to see what *diverging* looks like.

# %%
learning_rate = 0.015  # SOLUTION
epochs = 12  # SOLUTION
batch_size = 400  # SOLUTION

ratio_model = train(rooms_per_person.rename("rooms_per_person"), learning_rate, epochs, batch_size)

# %% [raw]
# # END QUESTION

# %% [markdown]
# ## Let the data choose
#
# That helped only a little: a few resort blocks with dozens of rooms for each resident flatten the
# line. Guessing at features is slow, and a *correlation matrix* compares them all at once. A
# correlation near 1 or -1 means that two columns lie close to a straight line. Near 0, no line
# relates them, though a curve still might.

# %% [raw]
# # BEGIN QUESTION
# name: correlation
# title: Rank the features

# %% [markdown]
# Set `correlations` to the Pearson correlation matrix of `candidates`, as a DataFrame. Then set
# `best_feature` to the name of the feature that promises the best straight-line fit to the label.

# %%
candidates = blocks.assign(rooms_per_person=rooms_per_person)
correlations = candidates.corr()  # SOLUTION
correlations.round(2)

# %%
best_feature = "median_income"  # SOLUTION

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: best_model
# title: Predict unseen blocks

# %% [markdown]
# Train `best_model` on the one feature that you think best. Then finish `predict_value`. It takes
# a DataFrame with the columns of `features`, and returns one value for each row, in thousands of
# dollars. It is graded on blocks that you have not seen: an RMSE of 92 or less earns full marks.
#
# Last, set `best_rmse` to the RMSE that `predict_value` reaches on your own blocks.

# %%
best_model = train(features["median_income"], learning_rate=0.03, epochs=10, batch_size=500)  # SOLUTION


# %%
def predict_value(rows):
    return predict(best_model, rows["median_income"])  # SOLUTION


best_rmse = rmse(predict_value(features), np.asarray(label))  # SOLUTION
print(f"RMSE on the training blocks: {best_rmse:.1f}")

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: fairness
# title: Accurate, but fair?
# manual: true
# rubric:
#   - {text: "Says that the feature describes the residents, and can stand in for race or class", points: 1}
#   - {text: "Describes a concrete harm, such as low appraisals that feed on themselves", points: 1}
#   - {text: "Proposes a sensible check or safeguard", points: 1}

# %% [markdown]
# A bank wants to use your model to appraise homes for loans. What does your best feature really
# describe? Who could be harmed, and what would you check before agreeing?

# %% [raw]
# # BEGIN SOLUTION

# %% [markdown]
# Median income describes the neighbours, not the house, and it follows race and past segregation.
# The same house would be valued lower in a poorer area, so its owner could borrow less, which holds
# prices down and seems to prove the model right. I would compare its errors across income and
# ethnic groups, and prefer features of the house itself.

# %% [raw]
# # END SOLUTION

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: many_features
# title: Use more features
# extra_credit: true

# %% [markdown]
# `train` and `predict` also take a table of several columns. Write `predict_value_better`, which
# works like `predict_value` and reaches an RMSE of 76 or less on the unseen blocks. Any model and
# any features are allowed.

# %%
# Train a model, and define predict_value_better(rows).
# BEGIN SOLUTION
wide_model = train(features, learning_rate=0.08, epochs=15, batch_size=500)


def predict_value_better(rows):
    return predict(wide_model, rows[features.columns])
# END SOLUTION


# %% [raw]
# # END QUESTION
