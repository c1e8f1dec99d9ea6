"""The files of an output folder, written from its gradebook, and only where they would change.

Any thread or process may call these at any time. Each reads the gradebook while it holds the
file's lock, so the last to write has the newest grades.
"""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock
from msgspec import json

from autograder.files import PARTIAL, replacing, write_errors, write_file
from autograder.gradebook.live import LiveGrades
from autograder.gradebook.store import Gradebook
from autograder.platforms.tables import to_csv
from autograder.records.grades import Grade, format_points
from autograder.records.outline import Outline

GRADES, REPORT, SIMILARITY = "grades.csv", "report.html", "similarity.csv"
INTAKE, FEEDBACK, PRIVATE = "intake.csv", "feedback", ".autograder"
GRADE_COLUMNS = ("student_id", "status", "score", "max_score", "auto_score", "auto_max")
ReadGrades = Callable[[], list[Grade]]  # everyone's, as they stand when it is called


def feedback_path(folder: Path, student_id: str) -> Path:
    return folder / FEEDBACK / f"{student_id}.html"


def load_renderers() -> None:
    """Do now what the first page and the report would otherwise wait for."""
    from autograder.reports import class_report, feedback, markup, pages  # noqa: F401

    pages.compile_templates()
    markup.markdown("")


def refresh_all(book: Gradebook) -> list[Grade]:
    """Returns everyone's grade."""
    read = LiveGrades(book).all
    refresh_grades(book, read)
    refresh_pages(book, read())
    refresh_report(book, read)
    return read()


def refresh_grades(book: Gradebook, read: ReadGrades) -> None:
    """grades.csv"""
    with locked(book.folder, GRADES):
        with book.reading():
            outline, grades = book.outline(), read()
        names = (question.name for question in outline.questions)
        # Scripts take the last of two columns with one name, which would not be the total.
        header = [*GRADE_COLUMNS, *(f"{n} (question)" if n in GRADE_COLUMNS else n for n in names)]
        write_table(book.folder / GRADES, [header, *map(_grade_row, grades)])


def refresh_feedback(book: Gradebook, student_id: str) -> Path:
    """One student's page."""
    path = feedback_path(book.folder, student_id)
    with locked(book.folder, FEEDBACK):
        with book.reading():
            outline, grade = book.outline(), book.grade(student_id)
            digest = _digest(_digest(outline), grade)
            if _is_current(path, digest, book.output_stamps(_stamp_name(path))):
                return path
            cells = book.result(student_id).cells
        from autograder.reports import feedback  # an unchanged rerun need not import the renderers

        _write_stamped(book, path, feedback.pieces(outline, grade, cells), digest)
    return path


def refresh_pages(book: Gradebook, grades: Iterable[Grade]) -> None:
    """Those of these students' pages that are out of date."""
    outline_digest, stamps = _digest(book.outline()), book.output_stamps()
    for grade in grades:
        path = feedback_path(book.folder, grade.student_id)
        if not _is_current(path, _digest(outline_digest, grade), stamps):
            refresh_feedback(book, grade.student_id)


def refresh_report(book: Gradebook, read: ReadGrades) -> None:
    """report.html and similarity.csv. Takes seconds for a large class, if anything changed."""
    report, table = book.folder / REPORT, book.folder / SIMILARITY
    with locked(book.folder, REPORT):
        with book.reading():
            outline, grades, stamps = book.outline(), read(), book.output_stamps()
        digest = _digest(outline, *grades)
        if _is_current(report, digest, stamps) and _is_current(table, digest, stamps):
            return
        from autograder.reports import class_report, similarity

        pairs = similarity.class_pairs(outline, grades, book.result)
        rows = [(a, b, str(score)) for a, b, score in (pair.row for pair in pairs)]
        header = ("student_a", "student_b", "similarity")
        _write_stamped(book, table, [to_csv([header, *rows])], digest)
        _write_stamped(book, report, [class_report.render(outline, grades, pairs)], digest)


def write_table(path: Path, rows: Iterable[Sequence[str]]) -> None:
    content = to_csv(rows).encode()
    if not path.is_file() or path.read_bytes() != content:
        write_file(path, content)


def remove_partial_files(folder: Path) -> None:
    """Clear away what a killed process was writing."""
    with locked(folder, GRADES), locked(folder, REPORT), locked(folder, FEEDBACK):
        for path in (*folder.glob(f"{PARTIAL}*"), *folder.glob(f"{FEEDBACK}/{PARTIAL}*")):
            path.unlink()


def lock(folder: Path, name: str) -> FileLock:
    return FileLock(folder / PRIVATE / f"{name}.lock")


@contextmanager
def locked(folder: Path, name: str) -> Iterator[None]:
    with write_errors(folder / name), lock(folder, name):
        yield


def _grade_row(grade: Grade) -> list[str]:
    totals = [grade.score, grade.max_score, grade.auto_score, grade.auto_max]
    scores = [None if grade.score is None else question.score for question in grade.questions]
    return [grade.student_id, grade.status, *map(format_points, totals + scores)]


def _digest(*records: Outline | Grade | str) -> str:
    digest = hashlib.sha256()
    for record in records:
        digest.update(json.encode(record))
    return digest.hexdigest()[:32]


def _stamp_name(path: Path) -> str:
    return f"{FEEDBACK}/{path.name}" if path.parent.name == FEEDBACK else path.name


def _is_current(path: Path, digest: str, stamps: Mapping[str, str]) -> bool:
    # The size tells a file that was cut short when the power went.
    return path.is_file() and stamps.get(_stamp_name(path)) == f"{digest} {path.stat().st_size}"


def _write_stamped(book: Gradebook, path: Path, pieces: Iterable[str], digest: str) -> None:
    with replacing(path) as stream:
        stream.writelines(map(str.encode, pieces))
        size = stream.tell()
    book.save_output_stamp(_stamp_name(path), f"{digest} {size}")
