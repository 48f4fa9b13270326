"""Arguments and results of the board's tools and routes."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, Self
from uuid import UUID

from pydantic import Field, WithJsonSchema

from fanboard_domain.arguments import Arguments, NotBoolean, RowId, Text, WaitSeconds
from fanboard_domain.board.drafts import Refusal
from fanboard_domain.board.notes import ChangeKind, EventRef, Note, NoteId, NoteType
from fanboard_domain.board.policy import BoardMode
from fanboard_domain.board.reasons import Reason, quoting
from fanboard_domain.models import BaseModel
from fanboard_domain.sessions.sessions import NewEvent

MAX_NOTES_PER_SHARE = 20

_NOTE_SCHEMA = {
    "type": "object",
    "properties": {
        "type": {"type": "string", "enum": list(NoteType.__members__)},
        "content": {"type": "string", "description": "200 characters at most, or 400 for a RESULT."},
        "ref": {
            "type": "object",
            "description": "Evidence that the note is checked against: an event or an artifact of a member.",
            "properties": {
                "kind": {"type": "string", "enum": ["event", "artifact"]},
                "session_id": {"type": "string"},
                "event_id": {"type": "integer"},
                "artifact_id": {"type": "string"},
            },
            "required": ["kind"],
        },
        "key": {
            "type": "string",
            "description": "For a CLAIM, what it holds: a file, lines, a folder, a glob or a ticket.",
        },
        "corrects": {
            "type": "integer",
            "description": "On a rolling board: the id of a wrong note to replace. This needs a ref.",
        },
    },
    "required": ["type", "content"],
}


class ShareNote(Arguments):
    # Each note is read on its own later, so that a bad one is rejected alone.
    notes: list[Annotated[Any, WithJsonSchema(_NOTE_SCHEMA)]] = Field(
        min_length=1, max_length=MAX_NOTES_PER_SHARE
    )
    ttl_seconds: Annotated[int, Field(ge=1, le=3600), NotBoolean] | None = Field(
        default=None, description="How long the claims among these notes live."
    )


class Admitted(BaseModel):
    index: int
    id: int
    type: NoteType
    writer_label: str


class Renewed(BaseModel):
    index: int
    renewed: int


class Rejected(BaseModel):
    index: int
    code: Reason
    reason: str
    retryable: bool

    @classmethod
    def of(cls, index: int, refusal: Refusal) -> Self:
        return cls(
            index=index, code=refusal.reason, reason=refusal.message, retryable=refusal.reason.retryable
        )


Outcome = Admitted | Renewed | Rejected


class Shared(BaseModel):
    admitted: list[Admitted]
    renewed_claims: list[int]
    rejected: list[Rejected]

    @classmethod
    def of(cls, outcomes: list[Outcome]) -> Self:
        ordered = sorted(outcomes, key=lambda outcome: outcome.index)
        return cls(
            admitted=[outcome for outcome in ordered if isinstance(outcome, Admitted)],
            renewed_claims=[outcome.renewed for outcome in ordered if isinstance(outcome, Renewed)],
            rejected=[outcome for outcome in ordered if isinstance(outcome, Rejected)],
        )

    def naming(self, unshown: Mapping[int, Sequence[str]]) -> Self:
        """With the words that each unsupported note's evidence does not show, by the note's position."""
        rejected = [
            each.model_copy(update={"reason": quoting(unshown.get(each.index, ())) + each.reason})
            if each.code is Reason.UNSUPPORTED
            else each
            for each in self.rejected
        ]
        return self.model_copy(update={"rejected": rejected})


class ReadBoard(Arguments):
    types: list[NoteType] | None = Field(default=None, description="Only notes of these types.")
    query: Annotated[Text, Field(max_length=400)] | None = Field(
        default=None,
        description="Words, names or paths to search for. A fixed board finds only this very text.",
    )
    cursor: Annotated[Text, Field(pattern=r"^(\d{1,19}(-\d{1,19}){3})?$")] | None = Field(
        default=None, description="The `next` of the page before."
    )


class BoardPage(BaseModel):
    render: str
    next: str | None


class BoardView(BaseModel):
    group_id: UUID
    notes: list[Note] = Field(description="Of a rolling board, its working set and its claims.")
    render: str
    mode: BoardMode = BoardMode.FIXED
    topic: str | None = None


class SearchBoard(Arguments):
    query: Annotated[Text, Field(max_length=400)]


class OneNote(Arguments):
    note_id: NoteId


class Expanded(BaseModel):
    note_id: int
    kind: Literal["event", "artifact"]
    detail: str


class Retracted(BaseModel):
    note_id: int
    status: str


class ListChanges(Arguments):
    after: RowId | None = Field(
        default=None, description="The `last` of the page before. Without it, every active note is given."
    )
    wait_seconds: WaitSeconds = 0


class BoardChange(BaseModel):
    kind: ChangeKind
    note: Note = Field(description="As it is now.")
    line: str


class BoardChanges(BaseModel):
    changes: list[BoardChange]
    last: int


LastUpdate = Annotated[
    RowId | None, Field(description="The last `event_id` received, or 0. A later update is given again.")
]


class TakeUpdate(Arguments):
    wait_seconds: WaitSeconds = 0
    after: LastUpdate = None


class BoardUpdate(BaseModel):
    event_id: int
    kind: Literal["snapshot", "delta"]
    content: str
    from_operator: bool = Field(default=False, description="It holds the operator's messages, and no note.")


class TakeTurn(NewEvent):
    after: LastUpdate = None


class Turn(BaseModel):
    ref: EventRef = Field(description="By which a note can cite the event.")
    update: BoardUpdate | None
