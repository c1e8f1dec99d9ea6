"""How long `autograder grade` takes on a class in which nothing changed.

    python benchmarks/rerun.py [--students 1000] [--notebook-kb 200]

One generated submission is really graded, and its result is stored for the rest of the class. A
first run then writes every page, and the timed runs follow, each in a new process.
"""

import argparse
import base64
import json
import random
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

from msgspec.structs import replace

from autograder.assignment.load import load_assignment
from autograder.assignment.notebooks import solution_draft, to_notebook
from autograder.gradebook.store import Gradebook
from autograder.platforms.intake.download import Download


def autograder(*arguments: object) -> tuple[float, float, str]:
    """Wall seconds, CPU seconds and output."""
    command = [sys.executable, "-m", "autograder", *map(str, arguments)]
    cpu_before, start = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.perf_counter()
    output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - cpu_before
    return time.perf_counter() - start, cpu, output


def write_class(work: Path, students: int, kilobytes: int) -> dict[str, Path]:
    notebook = json.loads(to_notebook(solution_draft(load_assignment(work / "lab"))))
    (work / "folder").mkdir()
    with (
        zipfile.ZipFile(work / "canvas.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as flat,
        zipfile.ZipFile(work / "nested.zip", "w") as nested,
    ):
        for number in range(students):
            # Saved plots make up most of a real notebook.
            plots = base64.b64encode(random.Random(number).randbytes(kilobytes * 750)).decode()
            content = json.dumps(notebook | {"metadata": notebook["metadata"] | {"plots": plots}})
            name = f"student{number}_{10000 + number}_{500000 + number}_lab"
            (work / "folder" / f"{name}.ipynb").write_text(content)
            flat.writestr(f"{name}.ipynb", content)
            with (
                nested.open(f"{name}.zip", "w") as stream,
                zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as own,
            ):
                own.writestr("lab.ipynb", content)
    return {
        "a folder": work / "folder",
        "a Canvas zip": work / "canvas.zip",
        "a Canvas zip of zips": work / "nested.zip",
    }


def fill_gradebook(work: Path) -> None:
    autograder("grade", work / "lab", min((work / "folder").iterdir()), "--out", work / "out")
    with Gradebook(work / "out") as book, Download(work / "folder") as download, book.writing():
        ((student_id, inputs),) = book.finished().items()
        result = book.result(student_id)
        for hand_in in download.hand_ins():
            book.save_result(
                replace(result, student_id=hand_in.student.student_id),
                replace(inputs, submission=hand_in.fingerprint),
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--students", type=int, default=1000)
    parser.add_argument("--notebook-kb", type=int, default=200)
    options = parser.parse_args()
    work = Path(tempfile.mkdtemp())
    try:
        autograder("new", work / "lab")
        sources = write_class(work, options.students, options.notebook_kb)
        fill_gradebook(work)
        wall, cpu, _ = autograder("grade", work / "lab", work / "folder", "--out", work / "out")
        print(f"{options.students} students, {options.notebook_kb} kB each")
        print(f"writing every page and the report: {wall:.2f} s ({cpu:.2f} s of CPU)")
        for name, source in sources.items():
            runs = [
                autograder("grade", work / "lab", source, "--out", work / "out") for _ in range(5)
            ]
            assert all(f"({options.students} unchanged)" in output for _, _, output in runs)
            wall, cpu = (statistics.median(run[index] for run in runs) for index in (0, 1))
            print(f"unchanged, from {name}: {wall:.2f} s ({cpu:.2f} s of CPU), median of 5")
    finally:
        shutil.rmtree(work)


if __name__ == "__main__":
    main()
