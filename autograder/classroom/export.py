"""A grade file for a platform to import, and a zip of feedback pages where it takes one."""

import hashlib
import zipfile
from dataclasses import dataclass
from pathlib import Path

from autograder.classroom import outputs
from autograder.errors import AutograderError
from autograder.files import replacing, write_errors, write_file
from autograder.gradebook.store import Gradebook
from autograder.platforms import delivery
from autograder.platforms.feedback_names import names_in_zip
from autograder.platforms.matching import read_matches
from autograder.platforms.sheets import FORMATS, Sheet, add_moodle_comments, bare_sheet, read_sheet
from autograder.records.grades import Platform

COMMA_SUFFIXES = (".csv", ".txt", "")
BLACKBOARD_TAB_SUFFIXES = (".xls", ".tsv", ".txt")  # its own ".xls" is tab-separated text
EXPORT_DIGESTS = "exports.sha256"


@dataclass(frozen=True)
class Exported:
    file: Path
    column: str
    feedback_zip: Path | None
    delivery: delivery.Delivery


def export(
    folder: str | Path,
    to: Platform,
    out: str | Path,
    *,
    roster: str | Path | None = None,
    column: str | None = None,
    matches: str | Path | None = None,
    scale: bool | None = None,
    cap: bool = False,
    comments: bool = False,
) -> Exported:
    """Write the final grades in `folder` to `out`, in the form of the platform's own `roster`."""
    folder, out = Path(folder), Path(out)
    if to not in FORMATS:
        raise AutograderError(f"Cannot export to {to!r}. Choose from: {', '.join(FORMATS)}.")
    tabs = to == "blackboard" and out.suffix.lower() in BLACKBOARD_TAB_SUFFIXES
    if not tabs and out.suffix.lower() not in COMMA_SUFFIXES:
        raise AutograderError(
            f"{to.title()} imports a CSV file, not a {out.suffix} file. "
            f"Give --out {out.with_suffix('.csv')} instead."
        )
    if out.resolve() in {Path(path).resolve() for path in (roster, matches) if path}:
        raise AutograderError(f"Writing {out} would destroy it. Give the export another name.")

    with Gradebook(folder) as book:
        outline, grades = book.outline(), book.grades()
        if roster:
            sheet = read_sheet(to, Path(roster), outline, column)
        else:
            sheet = bare_sheet(to, [grade.student for grade in grades], outline, column)
        given = read_matches(matches)
        plan = delivery.plan(
            grades, [*sheet.rows], to, sheet.maximum, matches=given, scale=scale, cap=cap
        )
        if comments:
            add_moodle_comments(sheet, plan.entries)
        elif outdated := [e.recipient.label for e in plan.entries if e.has_outdated_comment]:
            plan.warnings.append(
                f"An earlier summary stays in the comment of: {', '.join(outdated)}. "
                "`autograder push` or --comments replaces it."
            )
        has_names = any(recipient.name.strip() for recipient in sheet.rows)
        if not roster and not column:
            plan.warnings.append(
                f"Without --roster, {to.title()} will offer to make a new column for these grades."
            )
        elif roster and to == "brightspace" and not has_names:
            plan.warnings.append("Export the roster with first and last names, to match on them.")

        zip_path = out.with_name(f"{out.stem}-feedback.zip")
        pages = _feedback_pages(to, sheet, plan)
        _refuse_to_destroy(folder, out)
        if pages:
            _refuse_to_destroy(folder, zip_path)
        write_file(out, sheet.filled(plan.entries, tabs))
        _remember_export(folder, out)
        if pages:
            _write_feedback(book, pages, zip_path)
            _remember_export(folder, zip_path)
        elif _is_earlier_export(folder, zip_path):
            zip_path.unlink()  # it would not fit these grades
    return Exported(out, sheet.header[sheet.grade_column], zip_path if pages else None, plan)


def _feedback_pages(to: Platform, sheet: Sheet, plan: delivery.Delivery) -> dict[str, str]:
    """Student ids, by their page's name in the zip. Warns of those whom a zip cannot reach."""
    names = names_in_zip(to, sheet, plan.entries)
    pages = {names[e.recipient]: e.grade.student_id for e in plan.entries if e.recipient in names}
    left_out = [entry.recipient.label for entry in plan.entries if entry.recipient not in names]
    if left_out and (pages or to == "moodle"):
        plan.warnings.append(f"The feedback zip cannot reach: {', '.join(left_out)}.")
    return pages


def _write_feedback(book: Gradebook, pages: dict[str, str], path: Path) -> None:
    with replacing(path) as stream, zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, student_id in pages.items():
            archive.writestr(name, outputs.refresh_feedback(book, student_id).read_bytes())


def _refuse_to_destroy(folder: Path, path: Path) -> None:
    is_empty = path.is_file() and path.stat().st_size == 0
    if path.exists() and not is_empty and not _is_earlier_export(folder, path):
        raise AutograderError(
            f"{path} exists and is not an unchanged export of {folder}, so writing it would "
            "destroy something. Give --out another name, or move that file away."
        )


def _is_earlier_export(folder: Path, path: Path) -> bool:
    """Goes by content, since a downloaded or edited worksheet looks just like an export."""
    digests = folder / outputs.PRIVATE / EXPORT_DIGESTS
    return path.is_file() and digests.exists() and _digest(path) in digests.read_text().split()


def _remember_export(folder: Path, path: Path) -> None:
    digests = folder / outputs.PRIVATE / EXPORT_DIGESTS
    with write_errors(digests):
        digests.parent.mkdir(exist_ok=True)
        with digests.open("a") as stream:
            stream.write(f"{_digest(path)}\n")


def _digest(path: Path) -> str:
    with write_errors(path), path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
