"""Notebooks whose cells were added, removed, moved or saved oddly."""

import json

from tests.grading.fairness.suite import (
    CLEAN,
    COUNT,
    FIT,
    WRITTEN,
    Case,
    after,
    at_start,
    moving,
    removing,
    replacing,
    together,
)
from tests.notebooks import code, index_of, markdown

PLACEHOLDER = "*Write your answer here, in place of this line.*"
NO_CHECKS = removing('check("')


def each(change):
    return lambda cells: [change(cell) for cell in cells]


NO_IDS = each(lambda cell: (cell.pop("id", None), cell.pop("metadata", None)))


def duplicating(text):
    return lambda cells: cells.insert(index_of(cells, text), dict(cells[index_of(cells, text)]))


def above(text, cell):
    return lambda cells: cells.insert(index_of(cells, text), cell)


def retyping(text, kind):
    return lambda cells: cells[index_of(cells, text)].update(cell_type=kind)


def saved(cells, **more):
    return json.dumps({"cells": cells, "metadata": {}, "nbformat": 4} | more, indent=1).encode()


def count_first(cells):
    start, end = index_of(cells, "question: count"), index_of(cells, "question: why")
    block, cells[start:end] = cells[start:end], []
    at = index_of(cells, "question: clean")
    cells[at:at] = block


def all_in_one_cell(cells):
    sources = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    cells[:] = [code("\n".join(source for source in sources if "flat line" not in source))]


def version_3(cells):
    for cell in cells:
        if cell["cell_type"] == "code":
            cell["input"] = cell.pop("source")
    return json.dumps({"nbformat": 3, "worksheets": [{"cells": cells}]}).encode()


def tag(cell):
    cell["metadata"] = {"tags": ["skip-execution", "raises-exception"], "id": 7}


def respace(cell):
    cell["source"] = "".join(cell["source"]).replace("\n", " \r\n") + "\n\n"


def odd_cells(cells):
    cells[2:2] = [
        {},
        {"cell_type": "sql", "source": "select 1"},
        {"cell_type": None, "source": None},
    ]


CASES = [
    Case("solution", lambda cells: None),
    Case("no-ids", NO_IDS),
    Case("colab-ids", each(lambda cell: cell.update(metadata={"id": cell.pop("id")}))),
    Case("no-check-cells", NO_CHECKS),
    Case("no-check-cells-or-ids", together(NO_CHECKS, NO_IDS)),
    Case("no-headings", together(removing("<!-- question"), NO_IDS)),
    Case("no-headings-or-checks", together(removing("<!-- question"), NO_CHECKS, NO_IDS)),
    Case("all-in-one-cell", all_in_one_cell, written=None, told="place is unknown"),
    Case("answer-duplicated", duplicating(FIT)),
    Case("heading-duplicated", duplicating("question: fit")),
    Case("check-duplicated", duplicating('check("fit")')),
    Case("answer-deleted", removing(COUNT), (2, 4, 0), "count was not found"),
    Case("answer-as-markdown", retyping(COUNT, "markdown"), (2, 4, 0), "is a text cell"),
    Case("answer-as-raw", retyping(COUNT, "raw"), (2, 4, 0), "is a text cell"),
    Case("heading-as-code", retyping("question: fit", "code"), told="SyntaxError"),
    Case(
        "pasted-below-the-blank",
        together(replacing(COUNT, "count = ?"), after("count = ?", COUNT)),
        told="count is still ?",
    ),
    Case("pasted-below-the-check", moving(COUNT, "question: why")),
    Case("answer-above-its-heading", moving(CLEAN, "question: clean")),
    Case("answer-at-the-end", moving(COUNT, None)),
    Case("heading-moved-up", moving("question: count", "question: clean")),
    Case("heading-moved-down", moving("question: clean", None)),
    Case("questions-reordered", count_first),
    Case("scratch-cells", at_start("1 + 1", "", "rows.describe()")),
    Case("rebound-later", after(COUNT, "clean = None\npredict = None\nintercept = 99")),
    Case("changed-in-place-later", after(COUNT, "clean.drop(clean.index, inplace=True)")),
    Case("rebound-without-checks", together(NO_CHECKS, after(COUNT, "clean = predict = None"))),
    Case("blank", replacing(COUNT, "count = ?"), (2, 4, 0), "count in question 3 is still ?"),
    Case(
        "stale-value",
        together(at_start("count = 40"), replacing(COUNT, "count = ?")),
        (2, 4, 0),
        "still ?",
    ),
    Case("wrong", replacing(COUNT, "count = 39"), (2, 4, 0)),
    Case("no-cells", lambda cells: cells.clear(), (0, 0, 0), "not found"),
    Case("tagged", each(tag)),
    Case("odd-cells", odd_cells),
    Case("private-kernel", lambda c: saved(c, metadata={"kernelspec": {"name": "conda-env-me"}})),
    Case("hw1 (1)", lambda cells: b"\xef\xbb\xbf" + saved(cells)),
    Case("version-3", version_3),
    Case("nan-in-metadata", lambda cells: saved(cells, metadata={"widgets": float("nan")})),
    Case("lone-surrogate", lambda c: c.extend([markdown("\ud83d"), code("'\udc00'")])),
    Case("curly-quotes", at_start("print('\u201cna\u00efve\u201d')"), printed="\u201cna\u00efve"),
    Case("many-brackets", at_start("x" + "[]" * 60 + " ?\n" + "?" * 50_000), told="Error"),
    # Written answers.
    Case("unwritten", replacing(WRITTEN, PLACEHOLDER), written=0, told="No answer"),
    Case("unwritten-respaced", together(replacing(WRITTEN, PLACEHOLDER), each(respace)), written=0),
    Case("written-above-heading", moving(WRITTEN, "question: why"), told="may be the answer"),
    Case("written-heading-moved", moving("question: why", "question: clean"), told="may be the"),
    Case("written-heading-deleted", together(removing("question: why"), NO_IDS), told="awaits"),
    Case("written-alone", removing("question: why", "Why does"), told="place is unknown"),
    Case(
        "written-in-the-prompt",
        together(removing(WRITTEN), replacing("points?", "points? They rise.")),
        told="awaits marking",
    ),
    Case(
        "written-just-above-an-untouched-place",
        together(replacing(WRITTEN, PLACEHOLDER), above("question: why", markdown(WRITTEN))),
        told="may be the answer",
    ),
    # Unreadable files.
    Case("truncated", lambda cells: saved(cells)[:900], None, "cut short"),
    Case("truncated-at-a-line", lambda cells: saved(cells)[:-2], None, "cut short"),
    Case("empty-file", lambda cells: b"", None, "is empty"),
    Case("conflict", lambda c: b'{\n<<<<<<< HEAD\n"cells": []', None, "merge conflict"),
    Case("pointer", lambda cells: b"version https://git-lfs.github.com/spec/v1", None, "Git LFS"),
    Case("web-page", lambda cells: b"<!DOCTYPE html>", None, "web page"),
    Case("script", lambda cells: b"import pandas\n", None, "not a Jupyter notebook"),
    Case("other-json", lambda cells: b'{"cells": 3}', None, "not a Jupyter notebook"),
    Case("nested-json", lambda cells: b"[" * 100_000, None, "not a Jupyter notebook"),
]
