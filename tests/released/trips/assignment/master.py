# %% [markdown]
# # How long will the delivery take?
#
# You will clean a table of synthetic delivery trips and fit a model that predicts how many
# minutes a trip takes. Replace each `?` with your code, then run the `check` cell below it.

# %%
# LOCKED
import matplotlib.pyplot as plt
import pandas as pd
from sklearn.linear_model import Ridge

trips = pd.read_csv("data/trips.csv")
trips.head()

# %% [raw]
# # BEGIN QUESTION
# name: clean
# title: Drop the unfinished trips

# %% [markdown]
# Some trips have no `minutes`. Make `clean_trips`, a table without them.

# %%
clean_trips = trips.dropna(subset=["minutes"])  # SOLUTION

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: model
# title: Fit a model

# %% [markdown]
# Finish `to_features`, which turns raw rows into numbers, and choose a penalty `alpha` from 0 to
# 100. `predict_minutes` is graded on trips that you have not seen: an RMSE of 4 minutes or less
# earns full marks.


# %%
def to_features(rows):
    features = rows[["distance_km", "stops"]].copy()
    # Add a 0-or-1 column for each kind of weather: clear, rain and snow.
    # BEGIN SOLUTION
    for weather in ["clear", "rain", "snow"]:
        features[weather] = (rows["weather"] == weather).astype(int)
    # END SOLUTION
    return features


alpha = 1.0  # SOLUTION
model = Ridge(alpha=alpha).fit(to_features(clean_trips), clean_trips["minutes"])


def predict_minutes(rows):
    return model.predict(to_features(rows))


# %%
plt.scatter(clean_trips["minutes"], predict_minutes(clean_trips), s=6)
plt.xlabel("True minutes")
plt.ylabel("Predicted minutes")
plt.show()

# %% [raw]
# # END QUESTION

# %% [raw]
# # BEGIN QUESTION
# name: reflect
# title: Why hold rows out?
# manual: true
# rubric:
#   - {text: Says that the training error is too optimistic, points: 1}
#   - {text: Says that unseen rows stand for future trips, points: 1}

# %% [markdown]
# Why is your model graded on trips that it was not fitted to?

# %% [raw]
# # BEGIN SOLUTION

# %% [markdown]
# A model is tuned to its training rows, noise included, so its error there is too low. Unseen rows
# show how it will do on tomorrow's trips.

# %% [raw]
# # END SOLUTION

# %% [raw]
# # END QUESTION
