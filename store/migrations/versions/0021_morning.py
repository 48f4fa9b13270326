"""Counts of tasks and their causes, a job's working time and schedule, a mission's pause, and dismissals."""

import sqlalchemy as sa
from alembic import op

from fanboard_domain.work.causes import cause_of

revision = "0021"
down_revision = "0020"

# Each attempt adds the part of its time that no attempt which began earlier had covered.
_WORKED = """
    UPDATE boards SET worked = total.worked, worked_since = CASE WHEN leased > 0 THEN now() END
    FROM (
        SELECT board_id, sum(greatest(until - greatest(created_at, covered), interval '0')) AS worked
        FROM (
            SELECT board_id, created_at, coalesce(ended_at, now()) AS until,
                   max(coalesce(ended_at, now())) OVER earlier AS covered
            FROM sessions WHERE subtask_id IS NOT NULL
            WINDOW earlier AS (
                PARTITION BY board_id ORDER BY created_at ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
            )
        ) AS attempts GROUP BY board_id
    ) AS total
    WHERE boards.id = total.board_id AND boards.is_job
"""
_LAST_RUNS = """
    UPDATE boards SET schedule = name, scheduled_at = last_started_at
    FROM schedules WHERE boards.id = last_group_id
"""

_CHANGES = "SELECT board_id, status, checked, proven, doubts IS NOT NULL AS doubted, {} AS more FROM {}"
_ADD_TO_COUNTS = """
    INSERT INTO subtask_counts
    SELECT board_id, status, checked, proven, doubted, sum(more) FROM ({}) AS changes
    GROUP BY 1, 2, 3, 4, 5 HAVING sum(more) <> 0
    ON CONFLICT ON CONSTRAINT subtask_counts_pkey DO UPDATE SET tasks = subtask_counts.tasks + excluded.tasks
"""
_CAME, _WENT = _CHANGES.format(1, "came"), _CHANGES.format(-1, "went")
# Each runs once for a statement. One for each row would rewrite a count 20,000 times to cancel a job.
_TRIGGERS = {
    "insert": ("NEW TABLE AS came", _CAME),
    "update": ("NEW TABLE AS came OLD TABLE AS went", f"{_CAME} UNION ALL {_WENT}"),
    # The counts of a board that is being deleted go with it.
    "delete": ("OLD TABLE AS went", f"{_WENT} WHERE EXISTS (SELECT FROM boards WHERE boards.id = board_id)"),
}


def upgrade() -> None:
    op.add_column("missions", sa.Column("paused_because", sa.Text()))
    op.add_column("boards", sa.Column("worked", sa.Interval(), server_default="00:00:00", nullable=False))
    op.add_column("boards", sa.Column("schedule", sa.Text()))
    for name in "worked_since", "scheduled_at", "dismissed_at":
        op.add_column("boards", sa.Column(name, sa.DateTime(timezone=True)))
    op.execute(_WORKED)
    op.execute(_LAST_RUNS)
    op.create_index(
        "boards_runs_idx",
        "boards",
        ["tenant_id", "schedule", "scheduled_at"],
        postgresql_where="schedule IS NOT NULL",
    )
    op.add_column("subtasks", sa.Column("cause", sa.Text()))
    op.create_index(
        "subtasks_lost_idx",
        "subtasks",
        ["board_id", "position"],
        postgresql_where="status IN ('failed', 'cancelled')",
    )
    op.create_index(
        "subtasks_delayed_idx",
        "subtasks",
        ["board_id", "available_at"],
        postgresql_where="status = 'ready' AND available_at > created_at",
    )
    _name_causes(op.get_bind())
    _count_subtasks()


def _count_subtasks() -> None:
    op.create_table(
        "subtask_counts",
        sa.Column("board_id", sa.Uuid(), sa.ForeignKey("boards.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("status", sa.Text(), primary_key=True),
        *(sa.Column(name, sa.Boolean(), primary_key=True) for name in ("checked", "proven", "doubted")),
        sa.Column("tasks", sa.BigInteger(), nullable=False),
    )
    op.execute(_ADD_TO_COUNTS.format(_CHANGES.format(1, "subtasks")))
    for event, (tables, changes) in _TRIGGERS.items():
        op.execute(
            f"CREATE FUNCTION count_subtasks_on_{event}() RETURNS trigger LANGUAGE plpgsql AS "
            f"$$BEGIN {_ADD_TO_COUNTS.format(changes)}; RETURN NULL; END$$"
        )
        op.execute(
            f"CREATE TRIGGER subtasks_counted_on_{event} AFTER {event} ON subtasks REFERENCING {tables} "
            f"FOR EACH STATEMENT EXECUTE FUNCTION count_subtasks_on_{event}()"
        )


def _name_causes(connection: sa.Connection) -> None:
    stopped = sa.text("SELECT id, name, reason FROM subtasks WHERE status IN ('failed', 'blocked')")
    with connection.execute(stopped.execution_options(yield_per=500)) as found:
        for rows in found.partitions():
            causes = [
                {"id": row.id, "cause": cause_of(row.reason or "", [row.name or ""]).id} for row in rows
            ]
            connection.execute(sa.text("UPDATE subtasks SET cause = :cause WHERE id = :id"), causes)
