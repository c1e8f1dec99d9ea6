"""What a check gets in place of a value that could not be copied out of the kernel."""

from typing import Any, NoReturn

from autograder.errors import AutograderError


class NotCopiedError(AutograderError):
    """A check needed what did not cross. That is no fault of the student's, so a person judges."""


class Uncopied:
    """Has the value's class, length, shape, data types and column names, and none of its items.

    Any other use raises, since a comparison that merely came out false would cost the student.
    Passed back to the kernel, it is the value itself again.
    """

    def __init__(
        self, key: int, kind: type, shape: tuple[int, ...] | None, facts: dict[str, Any]
    ) -> None:
        self._kind, self._shape, self._facts = kind, shape, facts
        self.kernel_key = key

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """So that a check's `isinstance` gives the true answer."""
        return self._kind

    def __len__(self) -> int:
        return self._shape[0] if self._shape else self._refuse()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):  # NumPy and pytest probe for protocols
            raise AttributeError(name)
        return self._facts[name] if name in self._facts else self._refuse()

    def __repr__(self) -> str:
        size = " x ".join(f"{length:,}" for length in self._shape or ())
        return f"<{self._kind.__name__} of size {size or 'unknown'}>"

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise NotCopiedError(
            f"The check needs the contents of a {self!r} that could not be copied out of the "
            "notebook, since it is too large or of an unusual type. Check its shape, or work on "
            "it in the notebook with student.apply."
        )

    __array__ = __iter__ = __getitem__ = __contains__ = __bool__ = __float__ = _refuse
    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = _refuse
    __hash__ = object.__hash__
