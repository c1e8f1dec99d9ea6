"""What a rubric's items add up to, and how marks and items read in the history."""

from collections.abc import Sequence

from autograder.records.grades import Mark, RubricEntry, format_points


def chosen(mark: Mark, rubric: Sequence[RubricEntry]) -> tuple[RubricEntry, ...]:
    return tuple(entry for entry in rubric if entry.id in mark.rubric_items)


def counts_down(rubric: Sequence[RubricEntry]) -> bool:
    """A rubric made only of deductions counts down from full marks."""
    return any(entry.points < 0 for entry in rubric) and all(entry.points <= 0 for entry in rubric)


def score(items: Sequence[RubricEntry], out_of: float, from_full_marks: bool) -> float:
    start = out_of if from_full_marks else 0
    total = start + sum(entry.points for entry in items)
    return round(min(max(total, 0), out_of), 4)


def score_of_mark(mark: Mark, rubric: Sequence[RubricEntry], out_of: float) -> float:
    if mark.override is not None:
        return mark.override
    return score(chosen(mark, rubric), out_of, counts_down(rubric))


def describe_entry(entry: RubricEntry) -> str:
    return f"{entry.text} ({format_points(entry.points)})"


def describe_mark(mark: Mark, rubric: Sequence[RubricEntry]) -> str:
    parts = {
        "score": format_points(mark.override),
        "reason": mark.reason,
        "rubric": ", ".join(entry.text for entry in chosen(mark, rubric)),
        "comment": mark.comment,
    }
    return "; ".join(f"{label}: {text}" for label, text in parts.items() if text)
