"""Printing why grades wait, and the commands that settle each reason."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from shlex import quote

from autograder.classroom.summary import listed
from autograder.cli._terminal import section
from autograder.gradebook.settling import HoldGroup


def show_holds(folder: Path, groups: Sequence[HoldGroup]) -> None:
    for group in groups:
        by_cause = defaultdict(list)
        for student_id, hold in group.held:
            by_cause[hold.description].append(student_id)
        lines = [f"{listed(ids)}: {cause}" for cause, ids in by_cause.items()]
        lines.append(f"{group.advice.next_step} Or decide for all of these:")
        for decision, effect in group.advice.decisions.items():
            command = f"autograder settle {quote(str(folder))} {group.reason} {decision}"
            lines.append(f"  {command}  # {effect}")
        section(f"{group.advice.title} ({len(group.student_ids)} on hold)", lines)
