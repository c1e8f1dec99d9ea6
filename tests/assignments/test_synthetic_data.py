"""The synthetic files are what their seeded scripts make."""

import shutil
import subprocess
import sys

import pandas as pd
import pytest

from tests.assignments.jupyter import COURSE


@pytest.mark.parametrize(
    ("name", "files"),
    [
        ("wealth-class", ["source/people.csv"]),
        ("rare-event", ["source/survey.csv.gz", "data/unlabelled.csv"]),
    ],
)
def test_script_makes_the_shipped_data(name, files, tmp_path):
    scripts = shutil.copytree(COURSE / "scripts", tmp_path / "scripts")
    made, shipped = (root / "assignments" / name for root in (tmp_path, COURSE))
    for file in files:
        (made / file).parent.mkdir(parents=True)
    subprocess.run([sys.executable, scripts / f"make_{name.replace('-', '_')}.py"], check=True)
    for file in files:
        pd.testing.assert_frame_equal(pd.read_csv(made / file), pd.read_csv(shipped / file))
