"""Records how assignments/fuel-efficiency/source/cars.csv was made.

    pip download --no-deps vega-datasets==0.9.0
    python scripts/prepare_fuel_efficiency.py vega_datasets-0.9.0-py3-none-any.whl

That package redistributes the Auto MPG data with 8 more cars, whose MPG is unknown, and with the
cars of 1981 dated 1982. Undoing both gives the 398 rows of the UCI file, in its order.
"""

import io
import sys
import zipfile
from pathlib import Path

import pandas as pd

TARGET = Path(__file__).parents[1] / "assignments/fuel-efficiency/source/cars.csv"
CARS_OF_1981 = 29

with zipfile.ZipFile(sys.argv[1]) as wheel:
    cars = pd.read_json(io.BytesIO(wheel.read("vega_datasets/_data/cars.json")))

cars = cars.dropna(subset="Miles_per_Gallon").drop(columns="Name")
cars["Year"] = cars["Year"].str[2:4].astype(int)
cars.loc[cars.index[cars["Year"] == 82][:CARS_OF_1981], "Year"] = 81
names = {"Miles_per_Gallon": "MPG", "Weight_in_lbs": "Weight", "Year": "Model Year"}
cars.rename(columns=names).to_csv(TARGET, index=False, lineterminator="\n", float_format="%g")
