"""The stand-in's downloads and importers. Comments name Moodle's sources, under mod/assign/."""

import re
import zipfile
from datetime import UTC, datetime

from tests.classroom.tables import read_rows

TIME = "%A, %d %B %Y, %I:%M %p"
STATUS = {
    "new": "No submission",
    "draft": "Draft (not submitted)",
    "submitted": "Submitted for grading",
    "reopened": "Reopened",
}


def download_all(moodle):
    """classes/downloader.php. A participant's number is one above the user id."""
    files = {}
    for user in moodle.files:
        team = moodle.teams.get(user)
        owner = f"Team {team}_{team}" if team else f"Student {user}_{user + 1}"
        for name, content in moodle.attempts_of(user)[-1].files.items():
            files[f"{owner}_assignsubmission_file/{name}"] = content
    return files


def worksheet(moodle):
    """gradingtable.php. A comment loses its tags."""
    rows = []
    for user in moodle.files:
        attempt = moodle.attempts_of(user)[-1]
        grade = moodle.grades.get((user, moodle.newest_attempt(user)))
        row = {
            "Identifier": f"Participant {user + 1}",
            "Full name": f"Student {user}",
            "Email address": f"s{user}@example.edu",
            "Status": f"{STATUS[attempt.status]} -  - ",
        }
        if moodle.teams:
            row["Group"] = f"Team {moodle.teams[user]}"
        row |= {
            "Grade": f"{grade.score:.2f}" if grade and grade.score >= 0 else "",
            "Maximum grade": f"{moodle.settings['grade']:.2f}",
            "Grade can be changed": "No" if moodle.grading_disabled(user) else "Yes",
            "Last modified (submission)": _written(attempt.time),
            "Last modified (grade)": _written(grade.time if grade else 0),
            "Feedback comments": re.sub(r"<.*?>", "", grade.comment) if grade else "",
        }
        rows.append(row)
    return [list(rows[0]), *(list(row.values()) for row in rows)]


def upload_worksheet(moodle, path):
    """feedback/offline/locallib.php, process_import_grades"""
    for row in read_rows(path):
        user = int(row["Identifier"].removeprefix("Participant ")) - 1
        before = moodle.grades.get((user, moodle.newest_attempt(user)))
        if before and before.time > _read(row["Last modified (grade)"]) + 60:
            continue
        score = float(row["Grade"])
        is_new = not before or before.score != score
        if is_new and score <= moodle.settings["grade"] and not moodle.grading_disabled(user):
            _import(moodle, user, "score", score)
        comment = row.get("Feedback comments")
        if comment is not None and comment != (before.comment if before else ""):
            _import(moodle, user, "comment", comment)


def upload_feedback_zip(moodle, path):
    """feedback/file/importziplib.php"""
    with zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            found = re.fullmatch(r"[^_]*_(\d+)_assignsubmission_file/([^.~].*)", name)
            if not found:
                continue
            number, file = int(found[1]), found[2]
            for user in moodle.files:
                if number == (moodle.teams[user] if moodle.teams else user + 1):
                    grade = moodle.grade_record(user, moodle.newest_attempt(user))
                    grade.files[file] = archive.read(name).decode()
                    moodle.flags[user]["mailed"] = 0


def _import(moodle, user, field, value):
    attempt = moodle.newest_attempt(user)
    setattr(moodle.grade_record(user, attempt), field, value)
    moodle.update_grade(user, attempt)
    moodle.flags[user]["mailed"] = 0


def _written(time):
    return datetime.fromtimestamp(time, UTC).strftime(TIME) if time else "-"


def _read(text):
    return 0 if text == "-" else datetime.strptime(text, TIME).replace(tzinfo=UTC).timestamp()
