# %% [markdown]
# # Census income: your first neural network
#
# Does a person earn more than \$50,000 a year? You will answer that from a census record with a
# *multilayer perceptron* (MLP), and build every step yourself: from a messy table to a saved model
# that can be given a new person. Then you will ask whether anyone should use it.
#
# By the end you can:
#
# - clean, split, encode and scale a table without letting test rows leak into training;
# - feed a network with tensors and data loaders;
# - build an MLP, choose its loss and optimizer, and write its training loop;
# - measure it against a baseline, save it, and use it on raw rows;
# - weigh the harm that such a model can do.
#
# Replace each `?` that stands in place of code, then run the `check` cell that ends the question.
# Some questions also have hidden checks, which use people who are not in your data.
#
# *Data: Barry Becker and Ronny Kohavi, "Adult" (1996), UCI Machine Learning Repository,
# doi:10.24432/C5XW20, CC BY 4.0.*

# %%
# LOCKED
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import torch
from sklearn import ensemble, linear_model, model_selection, preprocessing
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from autograder import pick_device

# %% [markdown]
# ## The data
#
# Each row is a working adult surveyed by the US Census Bureau in 1994. `income` is the *label*,
# and the other 14 columns are *features*: six numbers and eight categories. Two need a word:
# `education.num` ranks the levels of `education`, and `fnlwgt` is a survey weight, which says
# roughly how many people the row stands for.

# %%
# LOCKED
census = pd.read_csv("data/adult.csv")
NUMERIC = ["age", "fnlwgt", "education.num", "capital.gain", "capital.loss", "hours.per.week"]
CATEGORICAL = ["workclass", "education", "marital.status", "occupation",
               "relationship", "race", "sex", "native.country"]
census.info()
census[25:30]

# %% [raw]
# # BEGIN QUESTION
# name: inspect
# title: Find what is wrong with the table

# %% [markdown]
# `info()` finds no missing value, but look at the rows above: an unknown answer was written as the
# text `"?"`. Some rows also occur more than once.
#
# - Set `duplicate_count` to the number of rows of `census` that repeat an earlier row.
# - Set `unknown_counts` to a Series with the number of unknown answers in each column.

# %%
duplicate_count = census.duplicated().sum()  # SOLUTION
unknown_counts = census.eq("?").sum()  # SOLUTION

print(duplicate_count, "duplicate rows")
unknown_counts[unknown_counts > 0]

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: clean
# title: Clean it

# %% [markdown]
# Set `clean` to a table that keeps one copy of each repeated row, and no row with an unknown answer.

# %%
clean = census.drop_duplicates().replace("?", np.nan).dropna()  # SOLUTION
print(f"{len(census):,} rows before and {len(clean):,} after")

# %% [raw]
# # END QUESTION

# %% [markdown]
# Before you model a label, see how common it is and what goes with it. The dashed line is the share
# of high earners in the whole table.

# %%
is_high = clean["income"] == ">50K"
_, (left, right) = plt.subplots(1, 2, figsize=(10, 3), sharey=True)
left.plot(is_high.groupby(clean["education.num"]).mean(), marker="o")
left.set(xlabel="education.num", ylabel="Share over $50,000")
right.plot(is_high.groupby(clean["age"] // 5 * 5).mean(), marker="o")
right.set(xlabel="age")
for axes in (left, right):
    axes.axhline(is_high.mean(), color="gray", linestyle="--")
plt.show()
print(f"Always answering <=50K is right for {1 - is_high.mean():.1%} of people.")

# %% [markdown]
# Keep that last figure in mind. It is the *baseline*: a model that only matches it has learnt
# nothing. Notice also that income rises with age and then falls, which no straight line can follow.
#
# ## From a table to numbers

# %% [raw]
# # BEGIN QUESTION
# name: labels
# title: Separate the label from the features

# %% [markdown]
# Set `labels` to one whole number for each row of `clean`: **0 for `<=50K` and 1 for `>50K`**. Set
# `features` to a DataFrame of the 14 other columns, as they are.

# %%
labels = (clean["income"] == ">50K").astype(int)  # SOLUTION
features = clean.drop(columns="income")  # SOLUTION

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: split
# title: Set test rows aside

# %% [markdown]
# The test rows stand for people whom the model will meet in future, so nothing may be learnt from
# them: not even a column's mean. That is why we split *before* we encode and scale.
#
# Split `features` and `labels` at random, with 20% of the rows for testing. `train_rows` and
# `test_rows` are DataFrames. scikit-learn's `model_selection` has a function for this.

# %%
train_rows, test_rows, train_labels, test_labels = model_selection.train_test_split(features, labels, test_size=0.2)  # SOLUTION
print(f"{len(train_rows):,} training rows and {len(test_rows):,} test rows")

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: encode
# title: Encode the categories

# %% [markdown]
# A network takes only numbers. *Label encoding* gives each category of a column a whole number.
# Write `encode`, which takes a DataFrame like `features` and returns a **new** one with the same
# columns, where the `CATEGORICAL` ones hold such codes and the `NUMERIC` ones are unchanged.
#
# - Learn the codes once, from `train_rows`, and **keep** them. Codes that are worked out afresh
#   for each table shift whenever a category happens to be absent.
# - A new person may have a category that no training row has. Give it a spare code, such as -1.
#
# Dictionaries can do this, and so can `preprocessing.OrdinalEncoder`.

# %%
# Learn the codes here.
# BEGIN SOLUTION
encoder = preprocessing.OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
encoder.fit(train_rows[CATEGORICAL])
# END SOLUTION


def encode(rows):
    # BEGIN SOLUTION
    encoded = rows.copy()
    encoded[CATEGORICAL] = encoder.transform(rows[CATEGORICAL])
    return encoded
    # END SOLUTION


encode(train_rows.head().copy())

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: one_hot
# title: This is not one-hot encoding
# manual: true
# rubric:
#   - {text: "Says that one-hot encoding makes a 0-or-1 column for each category", points: 1}
#   - {text: "Says that codes suggest an order or distance that the categories lack, with an example", points: 1}

# %% [markdown]
# Label encoding is often mistaken for *one-hot* encoding. What would one-hot encoding make of
# `occupation`? What do your codes tell the network about occupations that is not true?

# %% [raw]
# # BEGIN SOLUTION

# %% [markdown]
# It would make 14 columns, one for each occupation, with a single 1 in each row. Codes put the
# occupations on a line in alphabetical order, so `Exec-managerial` seems to lie between
# `Craft-repair` and `Farming-fishing` and to resemble both. The network has to spend capacity on
# undoing that order. Codes are compact, though, and do no harm to a column with two categories.

# %% [raw]
# # END SOLUTION

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: scale
# title: Scale the numbers

# %% [markdown]
# `fnlwgt` runs into the hundreds of thousands and `age` stops at 90. Left like that, the largest
# column would drown the others. *Standardizing* a column subtracts its mean and divides by its
# standard deviation.
#
# Write `prepare`, which takes raw rows like `features`, encodes them, and returns a NumPy array
# with 14 columns. Standardize at least the `NUMERIC` ones; you may standardize the codes too. Use
# the means and deviations **of the training rows**, whichever rows it is given.

# %%
# Learn the means and deviations here.
# BEGIN SOLUTION
scaler = preprocessing.StandardScaler().fit(encode(train_rows))
# END SOLUTION


def prepare(rows):
    # BEGIN SOLUTION
    return scaler.transform(encode(rows)[train_rows.columns])
    # END SOLUTION


# %% [raw]
# # END QUESTION

# %% [markdown]
# ## Tensors and loaders
#
# A *tensor* is PyTorch's array. Unlike a NumPy array it can live on a GPU, and it can record the
# operations that made it, from which PyTorch works out gradients. A `TensorDataset` pairs each row
# with its label, and a `DataLoader` deals the pairs out in *batches*. One batch makes one training
# *step*, and one pass over all batches is an *epoch*.

# %% [raw]
# # BEGIN QUESTION
# name: tensors
# title: Make tensors

# %% [markdown]
# Make tensors of the prepared rows and of their labels. A network's weights are `float32`, so its
# inputs must be too. Class labels are flat tensors of type `long`.

# %%
X_train = torch.tensor(prepare(train_rows), dtype=torch.float32)  # SOLUTION
X_test = torch.tensor(prepare(test_rows), dtype=torch.float32)  # SOLUTION
y_train = torch.tensor(np.asarray(train_labels), dtype=torch.long)  # SOLUTION
y_test = torch.tensor(np.asarray(test_labels), dtype=torch.long)  # SOLUTION
X_train.shape, y_train.shape

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: loaders
# title: Make loaders

# %% [markdown]
# Choose a `batch_size` from 32 to 1,024, and make a loader for each part of the data. The training
# loader should deal its rows in a new order in each epoch. The test loader must give every row.

# %%
batch_size = 256  # SOLUTION
train_loader = DataLoader(TensorDataset(X_train, y_train), batch_size, shuffle=True)  # SOLUTION
test_loader = DataLoader(TensorDataset(X_test, y_test), batch_size)  # SOLUTION
print(len(train_loader), "steps in an epoch")

# %% [raw]
# # END QUESTION

# %% [markdown]
# PyTorch computes on a *device*: an NVIDIA GPU (`cuda`), an Apple GPU (`mps`) or the `cpu`.
# `pick_device` takes the first of these that you have. A model and its inputs must be on the same
# device, which is what each `.to(device)` below is for. A CPU is plenty for this notebook.

# %%
# LOCKED
device = pick_device()


def outputs_of(network, inputs):
    """A network's outputs for an array or tensor of prepared rows, as a NumPy array."""
    network.to(device).eval()
    with torch.no_grad():
        return network(torch.as_tensor(inputs, dtype=torch.float32).to(device)).cpu().numpy()


device

# %% [markdown]
# ## The network
#
# An MLP is a stack of linear layers. Between them stands an *activation* such as ReLU, which
# replaces negative values by 0; without it the whole stack would be one linear layer. The last
# layer gives a score for each class. These scores are called *logits*: they can be any number,
# positive or negative, and the larger one names the predicted class.

# %% [raw]
# # BEGIN QUESTION
# name: network
# title: Build the network

# %% [markdown]
# Finish `build_network`. Each call returns a **new** MLP that maps a batch of shape
# `(rows, input_dim)` to logits of shape `(rows, 2)`. It needs at least one hidden layer, and may
# have up to 100,000 parameters. Hidden layers of 128, 64 and 32 units are a good start.


# %%
def build_network(input_dim):
    # BEGIN SOLUTION
    return nn.Sequential(
        nn.Linear(input_dim, 128),
        nn.ReLU(),
        nn.Linear(128, 64),
        nn.ReLU(),
        nn.Linear(64, 32),
        nn.ReLU(),
        nn.Linear(32, 2),
    )
    # END SOLUTION


build_network(14)

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: loss
# title: Choose the loss

# %% [markdown]
# The *loss* is the number that training lowers. Set `loss_function` to one that compares your
# network's two outputs with a class label. PyTorch's `nn` offers, among others, `BCELoss`,
# `CrossEntropyLoss`, `L1Loss`, `MSELoss` and `NLLLoss`. Read what each expects as its input.

# %%
loss_function = nn.CrossEntropyLoss()  # SOLUTION

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: train_epoch
# title: Write the training loop

# %% [markdown]
# One step of training has four parts: clear the gradients of the last step, compute the batch's
# loss, send it backward through the network to get new gradients, and let the *optimizer* move the
# weights. Finish `train_epoch`, which takes one step for each batch and returns the mean loss.
# Use its arguments, not the notebook's variables: the check brings its own.


# %%
def train_epoch(network, loader, criterion, optimizer):
    network.to(device).train()  # training mode: layers such as dropout are active
    losses = []
    for inputs, targets in loader:
        inputs, targets = inputs.to(device), targets.to(device)
        # Take one step, and name this batch's loss `loss`.
        # BEGIN SOLUTION
        optimizer.zero_grad()
        loss = criterion(network(inputs), targets)
        loss.backward()
        optimizer.step()
        # END SOLUTION
        losses.append(loss.item())
    return sum(losses) / len(losses)


# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: accuracy
# title: Measure accuracy

# %% [markdown]
# Finish `accuracy_of`, which returns the share of a loader's rows, from 0 to 1, whose class the
# network predicts correctly. The last batch may be smaller than the others.


# %%
def accuracy_of(network, loader):
    network.to(device).eval()  # evaluation mode: dropout is off
    correct, total = 0, 0
    with torch.no_grad():  # nothing is learnt here, so no gradients are needed
        for inputs, targets in loader:
            inputs, targets = inputs.to(device), targets.to(device)
            # Add this batch to `correct` and `total`.
            # BEGIN SOLUTION
            correct += (network(inputs).argmax(dim=1) == targets).sum().item()
            total += len(targets)
            # END SOLUTION
    return correct / total


# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: train
# title: Train it

# %% [markdown]
# Choose an optimizer from `torch.optim`, its `learning_rate` and the number of `epochs`. Adam with
# a rate near 0.001 is a common start; change a rate by factors of 3 or 10. Set `test_accuracy` to
# the trained model's accuracy on the test rows. You need 0.80 here, and should aim for 0.84.
#
# **Budget:** at most 30 epochs, and 12,000 steps in all.

# %%
learning_rate = 0.003  # SOLUTION
epochs = 5  # SOLUTION

model = build_network(X_train.shape[1]).to(device)
optimizer = torch.optim.Adam(model.parameters(), lr=learning_rate)  # SOLUTION
history = [train_epoch(model, train_loader, loss_function, optimizer) for _ in range(epochs)]
test_accuracy = accuracy_of(model, test_loader)  # SOLUTION

_, axes = plt.subplots(figsize=(6, 2.8))
axes.plot(range(1, epochs + 1), history, marker="o")
axes.locator_params(axis="x", integer=True)
axes.set(xlabel="Epoch", ylabel="Training loss", title=f"Test accuracy: {test_accuracy:.1%}")
plt.show()

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: experiments
# title: What worked best?
# manual: true
# rubric:
#   - {text: "Reports three architectures with their accuracies", points: 1}
#   - {text: "Reports three training settings with their accuracies, and says which got there fastest", points: 1}
#   - {text: "Draws a conclusion that allows for run-to-run noise", points: 1}
#   - {text: "Says that choosing by test accuracy makes that accuracy optimistic", points: 1}

# %% [markdown]
# Go back and experiment, one change at a time. Try at least three **architectures** (depth, width,
# `nn.Dropout`) and three **training settings** (learning rate, epochs, optimizer, loss). Run one
# of them twice, to see how much chance alone changes. Leave only your final choice in the code.
#
# Report the results in a small table. Which architecture worked best, and which setting reached a
# good result soonest? After all this choosing, is `test_accuracy` still a fair estimate?

# %% [raw]
# # BEGIN SOLUTION

# %% [markdown]
# | Change from 128-64-32, Adam at 0.003, 5 epochs | Test accuracy |
# |---|---|
# | none (two runs) | 85.3%, 84.8% |
# | one hidden layer of 32 | 84.6% |
# | dropout of 0.2 | 84.8% |
# | learning rate 0.0003 | 84.3% |
# | 1 epoch; 15 epochs | 84.3%; 85.0% |
# | plain SGD at the same rate | 74.9% |
#
# Two identical runs differ by half a point, so no architecture is clearly best, and I would be
# content with the smallest. The optimizer matters far more: Adam is nearly there after one epoch,
# while plain SGD at that rate never leaves the baseline. Choosing the best of several test scores
# also chooses good luck, so the winner's is optimistic. A separate validation set would avoid that.

# %% [raw]
# # END SOLUTION

# %% [raw]
# # END QUESTION

# %% [markdown]
# ## Using the model

# %% [raw]
# # BEGIN QUESTION
# name: reload
# title: Save it and load it again

# %% [markdown]
# What a model has learnt is in its `state_dict()`, a dictionary of weights. Save that to the file
# `model_path` with `torch.save`. Then make `reloaded`: a new network, filled with the weights from
# the file. Give `torch.load` the argument `weights_only=True`, so that a file cannot run code.

# %%
model_path = "income.pt"
# BEGIN SOLUTION
torch.save(model.state_dict(), model_path)
reloaded = build_network(X_train.shape[1])
reloaded.load_state_dict(torch.load(model_path, weights_only=True))
# END SOLUTION

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: predict
# title: Predict for new people

# %% [markdown]
# Set `class_names` to a list of the two texts of the `income` column, so that `class_names[i]` is
# the name of class `i`. Take care: if you name both the prediction and the true label from a
# reversed list, they still agree, and the mistake goes unseen.
#
# Then finish `predict_income`. It takes raw rows like `features` and returns your network's class
# name for each. `outputs_of` will help. It is graded on people whom you have not seen: an accuracy
# of 0.828 or more earns full marks.

# %%
class_names = ["<=50K", ">50K"]  # SOLUTION


def predict_income(rows):
    # BEGIN SOLUTION
    classes = outputs_of(model, prepare(rows)).argmax(axis=1)
    return [class_names[i] for i in classes]
    # END SOLUTION


examples = clean[["age", "education", "occupation", "income"]][:10]
examples.assign(predicted=np.asarray(predict_income(features[:10])))

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: ethics
# title: Should anyone use it?
# manual: true
# rubric:
#   - {text: "Reads the table correctly, and sees that higher accuracy for a group can hide more missed high earners", points: 1}
#   - {text: "Describes a concrete use and whom it would harm", points: 1}
#   - {text: "Says that the labels record the inequalities of 1994, which the model would carry on", points: 1}
#   - {text: "Explains that other columns stand in for sex and race, and proposes a better safeguard", points: 1}

# %% [markdown]
# One accuracy for everybody can hide a lot. Here are your model's test results for some groups.

# %%
results = test_rows.assign(high=np.asarray(test_labels) == 1, said_high=np.asarray(predict_income(test_rows)) == ">50K")
groups = {name: rows for column in ["sex", "race"] for name, rows in results.groupby(column)}
pd.DataFrame([
    {
        "group": name,
        "people": len(rows),
        "accuracy": (rows["high"] == rows["said_high"]).mean(),
        "share who earn >50K": rows["high"].mean(),
        "share predicted to": rows["said_high"].mean(),
        "share of high earners missed": 1 - rows["said_high"][rows["high"]].mean(),
    }
    for name, rows in groups.items()
]).set_index("group").round(2)

# %% [markdown]
# What are the ethical risks of sorting people into high and low earners by their demographics? In
# one or two paragraphs, use the table, think of a real use such as screening tenants or loans, and
# say whether dropping `sex` and `race` from the features would solve the problem.

# %% [raw]
# # BEGIN SOLUTION

# %% [markdown]
# The model is more accurate for women than for men, but only because few women in the data are
# high earners, so "no" is usually right. Among those who are, it misses a larger share. The smallest
# groups have too few high earners to judge at all. A landlord who screened tenants with it would
# turn away well-paid women more often than well-paid men. The labels record who was paid well in
# 1994, discrimination included, and the model turns that history into a rule for the future.
#
# Dropping the two columns would not help much: `relationship` says "Husband" or "Wife", and
# occupation and country stand in for sex and race. It would only make the gap harder to measure. I
# would ask people for their income instead of guessing it. If a model must be used, it needs error
# rates reported for each group, and a way to appeal.

# %% [raw]
# # END SOLUTION

# %% [raw]
# # END QUESTION

# %% [markdown]
# ## Extra credit

# %% [raw]
# # BEGIN QUESTION
# name: classical
# title: Try classical models
# extra_credit: true

# %% [markdown]
# Fit at least two of scikit-learn's classifiers, such as a linear model and an ensemble of trees,
# and compare their test accuracy with your network's. Write `predict_income_classical`, which works
# like `predict_income` and uses the best of them. On the unseen people, an accuracy of 0.84 or
# more earns full marks.

# %%
# Fit and compare the models, and define predict_income_classical(rows).
# BEGIN SOLUTION
linear = linear_model.LogisticRegression().fit(X_train.numpy(), train_labels)
trees = ensemble.HistGradientBoostingClassifier(learning_rate=0.3, max_iter=25)
trees.fit(X_train.numpy(), train_labels)
for name, classifier in [("Logistic regression", linear), ("Boosted trees", trees)]:
    print(f"{name}: {classifier.score(X_test.numpy(), test_labels):.1%}")


def predict_income_classical(rows):
    return [class_names[i] for i in trees.predict(prepare(rows).astype("float32"))]
# END SOLUTION


# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: deep_or_not
# title: Does this problem merit deep learning?
# manual: true
# extra_credit: true
# rubric:
#   - {text: "Gives a verdict from the measured accuracies and one other consideration", points: 1}

# %% [markdown]
# Answer in two or three sentences, from your own figures.

# %% [raw]
# # BEGIN SOLUTION

# %% [markdown]
# No. The network (about 85%) beats logistic regression (about 82%), so the problem is not linear,
# but boosted trees reach about 87% in less time and need no scaling. Networks earn their cost on
# images, sound and text, where useful features have to be learnt; here we were given them.

# %% [raw]
# # END SOLUTION

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: importance
# title: Which features does the network rely on?
# manual: true
# extra_credit: true
# rubric:
#   - {text: "Shuffles one column at a time on the test rows, and plots the fall in accuracy", points: 1}
#   - {text: "Names the best predictors, and gives a reason for caution, such as columns that overlap", points: 1}

# %% [markdown]
# Shuffle one column of the test rows, and that feature keeps its values but loses its meaning. The
# fall in accuracy is its *permutation importance*. Set `importances` to a Series that gives this
# fall for `model`, as a fraction, for each of the 14 feature names.

# %%
# BEGIN SOLUTION
def accuracy_when_shuffled(column):
    shuffled = X_test.clone()
    shuffled[:, column] = X_test[torch.randperm(len(X_test)), column]
    return (outputs_of(model, shuffled).argmax(axis=1) == y_test.numpy()).mean()


importances = test_accuracy - pd.Series(map(accuracy_when_shuffled, range(14)), features.columns)
# END SOLUTION

importances.sort_values().plot.barh(figsize=(6, 3.5), xlabel="Fall in test accuracy")
plt.show()

# %% [markdown]
# Which features are the best predictors? Does a low importance show that a feature has nothing to
# do with income?

# %% [raw]
# # BEGIN SOLUTION

# %% [markdown]
# `education.num`, `capital.gain` and `marital.status` lead. A low importance shows only that this
# network does not lean on the column: `education` scores near 0 because `education.num` says the
# same in a more useful form, and `occupation` because its codes are in an arbitrary order.

# %% [raw]
# # END SOLUTION

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: regression
# title: Predict a quantity
# extra_credit: true

# %% [markdown]
# It would be natural to predict the salary itself, but this table has no salaries: only which side
# of \$50,000 they fall on. No model can recover what the labels never held. So practise *regression*
# on a quantity that we do have: `hours.per.week`.
#
# Adapt your network to give one number, choose `hours_loss` for it, and train it; a few epochs are
# enough. Write `predict_hours`, which takes raw rows **without** that column and returns hours.
# Always guessing the mean has a root mean squared error (RMSE) of about 12 hours. On the unseen
# people, 11.6 or less earns full marks.

# %%
hours_loss = nn.MSELoss()  # SOLUTION

# Build and train the network, and define predict_hours(rows).
# BEGIN SOLUTION
def without_hours(rows):
    """A constant in place of the hours lets `prepare` work, and tells the network nothing."""
    return prepare(rows.assign(**{"hours.per.week": 40})[features.columns])


hours = torch.tensor(train_rows[["hours.per.week"]].to_numpy(), dtype=torch.float32)
hours_inputs = torch.tensor(without_hours(train_rows), dtype=torch.float32)
hours_batches = list(zip(hours_inputs.split(256), ((hours - 40) / 12).split(256), strict=True))
hours_model = nn.Sequential(nn.Linear(14, 64), nn.ReLU(), nn.Linear(64, 1)).to(device)
hours_optimizer = torch.optim.Adam(hours_model.parameters(), lr=0.01)
for _ in range(3):
    train_epoch(hours_model, hours_batches, hours_loss, hours_optimizer)


def predict_hours(rows):
    return 40 + 12 * outputs_of(hours_model, without_hours(rows))
# END SOLUTION


# %% [raw]
# # END QUESTION
