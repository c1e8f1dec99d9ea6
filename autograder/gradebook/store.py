"""The gradebook of one output folder: reading, marking, and what a grading run writes."""

from collections.abc import Iterable

from msgspec import json, msgpack
from msgspec.structs import replace

from autograder.gradebook.marking import Marking, StaleVersion
from autograder.gradebook.reading import FILE_NAME, UnknownRecord
from autograder.gradebook.scoring import Graded, Inputs
from autograder.records.grades import Student, format_points
from autograder.records.outline import Outline, Question
from autograder.records.results import SubmissionResult

__all__ = ["FILE_NAME", "Gradebook", "StaleVersion", "UnknownRecord"]


class Gradebook(Marking):
    """Safe to share between threads and between processes."""

    def save_setting(self, name: str, value: object) -> None:
        """None removes it."""
        with self.writing() as sql:
            if value is None:
                sql.execute("DELETE FROM settings WHERE name = ?", (name,))
            else:
                sql.execute("REPLACE INTO settings VALUES (?, ?)", (name, json.encode(value)))

    def save_outline(self, outline: Outline, fingerprint: str = "") -> None:
        """Take a version of the assignment. Results of any other version are out of date."""
        with self.writing():
            earlier = self.setting("outline", Outline)
            known = {q.name: q for q in earlier.questions} if earlier else {}
            self.save_setting("outline", outline)
            self.save_setting("assignment", fingerprint)
            for question in outline.questions:
                self._follow_master_rubric(question, known.get(question.name))

    def enrol(self, students: Iterable[tuple[Student, str]]) -> None:
        """Record who handed in work, each with the fingerprint of that work."""
        rows = [(s.student_id, json.encode(s), submission) for s, submission in students]
        with self.writing() as sql:
            sql.executemany("REPLACE INTO students VALUES (?, ?, ?)", rows)

    def enrolled(self) -> list[tuple[Student, str]]:
        rows = self._rows("SELECT student, submission FROM students ORDER BY student_id")
        return [(json.decode(student, type=Student), submission) for student, submission in rows]

    def remove(self, student_ids: Iterable[str]) -> None:
        """Take students out of the class. Their results and marks return if they do."""
        with self.writing() as sql:
            for student_id in student_ids:
                sql.execute("DELETE FROM students WHERE student_id = ?", (student_id,))
                self._log(action="removed", student_id=student_id)

    def finished(self) -> dict[str, Inputs]:
        """What each result was made from, leaving out those that we failed to grade."""
        rows = self._rows("SELECT student_id, graded FROM results")
        decoded = ((id, msgpack.decode(graded, type=Graded)) for id, graded in rows)
        return {id: g.inputs for id, g in decoded if g.result.status != "grader_error"}

    def save_result(self, result: SubmissionResult, inputs: Inputs) -> None:
        student_id, graded = result.student_id, Graded.of(result, inputs)
        with self.writing() as sql:
            earlier = self._graded(student_id)
            sql.execute(
                "INSERT INTO results VALUES (?, 1, ?) ON CONFLICT (student_id) "
                "DO UPDATE SET revision = revision + 1, graded = excluded.graded",
                (student_id, msgpack.encode(graded)),
            )
            sql.execute("REPLACE INTO cells VALUES (?, ?)", (student_id, json.encode(result.cells)))
            if earlier:
                self._carry_marks_over(student_id, earlier, graded)
            self._log(
                action="graded",
                student_id=student_id,
                before=_describe_result(earlier.result) if earlier else "",
                after=_describe_result(result),
            )

    def output_stamps(self, name: str | None = None) -> dict[str, str]:
        """For each file written from this gradebook, or one, a digest of what it was made from."""
        if name is None:
            return dict(self._rows("SELECT name, stamp FROM outputs"))
        return dict(self._rows("SELECT name, stamp FROM outputs WHERE name = ?", name))

    def save_output_stamp(self, name: str, stamp: str) -> None:
        with self.writing() as sql:
            sql.execute("REPLACE INTO outputs VALUES (?, ?)", (name, stamp))

    def _carry_marks_over(self, student_id: str, earlier: Graded, graded: Graded) -> None:
        for name in earlier.digests | graded.digests:
            judged, answer = self._judged(student_id, name), graded.answer(name)
            if earlier.answer(name).differs_from(answer):
                # A page that still shows the old answer must not mark the new one.
                self._put_mark(student_id, name, judged)
            elif judged.mark.version and not judged.answer.differs_from(answer):
                self._put_mark(student_id, name, replace(judged, answer=answer), bump=False)

    def _follow_master_rubric(self, question: Question, earlier: Question | None) -> None:
        """Carry over what changed in the master, and leave the rest as the markers made it."""
        before = {item.text: item.points for item in earlier.rubric} if earlier else {}
        after = {item.text: item.points for item in question.rubric}
        with self.writing() as sql:
            origins = dict(self._rows("SELECT id, text_in_master FROM rubric"))
            entries = {origins[entry.id]: entry for entry in self.rubric(question.name)}
            for text, points in after.items():
                if before.get(text) == points:
                    continue
                if text in entries:
                    self.save_rubric_entry(replace(entries[text], points=points))
                else:
                    sql.execute(
                        "INSERT INTO rubric (question, text, points, text_in_master) "
                        "VALUES (?, ?, ?, ?)",
                        (question.name, text, points, text),
                    )
            for text in (before.keys() - after.keys()) & entries.keys():
                if not self._marks_with(entries[text]):
                    self.delete_rubric_entry(entries[text])


def _describe_result(result: SubmissionResult) -> str:
    scores = (f"{q.name} {format_points(q.score)}" for q in result.questions if q.score is not None)
    return ", ".join(scores) or result.status
