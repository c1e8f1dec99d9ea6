# %% [markdown]
# # A rare event: class imbalance, and a label that is not what it seems
#
# A table holds people's answers to a survey about their household, health insurance and income.
# About one in fourteen of them carries a *flag*. You will train a network to find those few, which
# takes a different loss, a different measure and a different threshold from a balanced problem. At
# the end you will ask what should have been the first question: what does the flag mean?
#
# By the end you can:
#
# - turn coded survey answers into features, in the same way for old and new rows;
# - weight a rare class in the loss, and write the training step;
# - compute the Matthews correlation coefficient, and choose a decision threshold with it;
# - compare a network with gradient boosting and with an ensemble;
# - audit a label before anybody acts on a model of it.
#
# Replace each `?` with your code, then run the `check` cell that ends the question. One question
# also has a hidden check, which uses people who are not in your data.
#
# *The data is synthetic. It was drawn from the summary statistics of a machine-learning contest's
# file, and describes no real person.*

# %%
# LOCKED
import math

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import torch
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import train_test_split
from torch import nn

# %% [markdown]
# ## The data
#
# Each row of the synthetic survey is one person. `PERID` identifies them, `flag` is the label, and the
# other 70 columns are coded answers. We train on 80% of the labelled rows and validate on the rest,
# with the same share of flags in both. A second file has no labels: you will predict those.

# %%
# LOCKED
survey = pd.read_csv("data/survey.csv")
survey.columns = [*survey.columns[:-1], "flag"]
unlabelled = pd.read_csv("data/unlabelled.csv")
train_rows, validation_rows = train_test_split(
    survey, test_size=0.2, stratify=survey["flag"], random_state=42
)
print(f"{len(survey):,} labelled people, of whom {survey['flag'].mean():.1%} have the flag")
survey.iloc[:5, [0, 1, 2, 3, 11, 14, 18, -2, -1]]

# %% [markdown]
# Somebody has read the survey's codebook for you, and sorted the fields:

# %%
# LOCKED
# How the interview and the sampling were run, and follow-ups that few people were asked
METADATA = [
    "IIHHSIZ2", "IIKI17_2", "IIHH65_2", "PRXRETRY", "HLNVCOST", "HLNVOFFR", "HLNVREF",
    "HLNVNEED", "HLNVSOR", "IIMCDCHP", "IIMEDICR", "IICHMPUS", "IIPRVHLT", "IIOTHHLT",
    "IIINSUR4", "IIFAMSOC", "IIFAMSSI", "IIFSTAMP", "IIFAMPMT", "IIFAMSVC", "IIWELMOS",
    "IIPINC3", "IIFAMIN3", "ANALWT_C", "VESTR", "VEREP",
]
# 1 is yes and 2 is no
YES_NO = [
    "IRMCDCHP", "IRMEDICR", "IRCHMPUS", "IRPRVHLT", "IROTHHLT", "ANYHLTI2", "IRINSUR4",
    "OTHINS", "IRFAMSOC", "IRFAMSSI", "IRFSTAMP", "IRFAMPMT", "IRFAMSVC", "GOVTPROG",
]
# Months without insurance, and months on welfare. Every other field is a category.
NUMERIC = ["HLCNOTMO", "IRWELMOS"]
# In any field: missing, bad data, don't know, refused, left blank, not asked
NO_ANSWER = [-1, 85, 94, 97, 98, 99]

# %% [raw]
# # BEGIN QUESTION
# name: select
# title: Select the fields

# %% [markdown]
# `select_fields` takes rows of either file. It returns a new DataFrame without the `METADATA` columns,
# and without the two other columns that a model must never see. Only one of the files has both.


# %%
def select_fields(rows):
    return rows.drop(columns=[*METADATA, "PERID", "flag"], errors="ignore")  # SOLUTION


select_fields(train_rows).shape, select_fields(unlabelled).shape

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: recode
# title: Recode the non-answers

# %% [markdown]
# Left as it is, "not asked" would count as 99 months on welfare. `recode` takes selected fields, and
# returns a copy in which:
#
# - every `NO_ANSWER` code has become 0, in every field;
# - 2 has become 0 in the `YES_NO` fields, and only there.


# %%
def recode(fields):
    # BEGIN SOLUTION
    is_no = (fields == 2) & fields.columns.isin(YES_NO)
    return fields.mask(is_no | fields.isin(NO_ANSWER), 0)
    # END SOLUTION


train_fields = recode(select_fields(train_rows))
train_fields[NUMERIC + YES_NO[:4]].describe().round(2)

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: standardize
# title: Standardize the numeric fields

# %% [markdown]
# `standardize` takes recoded fields, and returns only the two `NUMERIC` columns, rescaled so that
# **on the training rows** each has mean 0 and standard deviation 1. Any other rows get the same
# shift and scale.


# %%
def standardize(fields):
    # BEGIN SOLUTION
    known = train_fields[NUMERIC]
    return (fields[NUMERIC] - known.mean()) / known.std()
    # END SOLUTION


# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: one_hot
# title: Encode the categories

# %% [markdown]
# `one_hot` takes recoded fields, and returns an array or a DataFrame. Each field that is not numeric
# gets one column of zeros and ones for each value that it has in `train_fields`.
#
# Beware of rare answers. If each table is encoded on its own, a value that one of them lacks shifts
# every column after it. Your function must return **the same columns for any rows**, and give a value
# that it has never seen a 0 in all of that field's columns. Pandas and scikit-learn can both do this.

# %%
# First learn each field's values, once. Delete the ? if your function needs nothing here.
# BEGIN SOLUTION
categories = {name: np.unique(train_fields[name]) for name in train_fields if name not in NUMERIC}
# END SOLUTION


def one_hot(fields):
    # BEGIN SOLUTION
    blocks = [fields[name].to_numpy()[:, None] == values for name, values in categories.items()]
    return np.hstack(blocks)
    # END SOLUTION


# %% [raw]
# # END QUESTION

# %% [markdown]
# `encode` chains your four steps. It leads from the raw rows of either file to a network's input.

# %%
# LOCKED
def encode(rows):
    fields = recode(select_fields(rows))
    parts = [np.asarray(part(fields), dtype="float32") for part in (standardize, one_hot)]
    return torch.from_numpy(np.hstack(parts))


train_x, validation_x = encode(train_rows), encode(validation_rows)
train_x.shape, validation_x.shape

# %%
# LOCKED
train_y, validation_y = train_rows["flag"].to_numpy(), validation_rows["flag"].to_numpy()
print(f"Accuracy of flagging nobody: {np.mean(validation_y == 0):.1%}")

# %% [markdown]
# ## Measuring and weighting a rare class
#
# So accuracy is useless here. The *Matthews correlation coefficient* (MCC) uses all four counts of
# true and false positives and negatives:
#
# $$\text{MCC} = \frac{TP \cdot TN - FP \cdot FN}{\sqrt{(TP + FP)(TP + FN)(TN + FP)(TN + FN)}}$$
#
# It is 1 for perfect answers, 0 for guessing and -1 for being always wrong. When the denominator is
# 0, it is defined as 0.

# %% [raw]
# # BEGIN QUESTION
# name: mcc
# title: Write the MCC

# %% [markdown]
# Write `mcc` from the formula. It takes two flat NumPy arrays of zeros and ones, and returns a number.


# %%
def mcc(truth, predicted):
    # BEGIN SOLUTION
    tn, fp, fn, tp = np.bincount(2 * truth + predicted, minlength=4).astype(float)
    denominator = math.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))
    return (tp * tn - fp * fn) / denominator if denominator else 0.0
    # END SOLUTION


print("MCC of flagging nobody:", mcc(validation_y, np.zeros_like(validation_y)))

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: class_weight
# title: Weight the rare class

# %% [markdown]
# In an ordinary loss, the many unflagged people drown out the few flagged ones. If an unflagged
# person has weight 1, set `flag_weight` to the weight for a flagged person that gives both classes
# the same total weight in the training rows.

# %%
flag_weight = np.sum(train_y == 0) / np.sum(train_y == 1)  # SOLUTION
flag_weight

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: loss
# title: Choose the loss

# %% [markdown]
# The network will give each person one *logit*: a score that the sigmoid function turns into a number
# between 0 and 1. Set `loss_function` to a loss for such a yes-or-no problem that counts each flagged
# person `flag_weight` times. It is called as `loss_function(logits, labels)`. PyTorch's losses have
# more than one argument with "weight" in its name, so read about them.

# %%
loss_function = nn.BCEWithLogitsLoss(pos_weight=torch.tensor(float(flag_weight)))  # SOLUTION

# %% [raw]
# # END QUESTION

# %% [markdown]
# ## The network

# %% [raw]
# # BEGIN QUESTION
# name: network
# title: Build the network

# %% [markdown]
# Each call of `build_network` returns a **new** PyTorch module with hidden layers of 128 and 64 units,
# each with ReLU, and one logit as its output. `make_optimizer` returns an RMSprop optimizer for it.


# %%
def build_network(n_features):
    # BEGIN SOLUTION
    hidden = [nn.Linear(n_features, 128), nn.ReLU(), nn.Linear(128, 64), nn.ReLU()]
    return nn.Sequential(*hidden, nn.Linear(64, 1))
    # END SOLUTION


def make_optimizer(model, learning_rate):
    return torch.optim.RMSprop(model.parameters(), lr=learning_rate)  # SOLUTION


# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: step
# title: Write the training step

# %% [markdown]
# `train_step` updates the model once, from one batch and your `loss_function`. The features `x` have
# the shape `(rows, n_features)`, and the labels `y` are floats of the shape `(rows, 1)`.


# %%
def train_step(model, optimizer, x, y):
    # BEGIN SOLUTION
    optimizer.zero_grad()
    loss_function(model(x), y).backward()
    optimizer.step()
    # END SOLUTION


# %% [raw]
# # END QUESTION

# %% [markdown]
# `train` repeats your step. After each epoch it records the loss and the MCC over whole sets of rows,
# because an average of the MCCs of small batches is not the MCC of their union.

# %%
# LOCKED
def scores(model, x):
    """A number from 0 to 1 for each row of encoded features. Higher means more likely flagged."""
    with torch.no_grad():
        return torch.sigmoid(model.eval()(x)).numpy().ravel()


def train(learning_rate, epochs, batch_size, history=None):
    """Returns a new, trained network. Appends each epoch's figures to the list `history`."""
    model = build_network(train_x.shape[1])
    optimizer = make_optimizer(model, learning_rate)
    labels = torch.tensor(train_y).float()[:, None]
    for _ in range(epochs):
        model.train()
        for batch in torch.randperm(len(labels)).tensor_split(math.ceil(len(labels) / batch_size)):
            train_step(model, optimizer, train_x[batch], labels[batch])
        if history is not None:
            history.append(measure(model.eval()))
    return model


@torch.no_grad()
def measure(model):
    figures = {}
    parts = {"Training": (train_x, train_y), "Validation": (validation_x, validation_y)}
    for name, (x, y) in parts.items():
        logits = model(x)
        figures[f"{name} loss"] = loss_function(logits, torch.tensor(y).float()[:, None]).item()
        figures[f"{name} MCC"] = mcc(y, (logits.ravel() > 0).long().numpy())
    return figures


# %% [raw]
# # BEGIN QUESTION
# name: tune
# title: Tune the training

# %% [markdown]
# Change one hyperparameter at a time, until the validation loss reaches its floor and has not yet
# climbed far from it. Large batches suit a rare class, as each then holds some flagged people.
#
# **Budget:** at most 40 epochs, with batches of 128 rows or more.
#
# `predict_score` takes raw rows without `flag`, and returns a score from 0 to 1 for each. It is graded
# on the validation rows by its *AUC*, the chance that a flagged person scores above an unflagged one.
# An AUC of 0.93 earns full marks.

# %%
learning_rate = 0.001  # SOLUTION
epochs = 8  # SOLUTION
batch_size = 800  # SOLUTION

history = []
network = train(learning_rate, epochs, batch_size, history)
curves = pd.DataFrame(history, index=range(1, epochs + 1))


def predict_score(rows):
    return scores(network, encode(rows))  # SOLUTION


_, panels = plt.subplots(1, 2, figsize=(9, 2.8))
for axes, figure in zip(panels, ["loss", "MCC"], strict=True):
    axes.plot(curves.filter(like=figure), marker=".", label=["Training", "Validation"])
    axes.set(xlabel="Epoch", title=figure[0].upper() + figure[1:])
panels[0].legend(loc="upper right")
plt.show()

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: smooth
# title: Smooth a curve

# %% [markdown]
# The validation MCC jumps from epoch to epoch. An *exponential moving average* shows its trend. Its
# first value is the first point, and each later value is
#
# $$s_t = \text{factor} \cdot s_{t-1} + (1 - \text{factor}) \cdot \text{point}_t$$
#
# `smooth` takes a list of points, and returns as many values.


# %%
def smooth(points, factor):
    # BEGIN SOLUTION
    averages = points[:1]
    for point in points[1:]:
        averages.append(factor * averages[-1] + (1 - factor) * point)
    return averages
    # END SOLUTION


# %%
_, axes = plt.subplots(figsize=(6, 2.6))
axes.plot(curves["Validation MCC"], ".", label="Each epoch")
axes.plot(curves.index, smooth(curves["Validation MCC"].tolist(), 0.6), label="Smoothed")
axes.set(xlabel="Epoch", ylabel="Validation MCC")
axes.legend(loc="lower right")
plt.show()

# %% [raw]
# # END QUESTION

# %% [markdown]
# ## From scores to decisions
#
# So far a person counted as flagged from a score of 0.5. But we told the loss that a miss costs many
# times as much as a false alarm, so the network cries wolf. The *threshold* is ours to choose.

# %% [raw]
# # BEGIN QUESTION
# name: threshold
# title: Choose the threshold

# %% [markdown]
# Try thresholds between 0 and 1, in steps of 0.05 or finer. Set `threshold` to the one with the highest
# MCC **on the validation rows**, and `validation_mcc` to that MCC. Compute both, since they change
# each time that you train.
#
# `predict_flag` takes raw rows without `flag`, and returns 0 or 1 for each. An MCC of 0.5 on unseen
# people earns full marks.

# %%
# BEGIN SOLUTION
validation_scores = predict_score(validation_rows)
tried = {cut: mcc(validation_y, validation_scores > cut) for cut in np.arange(1, 50) / 50}
threshold = max(tried, key=tried.get)
validation_mcc = tried[threshold]
# END SOLUTION
print(f"Threshold {threshold:.2f} gives a validation MCC of {validation_mcc:.3f}.")


def predict_flag(rows):
    return (predict_score(rows) > threshold).astype(int)  # SOLUTION


# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: trade_off
# title: What did the threshold buy?
# manual: true
# rubric:
#   - {text: "Uses the table to say how false alarms were traded for misses", points: 1}
#   - {text: "Links the best threshold to the class weight", points: 1}
#   - {text: "Says that a figure tuned on the validation rows is optimistic", points: 1}

# %%
outcomes = ["True negatives", "False alarms", "Misses", "True positives"]
seen = scores(network, validation_x)
counts = [np.bincount(2 * validation_y + (seen > cut), minlength=4) for cut in (0.5, threshold)]
pd.DataFrame(counts, index=["Threshold 0.5", "Your threshold"], columns=outcomes)

# %% [markdown]
# What changed between the two thresholds, and why is the best one not 0.5? Would you expect your
# MCC on new people to be above or below `validation_mcc`?

# %% [raw]
# # BEGIN SOLUTION

# %% [markdown]
# At 0.5 the network misses almost nobody, but most of those that it flags are false alarms. The higher
# threshold removes some of them, at the price of more misses. The class weight multiplies the odds
# that the network reports by about 13, so a score of 0.5 stands for a real chance of about 7%. I expect
# a slightly lower MCC on new people: I kept the best of many tries on these rows, luck included.

# %% [raw]
# # END SOLUTION

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: submission
# title: Write the predictions

# %% [markdown]
# Contests take predictions as a file. Write `predictions.csv` in this folder, with a header and one row
# for each person in `unlabelled`. It has exactly two columns: `PERID`, and `flag` as 0 or 1.

# %%
# BEGIN SOLUTION
answers = unlabelled[["PERID"]].assign(flag=predict_flag(unlabelled))
answers.to_csv("predictions.csv", index=False)
# END SOLUTION
pd.read_csv("predictions.csv").head(3)

# %% [raw]
# # END QUESTION

# %% [markdown]
# ## Two rivals

# %% [raw]
# # BEGIN QUESTION
# name: boosting
# title: Gradient boosting

# %% [markdown]
# *Gradient boosting* adds up small decision trees, each fitted to the errors of those before it. On
# tables it is the model to beat. Fit `booster`, a `HistGradientBoostingClassifier` or another boosted
# model, to the training rows. `boosted_score` works like `predict_score`, and has the same bar.

# %%
# BEGIN SOLUTION
booster = HistGradientBoostingClassifier(max_iter=15, learning_rate=0.25, max_leaf_nodes=8)
booster.fit(train_x.numpy(), train_y)
# END SOLUTION


def boosted_score(rows):
    return booster.predict_proba(encode(rows).numpy())[:, 1]  # SOLUTION


# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: ensemble
# title: A small ensemble

# %% [markdown]
# Networks that start from different random weights make partly different errors, which an average can
# cancel. Set `members` to a list of three to five different trained networks. A few epochs each will do.
# `ensemble_score` takes raw rows, and returns the mean of the members' `scores` for each.

# %%
members = [network] + [train(0.002, 2, 600) for _ in range(2)]  # SOLUTION


def ensemble_score(rows):
    # BEGIN SOLUTION
    x = encode(rows)
    return np.mean([scores(member, x) for member in members], axis=0)
    # END SOLUTION


# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: compare
# title: Is there a winner?
# manual: true
# rubric:
#   - {text: "Compares the three MCCs, and weighs the gaps against chance", points: 1}
#   - {text: "Explains why members that agree closely gain little from averaging", points: 1}

# %%
rivals = {"Network": predict_score, "Boosting": boosted_score, "Ensemble": ensemble_score}
for name, score in rivals.items():
    seen = np.ravel(score(validation_rows.drop(columns="flag")))
    best = max(mcc(validation_y, (seen > cut).astype(int)) for cut in np.arange(1, 50) / 50)
    print(f"{name}: validation MCC {best:.3f} at its best threshold")
print("Correlations between the members' scores:")
print(np.corrcoef([scores(member, validation_x) for member in members]).round(2))

# %% [markdown]
# Is any of the three clearly best? Why does the ensemble gain so much or so little?

# %% [raw]
# # BEGIN SOLUTION

# %% [markdown]
# No. They are within a few hundredths of each other, and with so few flagged people to validate
# on, chance alone moves an MCC by that much. The members' scores are strongly correlated, so
# they are wrong about the same people and there is little to cancel. When such different models stop
# at the same level, the limit probably lies in the data.

# %% [raw]
# # END SOLUTION

# %% [raw]
# # END QUESTION

# %% [markdown]
# ## Audit the label
#
# We have not said what the flag is. The contest that our synthetic data imitates named this column
# `Criminal`, and invited entrants to predict who would commit a crime. A good score does not show that
# a label means what its name says, so let us test the claim. The pattern that you are about to find is
# in the contest's real file too.
#
# | Field | Meaning | Codes |
# |---|---|---|
# | `IRFAMIN3` | Family income | 1 (under \$10,000) to 7 (\$75,000 or more); 6 starts at \$50,000 |
# | `IRPINC3` | Personal income | The same |
# | `PRVHLTIN` | Has private health insurance | 1 yes, 2 no |
# | `IRMEDICR` | Has Medicare, the public insurance for people over 65 | 1 yes, 2 no |
# | `IRHHSIZ2` | People in the household | 1 to 6 or more |
# | `COUTYP2` | Type of county | 1 large city, 2 small city, 3 rural |

# %% [raw]
# # BEGIN QUESTION
# name: audit
# title: Find the rule

# %% [markdown]
# For each field in the table, look at the share of flagged people for each raw code. Whole groups, of
# thousands of people, have no flag at all.
#
# Set `rule_fields` to the names of **two** of these fields, and write `rule` without any model. It gets
# raw rows with just those two columns, and returns 0 for people in such a group and 1 for all others.
# With the right two, it rules out over 70% of the people and not one who is flagged.

# %%
# BEGIN SOLUTION
rule_fields = ["IRFAMIN3", "PRVHLTIN"]
for field in rule_fields:
    print(survey.groupby(field)["flag"].agg(["size", "mean"]).round(3).T, end="\n\n")
# END SOLUTION


def rule(rows):
    return ((rows["IRFAMIN3"] < 6) & (rows["PRVHLTIN"] != 2)).astype(int)  # SOLUTION


ruled = np.ravel(rule(validation_rows[rule_fields])).astype(int)
print(f"Validation MCC of the rule: {mcc(validation_y, ruled):.3f}")

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: meaning
# title: What did the network learn?
# manual: true
# rubric:
#   - {text: "States the rule in plain words, and compares its MCC with the network's", points: 1}
#   - {text: "Argues that no record of crime would look like this, and offers another origin", points: 2}
#   - {text: "Says who would be harmed if the model were used as advertised", points: 1}
#   - {text: "Names something to find out about a label before modelling it", points: 1}

# %% [markdown]
# State your rule in plain words. Could a true record of crime follow it? How else might the label have
# been made? Say who would be harmed if somebody used your network as the contest advertised, and what
# you will ask the next time that you are handed a label.

# %% [raw]
# # BEGIN SOLUTION

# %% [markdown]
# Only people whose family earns under \$50,000, and who do not say that they lack private insurance,
# are ever flagged. These two questions reach an MCC of about 0.5, most of what the network achieves. No
# record of crime would spare every single well-off or uninsured person, so the label was probably
# computed from other survey answers, perhaps about insurance or benefits, and then renamed. Used as
# advertised, the network would cast suspicion on poorer people for buying insurance, with a good
# validation score as its defence. Next time I will first ask who recorded the label, how and for what.

# %% [raw]
# # END SOLUTION

# %% [raw]
# # END QUESTION
