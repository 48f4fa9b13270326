"""A board as an operator sees it: its notes, and what the gate turned away."""

from datetime import datetime
from typing import Annotated

from pydantic import Field

from fanboard_domain.arguments import Arguments, Text
from fanboard_domain.board.notes import Note
from fanboard_domain.board.reasons import Reason
from fanboard_domain.dashboard.fanouts import Fanout, TaskLink
from fanboard_domain.models import BaseModel

MAX_PAST_NOTES = 500
MAX_WRITERS = 200

Query = Annotated[Text, Field(max_length=400)]


class ShowBoard(Arguments):
    past: bool = Field(default=False, description=f"Add the latest {MAX_PAST_NOTES} notes that have ended.")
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
    older: int = Field(description="Active notes beyond a rolling board's working set.")
    rejections: list[RejectionTally]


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
