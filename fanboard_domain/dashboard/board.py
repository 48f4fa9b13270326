"""A board as an operator sees it: its notes, and what the gate turned away."""

from datetime import datetime
from typing import Annotated

from pydantic import Field

from fanboard_domain.arguments import Arguments, OneLineName, Text
from fanboard_domain.board.notes import Note, NoteType
from fanboard_domain.board.reasons import Reason
from fanboard_domain.board.topics import RememberedNote
from fanboard_domain.dashboard.fanouts import Fanout, Offset, TaskLink
from fanboard_domain.models import BaseModel

NOTES_A_PAGE = 200
MAX_WRITERS = 200

Query = Annotated[Text, Field(max_length=400)]


class ShowBoard(Arguments):
    past: bool = Field(default=False, description="Add the notes that have ended.")
    type: NoteType | None = None
    offset: Offset = 0
    query: Query = Field(
        default="", description="Words, a writer's label or a note's id. The best come first."
    )


class ShownNote(Note):
    task: TaskLink | None = Field(description="Its writer's task.")
    corrected_content: str | None = Field(description="What the note that it corrects said.")


class RejectionTally(BaseModel):
    code: Reason
    count: int
    advice: str


class DashboardBoard(BaseModel):
    now: datetime
    fanout: Fanout
    notes: list[ShownNote]
    counts: dict[NoteType, int] = Field(description="Of every page, and whatever `type` was asked for.")
    is_cut: bool = Field(description="A search had more matches than it ranks.")
    next_offset: int | None
    rejections: list[RejectionTally]


class ShowTopic(Arguments):
    topic: OneLineName
    query: Query = Field(default="", description="Words or a note's id. Without it, the newest come first.")
    offset: Offset = 0


class DashboardTopic(BaseModel):
    now: datetime
    notes: list[RememberedNote]
    next_offset: int | None


class DatedTally(RejectionTally):
    last_at: datetime


class RejectedWriter(BaseModel):
    label: str
    task: TaskLink | None
    reasons: list[DatedTally]


class DashboardRejections(BaseModel):
    now: datetime
    fanout: Fanout
    rejections: list[RejectionTally]
    writers: list[RejectedWriter] = Field(description=f"The {MAX_WRITERS} with the most rejections.")
    outages: DatedTally | None = Field(description="Tries that got no verdict. They are not rejections.")
