"""Makes the synthetic people of assignments/wealth-class/source/people.csv.

    python scripts/make_wealth_class.py

The rows describe nobody. They are drawn from the summary statistics below, which are those of a
household survey that may not be redistributed.
"""

from pathlib import Path

import numpy as np
import pandas as pd

TARGET = Path(__file__).parents[1] / "assignments/wealth-class/source/people.csv"

PEOPLE_BY_HOUSEHOLD_SIZE = {
    1: 134, 2: 254, 3: 474, 4: 580, 5: 695, 6: 690, 7: 476, 8: 456, 9: 369, 10: 160,
    11: 187, 12: 156, 13: 91, 14: 70, 15: 165, 16: 48, 17: 34, 20: 40, 22: 44,
}  # fmt: skip
PEOPLE_BY_GENDER = {1: 2458, 2: 2665}
# Wealth class: people, the mean and standard deviation of their household's size, people by edu.
CLASSES = {
    2: (64, 7.44, 3.89, [38, 18, 8, 0]),
    3: (557, 6.98, 3.54, [292, 148, 109, 8]),
    4: (1800, 5.94, 3.11, [729, 439, 547, 85]),
    5: (2702, 7.59, 4.32, [771, 654, 936, 339]),
}
EDU_BY_AGE = {
    (0, 4): [658, 0, 0, 0],
    (5, 9): [550, 213, 0, 0],
    (10, 14): [99, 547, 59, 0],
    (15, 19): [23, 225, 381, 7],
    (20, 29): [98, 108, 586, 166],
    (30, 39): [129, 73, 276, 124],
    (40, 49): [90, 48, 156, 77],
    (50, 59): [86, 28, 92, 39],
    (60, 97): [97, 17, 50, 19],
}

random = np.random.RandomState(0)  # NumPy keeps this generator's results stable


def households() -> pd.DataFrame:
    """One row for each person. Households change class until the classes' statistics fit."""
    sizes = np.array(
        [n for n, people in PEOPLE_BY_HOUSEHOLD_SIZE.items() for _ in range(people // n)]
    )
    random.shuffle(sizes)
    wanted = np.array([figures[:3] for figures in CLASSES.values()])

    tolerance = wanted[:, :1] ** [0.5, -0.5, -0.5] * [0.3, 4, 4]

    def distance(classes: np.ndarray) -> float:
        people, total, squares = (np.bincount(classes, sizes**power, 4) for power in (1, 2, 3))
        mean = total / people
        found = np.column_stack([people, mean, np.sqrt(squares / people - mean**2)])
        return float((((found - wanted) / tolerance) ** 2).sum())

    classes = random.choice(4, len(sizes), p=wanted[:, 0] / wanted[:, 0].sum())
    for _ in range(20_000):
        changed, pair = classes.copy(), random.randint(len(sizes), size=2)
        changed[pair] = classes[pair[::-1]] if random.rand() < 0.5 else random.randint(4, size=2)
        classes = min(classes, changed, key=distance)
    homes = pd.DataFrame({"household": np.arange(len(sizes)) + 1, "size": sizes})
    return homes.assign(wealthC=classes + 2).loc[homes.index.repeat(sizes)].reset_index(drop=True)


def add_age_and_edu(people: pd.DataFrame) -> None:
    """Ages are alike in every class. The chance of each edu is tilted to the class's totals."""
    bands, counts = np.array(list(EDU_BY_AGE)), np.array(list(EDU_BY_AGE.values()), dtype=float)
    share = counts.sum(axis=1) / counts.sum()
    for wealth, (*_, by_edu) in CLASSES.items():
        joint = counts.copy()
        for _ in range(50):  # iterative proportional fitting
            joint *= np.array(by_edu) / np.maximum(joint.sum(axis=0), 1e-9)
            joint *= (share / joint.sum(axis=1))[:, None]
        members = people.index[people["wealthC"] == wealth]
        quantiles = (random.permutation(len(members)) + 0.5) / len(members)
        band, edu = np.divmod(np.searchsorted(joint.cumsum(), quantiles), 4)
        low, high = bands[band].T
        position = random.beta(1, np.where(low == 60, 3, 1))  # few of the old are very old
        people.loc[members, "age"] = low + np.floor(position * (high - low + 1))
        people.loc[members, "edu"] = edu
    people.loc[people["age"].idxmax(), "age"] = bands.max()


people = households()
add_age_and_edu(people)
people["gender"] = random.permutation(np.repeat(*zip(*PEOPLE_BY_GENDER.items(), strict=True)))
for column, row in zip(["age", "edu"], random.choice(len(people), 2, replace=False), strict=True):
    people.loc[row, column] = np.nan
columns = ["household", "size", "gender", "age", "edu", "wealthC"]
people[columns].to_csv(TARGET, index=False, lineterminator="\n", float_format="%g")
