"""Send scores and feedback through a platform's API until reading them back shows them there."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from autograder.classroom import outputs
from autograder.classroom.summary import ShowProgress, quietly
from autograder.gradebook.store import Gradebook
from autograder.platforms.api.connect import connect
from autograder.platforms.api.remote import RemoteAssignment
from autograder.platforms.api.transport import pause
from autograder.platforms.delivery import Delivery, Entry, plan
from autograder.platforms.matching import read_matches
from autograder.records.late import LatePolicy

ROUNDS = 4
FRESH_SECONDS = 5  # after a longer wait for an answer, a marker may have changed something
RECEIPTS = "receipts.json"


@dataclass
class PushSummary:
    title: str
    delivery: Delivery
    changes: list[Entry]  # the others are on the platform already
    sent: bool = False
    failed: dict[str, str] = field(default_factory=dict)


def push(
    folder: str | Path,
    address: str,
    *,
    confirm: Callable[[PushSummary], bool],
    matches: str | Path | None = None,
    scale: bool | None = None,
    cap: bool = False,
    progress: ShowProgress = quietly,
) -> PushSummary:
    """`confirm` sees what would change, and nothing is sent unless it agrees."""
    given = read_matches(matches)
    # Two pushes at once would each find a comment missing.
    with (
        Gradebook(Path(folder)) as book,
        outputs.lock(book.folder, "push"),
        connect(address, book.folder / outputs.PRIVATE / RECEIPTS) as remote,
    ):

        def compare() -> PushSummary:
            recipients = list(remote.recipients().values())
            warnings = remote.warnings()
            delivery = plan(
                book.grades(),
                recipients,
                remote.platform,
                remote.maximum,
                matches=given,
                scale=scale,
                cap=cap,
            )
            delivery.warnings += warnings
            remote.amend(delivery, book.setting("late", LatePolicy) or LatePolicy())
            changes = [entry for entry in delivery.entries if not remote.has_arrived(entry)]
            return PushSummary(remote.title, delivery, changes)

        summary = compare()
        asked_at = time.monotonic()
        if not confirm(summary) or not summary.changes:
            return summary
        entries = summary.changes
        if time.monotonic() - asked_at > FRESH_SECONDS:
            entries, summary.failed = _still_agreed(summary.changes, compare().changes)
        pages = {
            e.recipient.id: outputs.refresh_feedback(book, e.grade.student_id) for e in entries
        }
        summary.sent = True
        summary.failed |= _deliver(remote, entries, pages, progress)
    return summary


def _still_agreed(agreed: list[Entry], fresh: list[Entry]) -> tuple[list[Entry], dict[str, str]]:
    """The fresh entries that make a change that was shown, and why the others are not sent."""
    by_change = {
        (entry.recipient.id, entry.recipient.current, entry.score): entry for entry in fresh
    }
    entries, failed = [], {}
    for shown in agreed:
        if entry := by_change.get((shown.recipient.id, shown.recipient.current, shown.score)):
            entries.append(entry)
        else:
            failed[shown.recipient.label] = "changed while the question was open"
    return entries, failed


def _deliver(
    remote: RemoteAssignment, entries: list[Entry], pages: dict[str, Path], progress: ShowProgress
) -> dict[str, str]:
    """The platform is the only record of what arrived, so an interrupted push just runs again."""
    failed: dict[str, str] = {}
    for attempt in range(ROUNDS):
        errors = {}
        for recipient, error in remote.send(entries, pages, singly=attempt > 0):
            errors[recipient.id] = error
            progress("Trying again" if attempt else "Sending", len(errors), len(entries))
        if any(errors.values()):
            pause(attempt + 1)  # a request that timed out may still be at work
        progress("Reading back", 0, 0)
        recipients = remote.recipients()
        sent, entries = entries, []
        for entry in sent:
            failed.pop(entry.recipient.label, None)
            now = entry.refreshed(recipients)
            if remote.has_arrived(now):
                continue
            error = errors[entry.recipient.id]
            failed[now.recipient.label] = error or (
                f"accepted, but it reads back as {now.recipient.current or 'no grade'}"
                + ("" if now.has_comment else " without our comment")
            )
            is_same_work = now.recipient.attempts == entry.recipient.attempts
            # To repeat what was accepted could only double it.
            if error and is_same_work and not now.recipient.locked:
                entries.append(now)
        if not entries:
            break
    return failed
