"""The executed solutions reach the figures that are known for these two data sets."""

import re
from pathlib import Path

import nbformat

SOLUTIONS = Path(__file__).parents[2] / "solutions"


def shown(name):
    cells = nbformat.read(SOLUTIONS / name / f"{name}.ipynb", as_version=4).cells
    outputs = [output for cell in cells for output in cell.get("outputs", ())]
    return "\n".join(o.get("text") or o.get("data", {}).get("text/plain", "") for o in outputs)


def test_adult():
    text = shown("income-mlp")
    assert "24 duplicate rows" in text
    assert "32,561 rows before and 30,139 after" in text
    assert "torch.Size([24111, 14])" in text


def test_median_income_predicts_house_values():
    error = re.search(r"RMSE on the training blocks: ([\d.]+)", shown("california-housing"))
    assert 83 < float(error[1]) < 85
