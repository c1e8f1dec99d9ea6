import csv
import io
from pathlib import Path


def read_rows(path, encoding="utf-8", delimiter=","):
    text = io.StringIO(Path(path).read_bytes().decode(encoding), newline="")
    return list(csv.DictReader(text, delimiter=delimiter))


def read_grades(folder="out"):
    return {row["student_id"]: row for row in read_rows(Path(folder) / "grades.csv")}
