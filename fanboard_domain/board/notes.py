"""Notes as members see them."""

from datetime import datetime
from enum import StrEnum
from typing import Annotated, Any, Literal
from uuid import UUID

from pydantic import BeforeValidator, Field

from fanboard_domain.arguments import RowId, Text
from fanboard_domain.board.selection import NoteType as NoteType
from fanboard_domain.models import BaseModel


class NoteStatus(StrEnum):
    ACTIVE = "active"
    SUPERSEDED = "superseded"
    EXPIRED = "expired"
    RETRACTED = "retracted"


class ChangeKind(StrEnum):
    ADDED = "added"
    RENEWED = "renewed"
    SUPERSEDED = "superseded"
    EXPIRED = "expired"
    RETRACTED = "retracted"


class EventRef(BaseModel, frozen=True):
    kind: Literal["event"] = "event"
    session_id: UUID
    event_id: RowId


class ArtifactRef(BaseModel, frozen=True):
    kind: Literal["artifact"] = "artifact"
    artifact_id: Annotated[Text, Field(min_length=1, max_length=200)]


Ref = EventRef | ArtifactRef


def read_ref(stored: dict[str, Any] | None) -> Ref | None:
    if stored is None:
        return None
    return (EventRef if stored["kind"] == "event" else ArtifactRef).model_validate(stored)


def _without_prefix(value: Any) -> Any:
    return value.strip().removeprefix("n").removeprefix("N") if isinstance(value, str) else value


NoteId = Annotated[
    RowId, BeforeValidator(_without_prefix), Field(description="42 for the note shown as n42.")
]


class Note(BaseModel):
    id: int
    type: NoteType
    content: str
    writer_label: str
    status: NoteStatus
    grounded: bool
    ref: Ref | None
    key: str | None
    created_at: datetime
    expires_at: datetime | None
    corrects: int | None = None
    corrected_by: int | None = None
    older_than: str | None = Field(default=None, description="A commit that has since changed a path in it.")
    origin: str | None = Field(default=None, description="The other run of the topic that it comes from.")
