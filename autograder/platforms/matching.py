"""Which person on a platform each submission belongs to. Doubt is reported, never settled."""

import hashlib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from autograder.platforms.tables import key, read_table
from autograder.records.grades import Grade, Platform, Student

# Moodle's downloads have participant numbers, and its API user ids. They must never be mixed up.
MOODLE_USER_PREFIX = "user-"
T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Recipient:
    """A person on the platform: a row of its roster, or a user of its API."""

    id: str
    name: str = ""
    download_ids: tuple[str, ...] = ()  # what the platform's own downloads call them
    aliases: tuple[str, ...] = ()  # student numbers, logins and emails
    groups: tuple[str, ...] = ()
    current: str = ""  # the grade that they have now
    locked: str = ""  # why that grade must stay
    attempts: tuple[str, ...] = ()  # the ids in their latest submission, where an API tells
    comment: str = ""  # the feedback that they have now

    @property
    def label(self) -> str:
        return f"{self.name} ({self.id})" if self.name else self.id


@dataclass
class Matching:
    pairs: list[tuple[Recipient, Grade]] = field(default_factory=list)
    unmatched: dict[str, str] = field(default_factory=dict)  # student id -> why
    without_submission: list[Recipient] = field(default_factory=list)


def id_key(text: str) -> str:
    # Brightspace puts # before an id, a spreadsheet drops its zeros, and we guard formulas with '.
    text = unicodedata.normalize("NFC", text).strip().lstrip("#'").casefold()
    return (text.lstrip("0") or "0") if text.isdecimal() else text


def name_key(name: str) -> str:
    """The same for "Rivera, Ana" and "ana_rivera"."""
    return " ".join(sorted(_words(name)))


def names_agree(listed_name: str, in_download: str) -> bool:
    """Some sites add a username to a download's names. An anonymous download agrees with anyone."""
    listed, downloaded = set(_words(listed_name)), set(_words(in_download))
    return downloaded <= listed or (bool(listed) and listed <= downloaded)


def short_digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]


def index_by(items: Iterable[T], keys: Callable[[T], Iterable[str]]) -> dict[str, list[T]]:
    """Each item under each of its keys. An empty or unknown key finds an empty list."""
    index = defaultdict(list)
    for item in items:
        for found_by in set(keys(item)) - {""}:
            index[found_by].append(item)
    return index


def read_matches(path: str | Path | None) -> dict[str, list[str]]:
    """The instructor's own matches. A group has a row for each member."""
    matches = defaultdict(list)
    if path:
        wanted = {"studentid", "rosterid"}
        table = read_table(Path(path), wanted.issubset, "`student_id` and `roster_id`")
        for row in table.rows:
            student_id, roster_id = table.cells(row, "student_id", "roster_id")
            matches[id_key(student_id)].append(roster_id)
    return matches


def match(
    grades: Sequence[Grade],
    recipients: Sequence[Recipient],
    platform: Platform,
    matches: Mapping[str, Sequence[str]],
) -> Matching:
    finder = _RecipientFinder(recipients, platform)
    matching = Matching()
    claimed: dict[Recipient, list[Grade]] = defaultdict(list)
    for grade in grades:
        if given := matches.get(id_key(grade.student_id)):
            people = [finder.by_id[id_key(id)] or finder.by_alias[id_key(id)] for id in given]
        else:
            people = finder.people(grade.student)
        for found in people:
            if len(found) == 1:
                claimed[found[0]].append(grade)
            else:
                options = " or ".join(recipient.label for recipient in found)
                why = f"could be {options}" if found else "fits nobody on the roster"
                matching.unmatched[grade.student_id] = why
    for recipient in recipients:
        rivals = list({grade.student_id: grade for grade in claimed[recipient]}.values())
        if not rivals:
            matching.without_submission.append(recipient)
        elif len(rivals) == 1:
            matching.pairs.append((recipient, rivals[0]))
        else:
            ids = " and ".join(grade.student_id for grade in rivals)
            matching.unmatched |= {
                g.student_id: f"{ids} both fit {recipient.label}" for g in rivals
            }
    return matching


class _RecipientFinder:
    def __init__(self, recipients: Sequence[Recipient], platform: Platform) -> None:
        self._platform = platform
        self.by_id = index_by(recipients, lambda each: [id_key(each.id)])
        self.by_alias = index_by(recipients, _alias_keys)
        self._by_download_id = index_by(recipients, lambda each: each.download_ids)
        self._by_name = index_by(recipients, lambda each: [name_key(each.name)])
        self._by_group = index_by(recipients, lambda each: map(key, each.groups))
        self._has_moodle_user_ids = any(
            id.startswith(MOODLE_USER_PREFIX) for id in self._by_download_id
        )

    def people(self, student: Student) -> list[list[Recipient]]:
        """For each person behind a submission, the recipients that could be theirs."""
        own_platform = student.platform == self._platform
        is_pulled = student.student_id.startswith(MOODLE_USER_PREFIX)
        if own_platform and not is_pulled and (members := self._by_group[key(student.name)]):
            return _team(student.name, members)
        if own_platform and self._by_download_id_applies(student):
            found = self._by_download_id[student.student_id]
            if self._platform == "moodle" and student.student_id.isdecimal():
                # Teams and participants are numbered apart, so the number alone proves nothing.
                found = [each for each in found if names_agree(each.name, student.name)]
            return [found]
        # Another platform's internal numbers mean nothing here.
        public = student.platform in ("folder", "gradescope", "blackboard")
        return [
            (self.by_alias[id_key(student.student_id)] if public else [])
            or self.by_alias[id_key(student.email)]
            or self._by_name[name_key(student.name or student.student_id)]
        ]

    def _by_download_id_applies(self, student: Student) -> bool:
        # Brightspace's grade files lack the ids of its downloads, and Moodle's those of its API.
        if student.platform == "moodle":
            return student.student_id.isdecimal() or self._has_moodle_user_ids
        return student.platform == "canvas"


def _alias_keys(recipient: Recipient) -> list[str]:
    logins = [alias.partition("@")[0] for alias in recipient.aliases]
    return [id_key(id) for id in (recipient.id, *recipient.aliases, *logins)]


def _team(name: str, members: list[Recipient]) -> list[list[Recipient]]:
    """A download drops some signs from a team's name, so `members` may be of several teams."""
    names = {
        group for recipient in members for group in recipient.groups if key(group) == key(name)
    }
    if len(names) > 1:
        names = {group for group in names if group.replace("_", " ") == name}
    if len(names) != 1:
        return [members]
    return [[recipient] for recipient in members if names.intersection(recipient.groups)]


def _words(name: str) -> list[str]:
    return [word for part in re.split(r"[\s,_.]+", name) if (word := key(part))]
