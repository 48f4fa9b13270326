"""The two modes of a board. They are one mechanism, and differ only in what is decided here."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Self
from uuid import UUID, uuid5

from pydantic import Field, model_validator

from fanboard_domain.arguments import Arguments, OneLineName
from fanboard_domain.board.notes import NoteType

# What a topic remembers. A claim or a result belongs to its own run.
REMEMBERED_TYPES = (NoteType.FACT, NoteType.FAIL)


class BoardMode(StrEnum):
    FIXED = "fixed"
    ROLLING = "rolling"


class NewBoard(Arguments):
    mode: BoardMode = BoardMode.ROLLING
    topic: OneLineName | None = Field(
        default=None, description="Boards with one topic share their FACTs and FAILs."
    )

    @model_validator(mode="after")
    def _rolls_if_it_has_a_topic(self) -> Self:
        if self.topic and self.mode is BoardMode.FIXED:
            raise ValueError("only a rolling board has a topic")
        return self


@dataclass(frozen=True, slots=True)
class Topic:
    tenant_id: UUID
    name: str

    @property
    def scope(self) -> UUID:
        """What its notes are indexed under, as a board's are under its id."""
        return uuid5(self.tenant_id, self.name)


@dataclass(frozen=True, slots=True)
class Policy:
    is_rolling: bool = False
    topic: Topic | None = None

    def is_capped(self, note_type: NoteType) -> bool:
        """A fixed board always takes a RESULT, and a rolling one a CLAIM, so that locking never stops."""
        return note_type is not (NoteType.CLAIM if self.is_rolling else NoteType.RESULT)


FIXED = Policy()
