"""What an assignment asks and what each part is worth."""

from collections.abc import Collection

from msgspec import Struct


class RubricItem(Struct, frozen=True, forbid_unknown_fields=True):
    text: str
    points: float


class Question(Struct, frozen=True, kw_only=True):
    name: str
    number: int
    title: str
    points: float = 0
    hidden_points: float = 0  # the part of `points` that hidden checks give
    written: bool = False  # marked by a person
    extra_credit: bool = False  # adds to the score and not to the maximum
    prompt: str = ""  # Markdown
    rubric: tuple[RubricItem, ...] = ()  # staff only
    model_answer: str = ""  # staff only, Markdown


class Outline(Struct, frozen=True, kw_only=True):
    name: str
    title: str
    questions: tuple[Question, ...]
    template_code: tuple[str, ...] = ()  # the code cells as students receive them

    def in_words(self, names: Collection[str]) -> str:
        """Some questions, as a student knows them."""
        named = [f"{q.number} ({q.title})" for q in self.questions if q.name in names]
        if len(named) > 1:
            return f"questions {', '.join(named[:-1])} and {named[-1]}"
        return f"question {named[0]}" if named else "an earlier question"

    @property
    def max_score(self) -> float:
        return sum(q.points for q in self.questions if not q.extra_credit)

    @property
    def auto_max(self) -> float:
        return sum(q.points for q in self.questions if not q.extra_credit and not q.written)
