"""One table, saved in the ways that Excel and Windows save it."""

import csv
import io


def save(rows, delimiter=",", encoding="utf-8", before="", after=""):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(rows)
    return (before + text.getvalue() + after).encode(encoding)


def with_decimal_commas(rows):
    return [[c.replace(".", ",") if c.replace(".", "").isdecimal() else c for c in r] for r in rows]


SAVED_AS = {
    "utf-8 with a mark": lambda rows: save(rows, encoding="utf-8-sig"),
    "unicode text": lambda rows: save(rows, "\t", "utf-16"),
    "semicolons": lambda rows: save(with_decimal_commas(rows), ";", before="sep=;\r\n"),
    "title and empty rows": lambda rows: save(rows, before="Lab 2\r\n,,\r\n", after=",,,\r\n\r\n"),
    "empty columns": lambda rows: save([["", *row, "", ""] for row in rows]),
    "old mac": lambda rows: save(rows).replace(b"\r\n", b"\r"),
}
