# %% [markdown]
# # Wealth class: when high accuracy means nothing
#
# Aid programmes often have to guess how well off a household is from a few easy questions. You will
# train twelve networks to make that guess, fill a table with their accuracies, and see a striking
# trend. Then you will find out what the trend really measures.
#
# By the end you can:
#
# - turn a label with four classes into four yes-or-no problems;
# - split data whose rows come in groups, without leaking;
# - encode a column as a number, as buckets or as indicators;
# - build and train a binary classifier with dropout;
# - hold an accuracy against the right baseline, and use a measure that imbalance cannot inflate.
#
# Replace each `?` with your code, then run the `check` cell that ends the question. Some questions
# also have hidden checks, which use households that are not in your data.
#
# *The data is synthetic. It was drawn from the summary statistics of a city's household survey, and
# describes no real person.*

# %%
# LOCKED
import math

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import torch
from torch import nn

# %% [markdown]
# ## The data
#
# Each row is one person in the synthetic survey.
#
# | Column | Meaning |
# |---|---|
# | `household` | The number of the person's household. It is an identifier, not a feature. |
# | `size` | People in that household |
# | `gender` | Coded 1 or 2 |
# | `age` | In years |
# | `edu` | Education, from 0 (none) to 3 (higher) |
# | `wealthC` | The **household's** wealth class, from 2 (least wealthy) to 5 (most). This is the label. |

# %%
# LOCKED
CLASSES = [2, 3, 4, 5]
survey = pd.read_csv("data/people.csv")

counts = pd.crosstab(survey["wealthC"], survey["edu"])
_, (left, right) = plt.subplots(1, 2, figsize=(9, 2.8))
left.bar(counts.index, counts.sum(axis=1))
left.set(xticks=CLASSES, xlabel="Wealth class", ylabel="People")
for wealth, row in counts.iterrows():
    right.plot(row / row.sum(), marker="o", label=f"Class {wealth}")
right.set(xticks=counts.columns, xlabel="Education", ylabel="Share of the class")
right.legend(loc="upper right", ncols=2)
plt.show()
survey.head(8)

# %% [raw]
# # BEGIN QUESTION
# name: clean
# title: Drop incomplete rows

# %% [markdown]
# Find out where values are missing. Then set `people` to the rows of `survey` that are complete,
# with all their columns.

# %%
people = survey.dropna()  # SOLUTION
print(f"{len(people):,} of {len(survey):,} people remain.")

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: targets
# title: One class against the rest

# %% [markdown]
# We ask four separate questions: is this person in class 2, or not? In class 3, or not? And so on.
# `make_target` returns one number for each row: 1 if the person is in `wealth_class`, and 0 if they
# are in any other.


# %%
def make_target(rows, wealth_class):
    return (rows["wealthC"] == wealth_class).astype(int)  # SOLUTION


print({wealth: int(np.sum(np.asarray(make_target(people, wealth)))) for wealth in CLASSES})

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: split
# title: Split by household

# %% [markdown]
# The *training* rows set the weights, the *validation* rows guide your choice of hyperparameters,
# and the *test* rows give the final verdict. Split `people` at random into `train_rows`,
# `validation_rows` and `test_rows`, with about 60%, 20% and 20% of the people (give or take 7
# points). **All members of a household must land in the same part.** Fix the seed, so that you get
# the same split each time. NumPy is enough, and scikit-learn's `GroupShuffleSplit` also works.

# %%
# BEGIN SOLUTION
shuffled = np.random.default_rng(46).permutation(people["household"].unique())
parts = np.split(shuffled, [int(0.6 * len(shuffled)), int(0.8 * len(shuffled))])
train_rows, validation_rows, test_rows = (people[people["household"].isin(part)] for part in parts)
# END SOLUTION
sides = {"train": train_rows, "validation": validation_rows, "test": test_rows}
pd.DataFrame({name: rows["wealthC"].value_counts() for name, rows in sides.items()}).sort_index()

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: why_households
# title: Why not split the rows?
# manual: true
# rubric:
#   - {text: "Says that members of a household share its label and its size", points: 1}
#   - {text: "Concludes that a row split would flatter the test score", points: 1}

# %% [markdown]
# Suppose that only one household has 22 members. If you split the rows without regard to
# households, what could a network learn from that, and what would it do to the test score?

# %% [raw]
# # BEGIN SOLUTION

# %% [markdown]
# Its members all have size 22 and the same wealth class, and would land on both sides. The network
# could memorize the class that goes with size 22 and get their relatives in the test set right. The
# score would then reward recognizing known households, and overstate how it does on new ones.

# %% [raw]
# # END SOLUTION

# %% [raw]
# # END QUESTION

# %% [markdown]
# ## Three ways to show a column to a network
#
# | Encoding | Columns | Suits |
# |---|---|---|
# | *Numeric* | one, rescaled to mean 0 and standard deviation 1 | an amount, where more means more |
# | *Bucketized* | one for each range, with a 1 in the range that holds the value | an amount whose effect comes in stages |
# | *Indicator* | one for each category, with a 1 in the one that applies | a code that has no order |
#
# The numeric one is written for you. Note whose mean and spread it uses.

# %%
# LOCKED
AGE_BOUNDARIES = [5, 10, 15, 20, 30, 40, 50, 60]


def numeric(rows, columns):
    """An array with the named columns, standardized as the training rows were."""
    known = train_rows[columns].to_numpy(float)
    return (rows[columns].to_numpy(float) - known.mean(axis=0)) / known.std(axis=0)


# %% [raw]
# # BEGIN QUESTION
# name: buckets
# title: Bucketize age

# %% [markdown]
# No schooling means one thing at age 3 and another at 30. `AGE_BOUNDARIES` cuts age into nine
# buckets: under 5, 5 to 9, and so on up to 60 and over. `age_buckets` returns an array of zeros and
# ones with a row for each person and **nine columns**, youngest first, whichever ages it is given.


# %%
def age_buckets(rows):
    # BEGIN SOLUTION
    bucket = np.digitize(rows["age"], AGE_BOUNDARIES)
    return np.eye(len(AGE_BOUNDARIES) + 1)[bucket]
    # END SOLUTION


age_buckets(pd.DataFrame({"age": [0, 9, 10, 97]}))

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: feature_sets
# title: Assemble three feature sets

# %% [markdown]
# | Set | Numeric | Bucketized | Indicator |
# |---|---|---|---|
# | A | size, gender, age, edu | age | |
# | B | size, gender, edu | age | |
# | C | size, edu | age | gender (two columns) |
#
# Set A is done. Write B and C, with the columns in any order. Like A, they must give the same columns
# for any rows, even those of a single person, and work without `wealthC`.


# %%
def features_a(rows):
    return np.column_stack([numeric(rows, ["size", "gender", "age", "edu"]), age_buckets(rows)])


def features_b(rows):
    return np.column_stack([numeric(rows, ["size", "gender", "edu"]), age_buckets(rows)])  # SOLUTION


def features_c(rows):
    # BEGIN SOLUTION
    gender = [rows["gender"] == code for code in (1, 2)]
    return np.column_stack([numeric(rows, ["size", "edu"]), age_buckets(rows), *gender])
    # END SOLUTION


FEATURE_SETS = {"A": features_a, "B": features_b, "C": features_c}

# %% [raw]
# # END QUESTION

# %% [markdown]
# ## The classifier

# %% [raw]
# # BEGIN QUESTION
# name: network
# title: Build the network

# %% [markdown]
# Each call of `build_network` returns a **new** PyTorch module with two hidden layers of 128 units
# with ReLU, then one dropout layer, then one output.
#
# - *Dropout* silences a random share of the units at each training step, so that the network cannot
#   lean on any one of them. Use a share of 0.1.
# - The output is a *logit*: any number, positive for "probably yes" and negative for "probably no".
#   The sigmoid function turns it into a probability later, outside the network.


# %%
def build_network(n_features):
    # BEGIN SOLUTION
    hidden = [nn.Linear(n_features, 128), nn.ReLU(), nn.Linear(128, 128), nn.ReLU()]
    return nn.Sequential(*hidden, nn.Dropout(0.1), nn.Linear(128, 1))
    # END SOLUTION


# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: loss
# title: Choose the loss

# %% [markdown]
# Set `loss_function` to the binary cross-entropy, without class weights. It is called as
# `loss_function(logits, targets)`. Read what `nn.BCELoss`, `nn.BCEWithLogitsLoss` and
# `nn.CrossEntropyLoss` each expect before you choose.

# %%
loss_function = nn.BCEWithLogitsLoss()  # SOLUTION

# %% [raw]
# # END QUESTION

# %%
# LOCKED
def as_tensor(values):
    return torch.tensor(np.asarray(values, dtype="float32")).reshape(len(values), -1)


def probabilities(model, features):
    """The model's probability of "yes" for each row of encoded features, with dropout off."""
    with torch.no_grad():
        return torch.sigmoid(model.eval()(as_tensor(features))).numpy().ravel()


def train(wealth_class, make_features, learning_rate, epochs, batch_size, plot=False):
    """Returns a new network, trained with Adam to tell one class from the rest."""
    (x, y), validation = (
        (as_tensor(make_features(rows)), as_tensor(make_target(rows, wealth_class)))
        for rows in (train_rows, validation_rows)
    )
    model = build_network(x.shape[1])
    optimizer = torch.optim.Adam(model.parameters(), lr=learning_rate)
    losses = []
    for _ in range(epochs):
        model.train()
        for batch in torch.randperm(len(x)).tensor_split(math.ceil(len(x) / batch_size)):
            optimizer.zero_grad()
            loss_function(model(x[batch]), y[batch]).backward()
            optimizer.step()
        if plot:
            model.eval()
            losses.append([loss_function(model(a), b).item() for a, b in [(x, y), validation]])
    if plot:
        _, axes = plt.subplots(figsize=(6, 2.6))
        axes.plot(range(1, epochs + 1), losses, marker=".", label=["Training", "Validation"])
        axes.set(xlabel="Epoch", ylabel="Loss", title=f"Class {wealth_class} against the rest")
        axes.legend(loc="upper right")
        plt.show()
    return model


# %% [raw]
# # BEGIN QUESTION
# name: tune
# title: Tune the training

# %% [markdown]
# Begin with the least wealthy class and feature set A. Choose hyperparameters with which the
# training loss levels off. All twelve networks will use them, so they have to be cheap.
#
# **Budget:** at most 10 epochs, with batches of 32 rows or more.

# %%
learning_rate = 0.003  # SOLUTION
epochs = 10  # SOLUTION
batch_size = 600  # SOLUTION

first_model = train(2, features_a, learning_rate, epochs, batch_size, plot=True)

# %% [raw]
# # END QUESTION

# %% [markdown]
# ## Twelve networks
#
# Now each class with each feature set. `models[3, "B"]` is the network for class 3 and set B.

# %%
# LOCKED
models = {
    (wealth, name): train(wealth, make_features, learning_rate, epochs, batch_size)
    for wealth in CLASSES
    for name, make_features in FEATURE_SETS.items()
}

# %% [raw]
# # BEGIN QUESTION
# name: accuracy_table
# title: Fill the table

# %% [markdown]
# A network says "yes" when its probability is above 0.5. Its *accuracy* is the fraction of people
# about whom it is right. Set `accuracies` to a DataFrame of accuracies **on the test rows**, with the
# index `2, 3, 4, 5` and the columns `"A", "B", "C"`.

# %%
# BEGIN SOLUTION
accuracies = pd.DataFrame(index=CLASSES, columns=list(FEATURE_SETS), dtype=float)
for (wealth, name), model in models.items():
    says_yes = probabilities(model, FEATURE_SETS[name](test_rows)) > 0.5
    accuracies.loc[wealth, name] = np.mean(says_yes == make_target(test_rows, wealth))
# END SOLUTION
accuracies.round(3)

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: baseline
# title: Compare with knowing nothing

# %% [markdown]
# It looks as if the poor are far easier to recognize than the rich. Before you believe that, meet a
# rival that never looks at the person. For each class, it gives everybody the answer ("yes" or "no")
# that is more common in the **training** rows. Set `baseline` to a Series with its accuracy on the
# **test** rows, indexed by class.

# %%
# BEGIN SOLUTION
baseline = pd.Series(index=CLASSES, dtype=float)
for wealth in CLASSES:
    usual_answer = np.mean(make_target(train_rows, wealth)) > 0.5
    baseline[wealth] = np.mean(make_target(test_rows, wealth) == usual_answer)
# END SOLUTION
baseline.round(3)

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: trend
# title: What does the trend mean?
# manual: true
# rubric:
#   - {text: "Describes the trend with figures from the table", points: 1}
#   - {text: "Explains it by class imbalance, using the baseline", points: 2}
#   - {text: "Treats the small differences between feature sets as noise", points: 1}

# %%
_, axes = plt.subplots(figsize=(6.5, 3))
for offset, name in zip([-0.22, 0, 0.22], FEATURE_SETS, strict=True):
    axes.bar(np.add(CLASSES, offset), accuracies.loc[CLASSES, name], 0.2, label=f"Set {name}")
axes.hlines(baseline[CLASSES], *np.add.outer([-0.4, 0.4], CLASSES), "black", label="Baseline")
axes.set(xticks=CLASSES, xlabel="Wealth class")
axes.set(yticks=[0, 0.25, 0.5, 0.75, 1], ylim=(0, 1.2), ylabel="Test accuracy")
axes.legend(loc="upper center", ncols=4, frameon=False)
plt.show()

for wealth in CLASSES:
    found = (probabilities(models[wealth, "A"], features_a(test_rows)) > 0.5).sum()
    print(f"Class {wealth}, set A, says yes to {found} of {len(test_rows)} people.")

# %% [markdown]
# A classmate concludes: "The networks are best at recognizing the least wealthy, and the best feature
# set is the one with the highest average." Describe the trend, and answer both claims with figures.

# %% [raw]
# # BEGIN SOLUTION

# %% [markdown]
# Accuracy falls from about 99% for class 2 to about 60% for class 5, but the baseline falls with it.
# Class 2 is so rare that "no" is almost always right, and its networks say "no" to everybody: they
# recognize not one poor person. The trend measures how rare each class is. Only for class 5, where
# accuracy is lowest, do the networks clearly beat the baseline. The feature sets carry the same
# information and differ by a point or two, about as much as another seed would change them.

# %% [raw]
# # END SOLUTION

# %% [raw]
# # END QUESTION

# %% [markdown]
# ## A measure that rarity cannot inflate
#
# Pick one member of the class and one other person at random. The *AUC* (area under the ROC curve) is
# the chance that the member has the higher score, with a tie counting as half. Giving everybody the
# same score earns 0.5, however rare the class is, and a perfect ranking earns 1.

# %% [raw]
# # BEGIN QUESTION
# name: auc
# title: Compute the AUC

# %% [markdown]
# Write `auc` for two flat arrays: targets of 0 and 1, and scores. Compare every member with every
# other person, or find a library function that does.


# %%
def auc(targets, scores):
    # BEGIN SOLUTION
    members, others = scores[targets == 1, None], scores[targets == 0]
    return np.mean(members > others) + np.mean(members == others) / 2
    # END SOLUTION


# %%
for wealth in CLASSES:
    targets = np.ravel(make_target(test_rows, wealth))
    if targets.sum() >= 20:  # fewer members than this are a household or two
        scores = probabilities(models[wealth, "A"], features_a(test_rows))
        print(f"Class {wealth}, set A: AUC {auc(targets, scores):.2f}")

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: unseen
# title: Rank unseen people

# %% [markdown]
# `predict_probability` takes rows without `wealthC`, and returns each person's probability of being
# in `wealth_class`. Use your networks, or any other model trained on your data.
#
# It is graded on unseen households by its *pooled AUC*: the mean of the four AUCs, weighted by the
# number of people in each class. Four easy questions say little about wealth, so **0.58** earns
# full marks. Your own test rows hold few households, so expect their AUCs to be off by 0.05 or so.


# %%
def predict_probability(rows, wealth_class):
    return probabilities(models[wealth_class, "A"], features_a(rows))  # SOLUTION


# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: advice
# title: Advise the programme
# manual: true
# rubric:
#   - {text: "Advises against it, from the AUC or from whom the model finds", points: 1}
#   - {text: "Says who is harmed by its errors", points: 1}
#   - {text: "Proposes better data or a better measure", points: 1}

# %% [markdown]
# An aid programme has heard that your class 2 network is nearly always right, and wants it to choose
# who receives help. Write a short reply. What would happen, and what would you need to do better?

# %% [raw]
# # BEGIN SOLUTION

# %% [markdown]
# Please do not use it. It is right so often only because it turns everybody down, so the poorest
# households, and only they, would bear all its errors. An AUC below 0.7 shows that these four
# questions rank people only weakly. We would need questions about the home and its
# assets, many more poor households to learn from, and a report of how many of them the model finds.

# %% [raw]
# # END SOLUTION

# %% [raw]
# # END QUESTION
