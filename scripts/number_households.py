"""Adds the household column that wealth-class needs to a survey file that lacks it.

    python scripts/number_households.py city_persons.csv assignments/wealth-class/source/people.csv

Members of a household must be in adjacent rows. They share its size and its wealth class.
"""

import sys

import pandas as pd

source, target = sys.argv[1:]
people = pd.read_csv(source)[["size", "gender", "age", "edu", "wealthC"]]
shared = people[["size", "wealthC"]]
run = shared.ne(shared.shift()).any(axis=1).cumsum()
is_first_member = people.groupby(run).cumcount() % people["size"] == 0
people.insert(0, "household", is_first_member.cumsum())
people.to_csv(target, index=False, lineterminator="\n", float_format="%g")
