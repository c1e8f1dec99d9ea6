"""Whose work a file is that a person named, such as a repaired notebook, in a class that exists."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from msgspec import structs

from autograder.classroom.attempts import is_by_hand
from autograder.classroom.summary import listed
from autograder.errors import AutograderError
from autograder.gradebook.stored import Attempt
from autograder.platforms.intake.download import safe_id
from autograder.platforms.intake.handin import HandIn
from autograder.platforms.matching import id_key, name_key
from autograder.records.grades import Student

# Words that name the work and not its author.
COMMON_WORDS = {"submission", "untitled", "notebook", "copy", "fixed", "repaired", "homework"}


class Owners:
    def __init__(
        self, current: Mapping[str, Attempt], unusable: Collection[str], assignment: str
    ) -> None:
        """`current` has the attempt of each enrolled student."""
        self._current, self._unusable, self._assignment = current, unusable, assignment

    def assign(self, hand_ins: Sequence[HandIn], student: str | None) -> list[HandIn]:
        """The hand-ins under their owners' ids. One for a group goes to each of its members."""
        if student and len(hand_ins) > 1:
            raise AutograderError(
                f"--student is for one student's work, and these are from {len(hand_ins)}. "
                "Give that student's notebook, or a zip of their files."
            )
        if student:
            ids = self._known_as([student]).get(student) or [safe_id(student)]
            hand_ins = [_filed_under(hand_ins[0], self._only_one(student, ids))]
        elif len(hand_ins) == 1 and self._is_stranger(hand_ins[0]):
            hand_ins = [_filed_under(hand_ins[0], self._owner_of_lone_file(hand_ins[0]))]
        else:
            hand_ins = self._assign_by_name(hand_ins)
        return self._with_teammates(hand_ins)

    def _is_stranger(self, hand_in: HandIn) -> bool:
        sender = hand_in.student
        return bool(self._current) and is_by_hand(sender) and sender.student_id not in self._current

    def _assign_by_name(self, hand_ins: Sequence[HandIn]) -> list[HandIn]:
        present = {each.student.student_id for each in hand_ins}
        known = self._known_as([h.student.student_id for h in hand_ins if self._is_stranger(h)])
        assigned = []
        for hand_in in hand_ins:
            name = hand_in.student.student_id
            if ids := [id for id in known.get(name, ()) if id not in present]:
                hand_in = _filed_under(hand_in, self._only_one(name, ids))
                present.update(ids)
            assigned.append(hand_in)
        return assigned

    def _known_as(self, names: Sequence[str]) -> dict[str, list[str]]:
        """For each name, the students whose id, email or full name it is."""
        if not names:
            return {}
        by_id, by_name = defaultdict(list), defaultdict(list)
        for student_id, attempt in self._current.items():
            email = attempt.student.email
            for alias in {student_id, email, email.partition("@")[0]} - {""}:
                by_id[id_key(alias)].append(student_id)
            if attempt.student.name:
                by_name[name_key(attempt.student.name)].append(student_id)
        return {
            name: [name]
            if name in self._current
            else by_id[id_key(name)] or by_name[name_key(name)]
            for name in names
        }

    def _owner_of_lone_file(self, hand_in: HandIn) -> str:
        name = hand_in.student.student_id
        if ids := self._known_as([name])[name]:
            return self._only_one(name, ids)
        words = _words(name)
        senders = [
            student_id
            for student_id, attempt in self._current.items()
            if any(_words(_stem(file_name)) == words for file_name in attempt.file_names)
        ]
        # Words that are in the class's ids, as in lab2_ana, are part of how it names students.
        in_ids = {word for student_id in self._current for word in _words(student_id)}
        impersonal = (COMMON_WORDS | _words(self._assignment)) - in_ids
        is_personal = not all(word in impersonal or word.isdecimal() for word in words)
        if is_personal and len(senders) == 1 and self._may_need_repair(senders[0]):
            return senders[0]
        named = [id for id in self._current if _words(id) <= words]
        unusable = [id for id in self._current if id in self._unusable]
        from_platform = [id for id in unusable if not is_by_hand(self._current[id].student)]
        if senders or named or words & impersonal or (from_platform and not name.isdecimal()):
            raise _whose(name, named or unusable or senders)
        return name

    def _may_need_repair(self, student_id: str) -> bool:
        return student_id in self._unusable or self._current[student_id].is_repair

    def _only_one(self, name: str, ids: Sequence[str]) -> str:
        if len(set(ids)) > 1:
            raise _whose(name, ids)
        return ids[0]

    def _with_teammates(self, hand_ins: Sequence[HandIn]) -> list[HandIn]:
        teams = defaultdict(list)
        for student_id, attempt in self._current.items():
            if attempt.student.group:
                teams[attempt.student.group, attempt.fingerprint].append(student_id)
        everyone = {each.student.student_id: each for each in hand_ins}
        for hand_in in hand_ins:
            known = self._current.get(hand_in.student.student_id)
            if known and is_by_hand(hand_in.student):
                for teammate in teams[known.student.group, known.fingerprint]:
                    everyone.setdefault(teammate, _filed_under(hand_in, teammate))
        return list(everyone.values())


def _filed_under(hand_in: HandIn, student_id: str) -> HandIn:
    student = hand_in.student
    if student.student_id != student_id:
        student = structs.replace(student, student_id=student_id)
        student = student if student.platform == "folder" else Student(student_id=student_id)
    files = [use._replace(student_id=student_id) for use in hand_in.files]
    return replace(hand_in, student=student, files=files)


def _whose(name: str, candidates: Sequence[str]) -> AutograderError:
    guess = f" It could be from: {listed(candidates)}." if candidates else ""
    return AutograderError(
        f"The name {name!r} does not say whose work this is.{guess} "
        "Run again with --student ID, which may also be a new student's id."
    )


def _stem(file_name: str) -> str:
    return re.sub(r"\.(zip|ipynb(\.\w+)?)$", "", file_name, flags=re.IGNORECASE)


def _words(name: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", name.casefold()))
