"""The tables of spawned work: subtasks, missions and sub-agent definitions."""

from datetime import datetime
from uuid import UUID

from sqlalchemy import ARRAY, CheckConstraint, ForeignKey, Identity, Index, Text, Uuid, text
from sqlalchemy.orm import Mapped, mapped_column

from fanboard_domain.missions.missions import MissionKind, MissionStatus, RoundVerdict
from fanboard_domain.work.attempts import Ending
from fanboard_domain.work.subtasks import SubtaskKind, SubtaskStatus
from store.db.tables import Base, BoardId, Counter, Flag, Json, Key, Serial, TenantId, one_of


class Subtask(Base):
    """A worker's or a delegate's id is that of its first session."""

    __tablename__ = "subtasks"
    __table_args__ = (
        one_of("kind", SubtaskKind),
        one_of("status", SubtaskStatus),
        CheckConstraint("attempts BETWEEN 0 AND max_attempts", name="attempts_allowed"),
        CheckConstraint("status <> 'running' OR session_id IS NOT NULL", name="run_by_a_session"),
        CheckConstraint("status <> 'done' OR checked OR NOT needs_check", name="done_means_checked"),
        Index(None, "board_id", "position"),
        Index(
            "subtasks_one_of_a_name",
            "name",
            "board_id",
            unique=True,
            postgresql_where=text("name IS NOT NULL"),
        ),
        Index("subtasks_running_idx", "board_id", postgresql_where=text("status = 'running'")),
        Index(
            "subtasks_ready_idx",
            "tenant_id",
            text("depth DESC"),
            text("priority DESC"),
            "position",
            postgresql_where=text("status = 'ready'"),
        ),
        Index(
            "subtasks_delayed_idx",
            "board_id",
            "available_at",
            postgresql_where=text("status = 'ready' AND available_at > created_at"),
        ),
        Index("subtasks_waiting_idx", "board_id", postgresql_where=text("status = 'todo'")),
        Index("subtasks_blocked_idx", "board_id", postgresql_where=text("status = 'blocked'")),
        Index(
            "subtasks_lost_idx",
            "board_id",
            "position",
            postgresql_where=text("status IN ('failed', 'cancelled')"),
        ),
        Index(
            "subtasks_landed_idx", "board_id", "position", postgresql_where=text("landed_commit IS NOT NULL")
        ),
        Index("subtasks_over_idx", "tenant_id", "status", postgresql_where=text("ended_at IS NOT NULL")),
    )

    id: Mapped[Key]
    position: Mapped[int] = mapped_column(Identity())
    tenant_id: Mapped[UUID]
    board_id: Mapped[BoardId]
    spawner_id: Mapped[UUID] = mapped_column(index=True)
    mission_id: Mapped[UUID | None]
    kind: Mapped[str]
    status: Mapped[str]
    goal: Mapped[str]
    context: Mapped[str | None]
    agent_type: Mapped[str | None]
    depth: Mapped[int]
    may_spawn: Mapped[Flag]
    verifier: Mapped[Flag]
    parents: Mapped[list[UUID]] = mapped_column(ARRAY(Uuid))
    # Attempts started, less those that blocked, conflicted, were postponed or were handed back.
    attempts: Mapped[Counter]
    max_attempts: Mapped[int]
    session_id: Mapped[UUID | None]
    result: Mapped[str | None]
    result_metadata: Mapped[Json | None]
    reason: Mapped[str | None]
    # The id of that reason's `Cause`. It holds only while the subtask is failed or blocked.
    cause: Mapped[str | None]
    available_at: Mapped[datetime]
    created_at: Mapped[datetime]
    ended_at: Mapped[datetime | None]
    # When it last became blocked.
    blocked_at: Mapped[datetime | None]
    # Its latest change, numbered from the sequence of `position`, and the latest that its spawner knows of.
    changed: Mapped[int | None] = mapped_column(onupdate=text("nextval('subtasks_position_seq')"))
    told: Mapped[int | None]
    # What a job gives.
    is_of_a_job: Mapped[Flag]
    in_pilot: Mapped[Flag]
    name: Mapped[str | None]
    priority: Mapped[Counter]
    timeout_seconds: Mapped[float | None]
    vars: Mapped[Json | None]
    paths: Mapped[list[str] | None] = mapped_column(ARRAY(Text))
    # A copy of its job's rule, for the constraint `done_means_checked`.
    needs_check: Mapped[Flag]
    # Its job's branch, or else the one that an attempt began to land on.
    merge_into: Mapped[str | None]
    # What its attempts came to.
    checked: Mapped[Flag]
    proven: Mapped[Flag]
    # Those on its last attempt. They stay if a person accepts that attempt's change.
    doubts: Mapped[Json | None]
    accepted_session_id: Mapped[UUID | None]
    # The causes of its failed checks since it was last done.
    causes: Mapped[list[str] | None] = mapped_column(ARRAY(Text))
    # It was done, until an audit found this.
    undone_because: Mapped[str | None]
    landed_commit: Mapped[str | None]
    lines_added: Mapped[int | None]
    lines_removed: Mapped[int | None]
    reserved_paths: Mapped[list[str] | None] = mapped_column(ARRAY(Text))
    conflicts: Mapped[Counter]
    postponements: Mapped[Counter]
    postponed_since: Mapped[datetime | None]
    # The attempt that was given leave to land, until a runner has said whether it did.
    landing_session_id: Mapped[UUID | None]


class SubtaskCount(Base):
    """How many subtasks of a kind a board has. Triggers on `subtasks` keep it."""

    __tablename__ = "subtask_counts"

    board_id: Mapped[BoardId] = mapped_column(primary_key=True)
    status: Mapped[str] = mapped_column(primary_key=True)
    checked: Mapped[bool] = mapped_column(primary_key=True)
    proven: Mapped[bool] = mapped_column(primary_key=True)
    doubted: Mapped[bool] = mapped_column(primary_key=True)
    tasks: Mapped[int]


class Attempt(Base):
    """What a runner knows of a leased session. A runner that states no abilities has no such row."""

    __tablename__ = "runner_attempts"
    __table_args__ = (
        one_of("ending", Ending),
        Index("runner_attempts_queued_idx", "queue", postgresql_where=text("queue IS NOT NULL")),
    )

    session_id: Mapped[UUID] = mapped_column(ForeignKey("sessions.id", ondelete="CASCADE"), primary_key=True)
    has_check: Mapped[bool]
    merge_into: Mapped[str | None]
    # The agent's word, which becomes the subtask's result if the runner finds it done.
    summary: Mapped[str | None]
    summary_metadata: Mapped[Json | None]
    # Its program has exited well, and its runner has gone on to the check or the landing.
    check_is_next: Mapped[Flag]
    check_run: Mapped[Json | None]
    # What it joined the queue with, its place among its fan-out's there, and what the lander found.
    queue: Mapped[str | None]
    terms: Mapped[str | None]
    queued_at: Mapped[datetime | None]
    verdict: Mapped[Json | None]
    place: Mapped[int | None]
    paths: Mapped[list[str] | None] = mapped_column(ARRAY(Text))
    candidate: Mapped[str | None]
    landing_commit: Mapped[str | None]
    changed_nothing: Mapped[Flag]
    ending: Mapped[str | None]
    diff: Mapped[str | None]
    tokens: Mapped[int | None]
    cost: Mapped[float | None]


class Lesson(Base):
    """One cause of failed checks in a fan-out. A note may be a topic's, so its id is no foreign key."""

    __tablename__ = "lessons"
    __table_args__ = (
        Index("lessons_awaited_idx", "awaited_until", postgresql_where=text("awaited_id IS NOT NULL")),
    )

    board_id: Mapped[BoardId] = mapped_column(primary_key=True)
    cause: Mapped[str] = mapped_column(primary_key=True)
    met_at: Mapped[datetime]
    # How many tasks have met it: here, in the topic's earlier jobs, and here and are done.
    tasks: Mapped[Counter]
    earlier_tasks: Mapped[Counter]
    mended: Mapped[Counter]
    # As in `GivenLesson`.
    given: Mapped[Counter]
    done: Mapped[Counter]
    met_again: Mapped[Counter]
    fail_note_id: Mapped[int | None]
    fix_note_id: Mapped[int | None]
    # The attempts that were last told to write those notes.
    fail_writer_id: Mapped[UUID | None]
    fix_writer_id: Mapped[UUID | None]
    # The task whose next attempt may bring the fix. Tasks that have not started wait for that.
    awaited_id: Mapped[UUID | None]
    awaited_until: Mapped[datetime | None]


class LandingQueue(Base):
    """Its entries are the attempts that name it."""

    __tablename__ = "landing_queues"

    tenant_id: Mapped[TenantId] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    holder: Mapped[UUID]
    held_until: Mapped[datetime]
    # Its lander's `Memory`, and when that last changed.
    memory: Mapped[Json]
    since: Mapped[datetime]


class OperatorMessage(Base):
    __tablename__ = "operator_messages"
    __table_args__ = (
        Index(
            "operator_messages_pending_idx", "pending_for", postgresql_where=text("pending_for IS NOT NULL")
        ),
    )

    id: Mapped[Serial]
    subtask_id: Mapped[UUID] = mapped_column(ForeignKey("subtasks.id", ondelete="CASCADE"), index=True)
    text: Mapped[str]
    # The attempt that was active when it was sent, until an update has given it to that attempt.
    pending_for: Mapped[UUID | None]


class Unblocking(Base):
    """What a subtask asked or went on without, and what it was told. The text is in its context too."""

    __tablename__ = "unblockings"

    id: Mapped[Serial]
    subtask_id: Mapped[UUID] = mapped_column(ForeignKey("subtasks.id", ondelete="CASCADE"), index=True)
    question: Mapped[str | None]
    asker_id: Mapped[UUID | None]
    dropped_parents: Mapped[list[UUID]] = mapped_column(ARRAY(Uuid))
    text: Mapped[str | None]
    actor: Mapped[str]
    created_at: Mapped[datetime]


class Mission(Base):
    """Its coordinator is the root of its board."""

    __tablename__ = "missions"
    __table_args__ = (
        one_of("kind", MissionKind),
        one_of("status", MissionStatus),
        CheckConstraint("(status IN ('active', 'paused')) = (ended_at IS NULL)", name="ended_once_over"),
        CheckConstraint(
            "status <> 'satisfied' OR NOT needs_check OR (check_run ->> 'exit_status' = '0') IS TRUE",
            name="satisfied_means_checked",
        ),
        Index("missions_one_open", "board_id", unique=True, postgresql_where=text("ended_at IS NULL")),
        Index("missions_due_idx", "evaluate_at", postgresql_where=text("evaluate_at IS NOT NULL")),
        Index(None, "board_id", "created_at"),
    )

    id: Mapped[Key]
    tenant_id: Mapped[UUID]
    board_id: Mapped[BoardId]
    kind: Mapped[str]
    status: Mapped[str]
    goal: Mapped[str]
    rubric: Mapped[str]
    max_rounds: Mapped[int]
    paused_because: Mapped[str | None]
    # Set while a verifier's evidence awaits its verdict: when the evaluator should next be tried.
    evaluate_at: Mapped[datetime | None]
    created_at: Mapped[datetime]
    ended_at: Mapped[datetime | None]
    needs_check: Mapped[Flag]
    has_own_judge: Mapped[Flag]
    # The latest run of its check, and the verifier whose round that was for.
    checked_task_id: Mapped[UUID | None]
    check_run: Mapped[Json | None]


class Round(Base):
    __tablename__ = "rounds"
    __table_args__ = (one_of("verdict", RoundVerdict),)

    mission_id: Mapped[UUID] = mapped_column(ForeignKey("missions.id", ondelete="CASCADE"), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    task_id: Mapped[UUID] = mapped_column(unique=True)
    verdict: Mapped[str]
    feedback: Mapped[str]
    judged_at: Mapped[datetime]
    check_run: Mapped[Json | None]


class Agent(Base):
    __tablename__ = "agents"

    tenant_id: Mapped[TenantId] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    description: Mapped[str]
    prompt: Mapped[str]
    tools: Mapped[Json | None]
    model: Mapped[str | None]
