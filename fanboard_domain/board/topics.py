"""Arguments and results of the routes for topics: what the boards of one name remember across runs."""

from datetime import datetime
from typing import Annotated

from pydantic import Field

from fanboard_domain.arguments import Arguments, OneLineName, RowId, Text
from fanboard_domain.board.notes import Note, NoteId
from fanboard_domain.models import BaseModel

NOTES_A_PAGE = 100
TOPICS_A_PAGE = 500


class TopicSummary(BaseModel):
    name: str
    facts: int
    fails: int
    runs: int
    last_note_at: datetime


class ListTopics(Arguments):
    after: OneLineName | None = None


class Topics(BaseModel):
    topics: list[TopicSummary]
    next: str | None = Field(description="The `after` of the next page; null on the last one.")


class ReadTopic(Arguments):
    topic: OneLineName
    query: Annotated[Text, Field(max_length=400)] | None = Field(
        default=None,
        description="With it, one page of the best matches. Without it, all notes, oldest first.",
    )
    after: RowId = 0


class RememberedNote(Note):
    line: str
    evidence: str | None


class TopicNotes(BaseModel):
    notes: list[RememberedNote]
    next: int | None = Field(description="The `after` of the next page; null on the last one.")


class ForgetTopic(Arguments):
    topic: OneLineName
    note_id: NoteId | None = Field(default=None, description="Only this note. Without it, all of them.")


class Forgotten(BaseModel):
    notes: int
