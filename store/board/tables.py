"""The tables of rolling boards: the index of terms, what each reader was shown, and topics' notes."""

from datetime import datetime
from uuid import UUID

from sqlalchemy import ForeignKey, Index, text
from sqlalchemy.orm import Mapped, mapped_column

from store.db.tables import Base, Json, Key, TenantId


class NoteTerm(Base):
    """Which active notes have a term. The newest that have it are one short scan, however many there are."""

    __tablename__ = "note_terms"

    # The note's topic, if that remembers it, and otherwise its board.
    scope: Mapped[Key]
    term: Mapped[str] = mapped_column(primary_key=True)
    # No foreign key: a topic's note outlives its row in `notes`.
    note_id: Mapped[int] = mapped_column(primary_key=True, index=True)
    type: Mapped[str] = mapped_column(primary_key=True)


class ShownNote(Base):
    """A note that a reader was given, so that it hears if the note proves wrong."""

    __tablename__ = "shown_notes"

    session_id: Mapped[UUID] = mapped_column(ForeignKey("sessions.id", ondelete="CASCADE"), primary_key=True)
    note_id: Mapped[int] = mapped_column(primary_key=True)


class TopicNote(Base):
    """A copy of a FACT or a FAIL, under the same id, with its evidence. It outlives its board."""

    __tablename__ = "topic_notes"
    __table_args__ = (
        Index(
            "topic_notes_standing_idx", "tenant_id", "topic", "id", postgresql_where=text("ended_at IS NULL")
        ),
        Index("topic_notes_ended_idx", "ended_at", postgresql_where=text("ended_at IS NOT NULL")),
    )

    id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    tenant_id: Mapped[TenantId]
    topic: Mapped[str]
    board_id: Mapped[UUID]
    origin: Mapped[str]
    writer_id: Mapped[UUID]
    writer_label: Mapped[str]
    type: Mapped[str]
    content: Mapped[str]
    digest: Mapped[str] = mapped_column(index=True)
    ref: Mapped[Json | None]
    evidence: Mapped[str | None]
    corrects: Mapped[int | None]
    corrected_by: Mapped[int | None]
    older_than: Mapped[str | None]
    # For a lesson: its cause, and how many tasks have met that.
    cause: Mapped[str | None]
    cause_tasks: Mapped[int | None]
    created_at: Mapped[datetime] = mapped_column(index=True)
    # When it was corrected or retracted. The row stays a while, so that other boards' readers can be told.
    ended_at: Mapped[datetime | None]
