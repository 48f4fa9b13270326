"""The tables of tenants, sessions and boards. Constraints back the rules that are decided under a lock."""

from datetime import date, datetime, timedelta
from enum import StrEnum
from typing import Annotated, Any, ClassVar
from uuid import UUID

from sqlalchemy import (
    JSON,
    BigInteger,
    CheckConstraint,
    ColumnElement,
    DateTime,
    ForeignKey,
    Identity,
    Index,
    MetaData,
    Text,
    UniqueConstraint,
    func,
    literal_column,
    select,
    text,
)
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

from fanboard_domain.board.notes import ChangeKind, NoteStatus, NoteType
from fanboard_domain.board.policy import BoardMode
from fanboard_domain.credentials import Role
from fanboard_domain.sessions.sessions import SessionStatus


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "%(table_name)s_pkey",
            "fk": "%(table_name)s_%(column_0_N_name)s_fkey",
            "uq": "%(table_name)s_%(column_0_N_name)s_key",
            "ix": "%(table_name)s_%(column_0_N_name)s_idx",
            "ck": "%(table_name)s_%(constraint_name)s",
        }
    )
    type_annotation_map: ClassVar[dict[Any, Any]] = {
        str: Text,
        int: BigInteger,
        datetime: DateTime(timezone=True),
    }


Key = Annotated[UUID, mapped_column(primary_key=True)]
Serial = Annotated[int, mapped_column(Identity(), primary_key=True)]
Counter = Annotated[int, mapped_column(server_default="0")]
Flag = Annotated[bool, mapped_column(server_default="false")]
# False for a stored answer that quotes no session, and that deleting one therefore need not read.
HasText = Annotated[bool, mapped_column(server_default="true")]
Stamp = Annotated[datetime, mapped_column(server_default=func.clock_timestamp())]
Duration = Annotated[timedelta, mapped_column(server_default="00:00:00")]
TenantId = Annotated[UUID, mapped_column(ForeignKey("tenants.id"))]
BoardId = Annotated[UUID, mapped_column(ForeignKey("boards.id", ondelete="CASCADE"))]
# `json`, not `jsonb`, which would reorder keys and respell numbers.
Json = Annotated[Any, mapped_column(JSON(none_as_null=True))]


def one_of(column: str, values: type[StrEnum]) -> CheckConstraint:
    return CheckConstraint(f"{column} IN ({', '.join(repr(str(v)) for v in values)})", name=f"known_{column}")


def fixed(value: str) -> ColumnElement[str]:
    """A constant written into the SQL. A prepared statement can use a partial index only for those."""
    return literal_column(repr(str(value)))


class Tenant(Base):
    __tablename__ = "tenants"

    id: Mapped[Key]
    name: Mapped[str] = mapped_column(unique=True)
    summary_model: Mapped[str | None]
    summary_api_base: Mapped[str | None]
    # With an encryption key, each of these two holds a string made by `store.tenants.encryption`.
    summary_api_key: Mapped[str | None]
    summary_options: Mapped[Json | None]
    daily_token_cap: Mapped[int | None]
    # Null is for ever.
    retention: Mapped[timedelta | None]
    artifact_retention: Mapped[timedelta | None]
    retention_set_at: Mapped[datetime | None]
    created_at: Mapped[Stamp]


class Credential(Base):
    """An API key, or with `session_id` a session token. Only the secret's SHA-256 is kept."""

    __tablename__ = "credentials"
    __table_args__ = (one_of("role", Role),)

    id: Mapped[Key]
    tenant_id: Mapped[TenantId]
    digest: Mapped[bytes] = mapped_column(unique=True)
    actor: Mapped[str]
    session_id: Mapped[UUID | None] = mapped_column(ForeignKey("sessions.id", ondelete="CASCADE"), index=True)
    created_at: Mapped[Stamp]
    revoked_at: Mapped[datetime | None]
    role: Mapped[str] = mapped_column(server_default=Role.ADMIN.value)
    expires_at: Mapped[datetime | None]
    # The key that a token was given to. Null where a token is older than this column, and that is not known.
    key_id: Mapped[UUID | None]


class Board(Base):
    """One fan-out tree, under its root session's id. Every write to the tree holds this row's lock."""

    __tablename__ = "boards"
    __table_args__ = (
        one_of("mode", BoardMode),
        CheckConstraint("active_notes >= 0", name="active_notes_counted"),
        Index("boards_audit_idx", "tenant_id", postgresql_where=text("awaits_audit")),
        Index("boards_closed_idx", "closed_at", postgresql_where=text("closed_at IS NOT NULL")),
        Index(
            "boards_runs_idx",
            "tenant_id",
            "schedule",
            "scheduled_at",
            postgresql_where=text("schedule IS NOT NULL"),
        ),
        Index(None, "tenant_id"),
    )

    id: Mapped[Key]
    tenant_id: Mapped[TenantId]
    mode: Mapped[str] = mapped_column(server_default=BoardMode.FIXED.value)
    topic: Mapped[str | None]
    last_change: Mapped[Counter]
    active_notes: Mapped[Counter]
    # Subtasks spawned, and sessions labelled: a retry adds a session but no subtask.
    spawned: Mapped[Counter]
    labelled: Mapped[Counter]
    leased: Mapped[Counter]
    # Those of the leased attempts that only wait to land. No limit on leases counts them.
    queued: Mapped[Counter]
    # For how long some attempt was leased. While one is, the time since `worked_since` has yet to be added.
    worked: Mapped[Duration]
    worked_since: Mapped[datetime | None]
    # A mission's own limit on leases: 0 while it is paused.
    lease_limit: Mapped[int | None]
    # Its subtasks were loaded all at once, and the service ends its root.
    is_job: Mapped[Flag]
    # The schedule that started the job, and when.
    schedule: Mapped[str | None]
    scheduled_at: Mapped[datetime | None]
    # When a person last said that they had seen how it ended.
    dismissed_at: Mapped[datetime | None]
    # A job's `JobRules`.
    rules: Mapped[Json | None]
    # Work has landed since a runner last audited the job. Then: the tip that it saw, and who is at it now.
    awaits_audit: Mapped[Flag]
    audited_commit: Mapped[str | None]
    audit_holder: Mapped[UUID | None]
    audit_until: Mapped[datetime | None]
    flaky: Mapped[Json | None]
    # Why a job is paused, what its agents have spent, and how many tasks in a row have failed for one cause.
    paused_because: Mapped[str | None]
    spent_tokens: Mapped[Counter]
    spent_dollars: Mapped[float] = mapped_column(server_default="0")
    streak: Mapped[Counter]
    streak_cause: Mapped[str | None]
    # How much of the service's downtime its leases and claims have been extended by.
    downtime: Mapped[Duration]
    # The machine that runs its mission's coordinator, and until when, less the `downtime` so far.
    held_by: Mapped[UUID | None]
    held_until: Mapped[datetime | None]
    # When the root ended or was deleted. Cleared once the sweeper has nothing left to purge here.
    closed_at: Mapped[datetime | None]
    # When the sweeper last found nothing here that is past its tenant's retention.
    trimmed_at: Mapped[datetime | None]


class Session(Base):
    __tablename__ = "sessions"
    __table_args__ = (
        one_of("status", SessionStatus),
        CheckConstraint("(status = 'active') = (ended_at IS NULL)", name="ended_once_over"),
        UniqueConstraint("board_id", "label"),
        Index(
            "sessions_fanouts_idx",
            "tenant_id",
            "ended_at",
            "created_at",
            postgresql_where=text("id = board_id AND coordinator"),
        ),
        CheckConstraint("status = 'active' OR lease_expires_at IS NULL", name="no_lease_once_over"),
        Index(
            "sessions_leases_idx", "lease_expires_at", postgresql_where=text("lease_expires_at IS NOT NULL")
        ),
        Index("sessions_one_attempt", "subtask_id", unique=True, postgresql_where=text("status = 'active'")),
        Index("sessions_ref_idx", "ref_session_id", postgresql_using="hash"),
    )

    id: Mapped[Key]
    tenant_id: Mapped[TenantId]
    board_id: Mapped[BoardId]
    parent_id: Mapped[UUID | None]
    subtask_id: Mapped[UUID | None] = mapped_column(index=True)
    # Set for members of a group, and only for them.
    label: Mapped[str | None]
    title: Mapped[str | None]
    status: Mapped[str]
    ref_provider: Mapped[str]
    ref_session_id: Mapped[str]
    depth: Mapped[Counter]
    may_spawn: Mapped[Flag]
    coordinator: Mapped[Flag]
    # The skill preloaded into a strict coordinator.
    playbook: Mapped[str | None]
    agent_type: Mapped[str | None]
    lease_expires_at: Mapped[datetime | None]
    # Declared on the root, for the whole tree.
    host_tools: Mapped[Json | None]
    # How it ended: a summary, or the reason for failing.
    outcome: Mapped[str | None]
    # Its runner has finished it after it had ended in some other way, and may add nothing more.
    finished_late: Mapped[Flag]
    # The last change of the board that this reader was given; null before its snapshot.
    board_cursor: Mapped[int | None]
    last_update_id: Mapped[Counter]
    created_at: Mapped[datetime]
    ended_at: Mapped[datetime | None]


class Event(Base):
    """Appended under the board's lock, so a session's ids ascend in commit order."""

    __tablename__ = "events"
    __table_args__ = (Index(None, "session_id", "id"),)

    id: Mapped[Serial]
    session_id: Mapped[UUID] = mapped_column(ForeignKey("sessions.id", ondelete="CASCADE"))
    type: Mapped[str]
    data: Mapped[Json]
    created_at: Mapped[Stamp]


def _active(condition: str = "true") -> Any:
    return text(f"status = 'active' AND {condition}")


class Note(Base):
    __tablename__ = "notes"
    __table_args__ = (
        one_of("type", NoteType),
        one_of("status", NoteStatus),
        CheckConstraint("(type = 'CLAIM') = (expires_at IS NOT NULL)", name="only_claims_expire"),
        CheckConstraint("(status = 'active') = (ended_at IS NULL)", name="ended_once_over"),
        CheckConstraint("char_length(content) <= CASE type WHEN 'RESULT' THEN 400 ELSE 200 END", name="size"),
        Index("notes_one_of_a_text", "board_id", "digest", unique=True, postgresql_where=_active()),
        Index(
            "notes_one_of_a_key", "board_id", "key", unique=True, postgresql_where=_active("key IS NOT NULL")
        ),
        Index("notes_one_result", "writer_id", unique=True, postgresql_where=_active("type = 'RESULT'")),
        Index("notes_claims_idx", "board_id", "expires_at", postgresql_where=_active("type = 'CLAIM'")),
        Index("notes_coordinators_idx", "board_id", "id", postgresql_where=_active("writer_label = 'coord'")),
        Index("notes_dead_idx", "ended_at", postgresql_where=text("ended_at IS NOT NULL")),
        Index(None, "board_id", "id"),
    )

    id: Mapped[Serial]
    board_id: Mapped[BoardId]
    # No foreign key: a note outlives its writer.
    writer_id: Mapped[UUID]
    writer_label: Mapped[str]
    type: Mapped[str]
    content: Mapped[str]
    digest: Mapped[str]
    key: Mapped[str | None]
    ref: Mapped[Json | None]
    status: Mapped[str]
    created_at: Mapped[datetime]
    posted_at: Mapped[datetime]
    expires_at: Mapped[datetime | None]
    ended_at: Mapped[datetime | None]
    corrects: Mapped[int | None]
    corrected_by: Mapped[int | None]
    # The latest commit to land that changed a path which it names.
    older_than: Mapped[str | None]
    # The parts of a long source that the scans saw, and so all of it that may be shown.
    passages: Mapped[Json | None]


class Change(Base):
    """What happened on a board, numbered from its row in commit order. Cursors are these numbers."""

    __tablename__ = "changes"
    __table_args__ = (one_of("kind", ChangeKind),)

    board_id: Mapped[Key]
    number: Mapped[int] = mapped_column(primary_key=True)
    note_id: Mapped[int] = mapped_column(ForeignKey("notes.id", ondelete="CASCADE"), index=True)
    kind: Mapped[str]
    caused_by: Mapped[UUID | None]


class RequestRecord(Base):
    """The result of a mutation that came with a request id."""

    __tablename__ = "requests"
    __table_args__ = (
        Index("requests_with_text_idx", "tenant_id", "received_at", postgresql_where=text("has_text")),
    )

    tenant_id: Mapped[Key]
    request_id: Mapped[str] = mapped_column(primary_key=True)
    actor: Mapped[str] = mapped_column(primary_key=True)
    fingerprint: Mapped[str]
    result: Mapped[str]
    # False while some of its notes still await a verdict: a retry redoes those.
    complete: Mapped[bool]
    received_at: Mapped[datetime] = mapped_column(index=True)
    has_text: Mapped[HasText]


class StoredReply(Base):
    """The reply to one mutation. It is a transaction's last write, so its CHECK refuses a late commit."""

    __tablename__ = "mutation_replies"
    __table_args__ = (
        CheckConstraint("closed_at <= deadline", name="in_time"),
        Index("mutation_replies_with_text_idx", "deadline", postgresql_where=text("has_text")),
    )

    id: Mapped[Key]
    reply: Mapped[str]
    deadline: Mapped[datetime] = mapped_column(index=True)
    closed_at: Mapped[Stamp]
    tenant_id: Mapped[UUID]
    has_text: Mapped[HasText]


class Pulse(Base):
    """One row, from the first pulse on: the downtime in all before the latest, and how long that vouches."""

    __tablename__ = "pulse"
    __table_args__ = (CheckConstraint("id", name="one_row"),)

    id: Mapped[bool] = mapped_column(primary_key=True, server_default="true")
    good_until: Mapped[datetime]
    downtime: Mapped[Duration]


class Version(Base):
    """One row: the version of Fanboard that last ran `fanboard migrate`. No other may use the database."""

    __tablename__ = "fanboard_version"

    version: Mapped[str] = mapped_column(primary_key=True)


class WriterRejections(Base):
    """How many of a writer's notes were rejected for a reason. The label `unknown` is no session's."""

    __tablename__ = "writer_rejections"

    board_id: Mapped[BoardId] = mapped_column(primary_key=True)
    writer_label: Mapped[str] = mapped_column(primary_key=True)
    reason: Mapped[str] = mapped_column(primary_key=True)
    count: Mapped[int]
    last_at: Mapped[datetime]


class RejectionCount(Base):
    """A board's rejections for a reason, summed over its writers. It is a query, and has no table."""

    __table__ = (
        select(
            WriterRejections.board_id,
            WriterRejections.reason,
            func.sum(WriterRejections.count).cast(BigInteger).label("count"),
        )
        .group_by(WriterRejections.board_id, WriterRejections.reason)
        .subquery()
    )

    board_id: Mapped[UUID]
    reason: Mapped[str]
    count: Mapped[int]


class ModelUsage(Base):
    """A tenant's bill for a UTC day. It is kept per board so that boards never wait for each other's rows."""

    __tablename__ = "model_usage"

    tenant_id: Mapped[Key]
    day: Mapped[date] = mapped_column(primary_key=True)
    board_id: Mapped[Key]
    calls: Mapped[int]
    prompt_tokens: Mapped[int]
    completion_tokens: Mapped[int]
    cost: Mapped[float]
