"""Where a student's page must lie in a feedback zip for the platform to hand it to them."""

import re
from collections.abc import Sequence

from autograder.platforms.delivery import PAGE_NAME, Entry
from autograder.platforms.matching import MOODLE_USER_PREFIX, Recipient, index_by
from autograder.platforms.sheets import Sheet
from autograder.platforms.tables import key
from autograder.records.grades import Platform


def names_in_zip(
    platform: Platform, sheet: Sheet, entries: Sequence[Entry]
) -> dict[Recipient, str]:
    """Leaves out those whose page the platform cannot take, or could hand to someone else."""
    if platform == "moodle":
        individuals = {
            entry.recipient: _moodle_name(entry.recipient.name, entry.recipient.id)
            for entry in entries
            if _worked_alone(entry, sheet)
        }
        return individuals | _moodle_team_names(sheet, entries)
    names = {}
    for entry in entries:
        student = entry.grade.student
        if student.platform != platform or not student.attempt:
            continue
        if platform == "canvas" and student.student_id == entry.recipient.id:
            # Canvas reads the first two numbers as the ids, so a name such as team_1 is left out.
            names[entry.recipient] = f"feedback_{student.student_id}_{student.attempt}_{PAGE_NAME}"
        elif platform == "brightspace":
            names[entry.recipient] = f"{student.attempt}/{PAGE_NAME}"
    return names


def _worked_alone(entry: Entry, sheet: Sheet) -> bool:
    if sheet.has_teams is not None:
        return not sheet.has_teams
    student = entry.grade.student
    if student.platform != "moodle" or student.group:
        return False
    if student.student_id.startswith(MOODLE_USER_PREFIX):
        return True
    is_named_for_team = key(student.name) in {key(group) for group in entry.recipient.groups} - {""}
    return student.student_id == entry.recipient.id and not is_named_for_team


def _moodle_team_names(sheet: Sheet, entries: Sequence[Entry]) -> dict[Recipient, str]:
    """Moodle reads the number as the team's, and gives the page to every member.

    Only a download of Moodle's own has both that number and one page for the whole team.
    """
    members = index_by(sheet.rows, lambda recipient: recipient.groups)
    graded = index_by(entries, lambda entry: [entry.grade.student_id])
    names = {}
    for entry in entries:
        team = entry.grade.student
        if team.platform != "moodle" or not team.student_id.isdecimal() or not team.name:
            continue
        reached = {each.recipient for each in graded[team.student_id]}
        for group in entry.recipient.groups:
            if key(group) == key(team.name) and set(members[group]) == reached:
                names[entry.recipient] = _moodle_name(team.name, team.student_id)
    return names


def _moodle_name(name: str, number: str) -> str:
    # The importer cuts at underscores, and skips names that begin with ~ or a dot.
    name = re.sub(r"[\W_]+", " ", name).strip() or "Participant"
    return f"{name}_{number}_assignsubmission_file/{PAGE_NAME}"
