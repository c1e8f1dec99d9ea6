"""Generated classes, packed as each platform packs them, with the oddities that real ones have."""

import io
import json
import zipfile
from dataclasses import dataclass

TEMPLATE = ("import pandas as pd\nblocks = pd.read_csv('blocks.csv')\nblocks.head()", "fit = ?")
NAMES = [
    ("Ana", "Rivera"),
    ("José", "Núñez"),
    ("伟", "王"),
    ("Дмитрий", "Иванов"),
    ("प्रिया", "शर्मा"),
    ("محمد", "علي"),
    ("Seán", "O'Brien"),
    ("Mary Jane", "van der Berg"),
    ("=Eve", "+Formula"),
]


def notebook(fit=7, *, answer="It overfits.", code=None):
    """The stand-in grader gives the question `fit` as many points as the notebook assigns."""
    sources = code or (TEMPLATE[0], f"fit = {fit}")
    cells = [{"cell_type": "code", "source": source.splitlines(True)} for source in sources]
    cells.append({"cell_type": "markdown", "source": answer})
    return json.dumps({"cells": cells, "nbformat": 4}).encode()


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


@dataclass
class Person:
    number: int
    first: str
    last: str
    files: dict
    fit: float | None  # None: nothing can be graded
    late: bool = False
    resubmitted: bool = False

    @property
    def name(self):
        return f"{self.first} {self.last}"

    @property
    def login(self):
        return f"s_{self.number:02}"

    @property
    def email(self):
        return f"{self.login}@example.edu"


def generated_class(size=30):
    people = []
    for number in range(size):
        first, last = NAMES[number] if number < len(NAMES) else (f"First{number}", f"Last{number}")
        fit = number % 7 + 0.5
        work = notebook(fit)
        inner = zipped({"lab/lab.ipynb": work, "lab/utils.py": "", "__MACOSX/lab/._lab.ipynb": ""})
        odd = {
            10: {"Copy of 2024_10_lab (1).ipynb": work},
            11: {"作业_attempt_2.IPYNB": work},
            12: {"lab.zip": inner},
            13: {"outer.zip": zipped({"inner.zip": inner})},
            14: {"lab.ipynb": work, "lab-checkpoint.ipynb": notebook(0), "utils.py": ""},
            15: {"lab.ipynb": notebook(code=TEMPLATE), "mine.ipynb": work},
            16: {"lab.ipynb": work, "scratch.ipynb": notebook(code=["print(1)"])},
            17: {"draft.ipynb": notebook(1), "final.ipynb": notebook(2)},
            18: {"lab.pdf": "%PDF"},
            19: {"lab.ipynb": "{ cut off"},
            20: {"lab.zip": zipped({".ipynb_checkpoints/lab.ipynb": "", "a.ipynb": work})},
        }
        files = odd.get(number, {"lab.ipynb": work})
        fit = None if number in (17, 18, 19) else fit
        people.append(Person(number, first, last, files, fit, number in (3, 21), number in (4, 22)))
    return people


def canvas(people):
    files = {}
    for p in people:
        name = f"{p.last}{p.first}".lower().replace(" ", "").replace("'", "").strip("+=")
        name = {23: "team_1", 24: "the_2_of_us"}.get(p.number, name)
        prefix = f"{name}{'_LATE' if p.late else ''}_{4700 + p.number}"
        if p.number == 25:
            prefix = "anon_x7Kq2"
        if p.resubmitted:
            files[f"{prefix}_{80000 + p.number}_lab.ipynb"] = notebook(0)
        for index, (file, content) in enumerate(p.files.items()):
            file = "lab-1.ipynb" if p.resubmitted else file
            files[f"{prefix}_{90000 + 10 * p.number + index}_{file}"] = content
    files["riveraana_4700_text.html"] = "<p>Here it is</p>"
    ids = {p.number: "x7Kq2" if p.number == 25 else str(4700 + p.number) for p in people}
    return files, ids


def moodle(people, separator="/"):
    files = {}
    for p in people:
        for file, content in p.files.items():
            files[f"{p.name}_{100 + p.number}_assignsubmission_file{separator}{file}"] = content
    files[f"Ana Rivera_100_assignsubmission_onlinetext{separator}onlinetext.html"] = "<p>Hi</p>"
    return files, {p.number: str(100 + p.number) for p in people}


def attempts(person, on_time, late, first):
    latest = {late if person.late else on_time: person.files}
    return latest | ({first: {"first try.ipynb": notebook(0)}} if person.resubmitted else {})


def blackboard(people):
    files = {}
    times = ("2026-03-03-21-15-00", "2026-03-05-21-15-00", "2026-03-01-09-00-00")
    for p in people:
        for time, handed_in in attempts(p, *times).items():
            prefix = f"Lab_2_{p.login}_attempt_{time}"
            files[f"{prefix}.txt"] = f"Name: {p.name} ({p.login})\r\nAssignment: Lab_2\r\n"
            files |= {f"{prefix}_{file}": content for file, content in handed_in.items()}
    return files, {p.number: p.login for p in people}


def brightspace(people, separator="/"):
    files = {"index.html": "<html></html>"}
    times = ("Mar 3, 2026 915 PM", "Mar 5, 2026 915 PM", "Mar 3, 2026 1145 AM")
    for p in people:
        for time, handed_in in attempts(p, *times).items():
            prefix = f"{31000 + p.number}-48211 - {p.name} - {time}{separator}"
            files |= {prefix + file: content for file, content in handed_in.items()}
    return files, {p.number: str(31000 + p.number) for p in people}


def gradescope(people):
    files, index = {}, ["---"]
    for p in people:
        folder = f"submission_{7000 + p.number}"
        index += [
            f"{folder}:",
            "  :submitters:",
            f"  - :name: {json.dumps(p.name, ensure_ascii=False)}",
            f"    :sid: '00{p.number:02}'",
            f"    :email: {p.email}",
            f"  :created_at: 2026-03-0{5 if p.late else 3} 21:15:00.000000000 -05:00",
            "  :history: []",
            *(["..."] if p.number == 2 else []),
        ]
        files |= {f"assignment_9_export/{folder}/{name}": data for name, data in p.files.items()}
    files["assignment_9_export/submission_metadata.yml"] = "\n".join(index)
    return files, {p.number: f"00{p.number:02}" for p in people}


def folder(people):
    files = {f"class/{p.login}/{name}": data for p in people for name, data in p.files.items()}
    return files, {p.number: p.login for p in people}


def write_zip(path, files):
    path.write_bytes(zipped(files | {"__MACOSX/._x.ipynb": "", ".DS_Store": ""}))
    return path


def write_folder(path, files):
    for name, content in files.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return path
