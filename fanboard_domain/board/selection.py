"""The types of note, and a fixed board's filter. Quick commands import it, so it has no model."""

from collections.abc import Collection
from enum import StrEnum


class NoteType(StrEnum):
    FACT = "FACT"
    FAIL = "FAIL"
    CLAIM = "CLAIM"
    RESULT = "RESULT"

    @classmethod
    def _missing_(cls, value: object) -> "NoteType | None":
        return cls.__members__.get(value.strip().upper()) if isinstance(value, str) else None

    @property
    def max_chars(self) -> int:
        return 400 if self is NoteType.RESULT else 200


def matches(type: str, content: str, types: Collection[str] | None, query: str | None) -> bool:
    sought = " ".join((query or "").split()).casefold()
    return (not types or type in types) and sought in content.casefold()
