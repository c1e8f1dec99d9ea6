"""A grade file for a platform to import, and a zip of feedback pages where it takes one."""

import zipfile
from dataclasses import dataclass
from pathlib import Path

from autograder.classroom import outputs
from autograder.classroom.files import replacing, write_file
from autograder.errors import AutograderError
from autograder.gradebook.store import FILE_NAME, Gradebook
from autograder.platforms import delivery
from autograder.platforms.bare_sheets import CAVEATS, bare_sheet
from autograder.platforms.feedback_names import name_in_zip
from autograder.platforms.matching import read_matches
from autograder.platforms.sheets import FORMATS, read_sheet
from autograder.records.grades import Platform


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
    scale: bool = False,
) -> Exported:
    """Write the final grades in `folder` to `out`, in the form of the platform's own `roster`."""
    folder, out = Path(folder), Path(out)
    if to not in FORMATS:
        raise AutograderError(f"Cannot export to {to!r}. Choose from: {', '.join(FORMATS)}.")
    inputs = [Path(path) for path in (roster, matches) if path]
    if out.resolve() in {
        p.resolve() for p in (*inputs, folder / outputs.GRADES, folder / FILE_NAME)
    }:
        raise AutograderError(f"Writing {out} would destroy it. Give the export another name.")

    with Gradebook(folder) as book:
        outline, grades = book.outline(), book.grades()
        if roster:
            sheet = read_sheet(to, Path(roster), outline, column)
        else:
            sheet = bare_sheet(to, [grade.student for grade in grades], column or outline.title)
        given = read_matches(Path(matches) if matches else None)
        plan = delivery.plan(grades, [*sheet.rows], to, sheet.maximum, matches=given, scale=scale)
        if not roster:
            plan.warnings.append(f"Without --roster, {CAVEATS[to]}.")
        elif to == "brightspace" and not any(seat.name.strip() for seat in sheet.rows):
            plan.warnings.append("Export the roster with first and last names, to match on them.")

        tabs = to == "blackboard" and out.suffix.lower() in (".xls", ".tsv", ".txt")
        write_file(out, sheet.filled(plan.entries, tabs))
        feedback_zip = _write_feedback(book, to, plan, out.with_name(f"{out.stem}-feedback.zip"))
    return Exported(out, sheet.header[sheet.grade_column], feedback_zip, plan)


def _write_feedback(
    book: Gradebook, to: Platform, plan: delivery.Delivery, path: Path
) -> Path | None:
    names = [(name_in_zip(to, entry), entry) for entry in plan.entries]
    pages = {name: entry.grade.student_id for name, entry in names if name}
    if not pages:
        path.unlink(missing_ok=True)  # one from an earlier export would not fit these grades
        return None
    if left_out := [entry.seat.label for name, entry in names if not name]:
        plan.warnings.append(f"The feedback zip cannot reach: {', '.join(left_out)}.")
    with replacing(path) as stream, zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, student_id in pages.items():
            archive.writestr(name, outputs.refresh_feedback(book, student_id).read_bytes())
    return path
