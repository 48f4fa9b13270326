"""Jobs: named subtasks, and attempts that a runner checks and lands.

It only adds, with defaults that need no rewrite of a table, so processes of the release before go on working.
"""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("boards", sa.Column("is_job", sa.Boolean(), server_default="false", nullable=False))
    columns: list[sa.Column[Any]] = [
        sa.Column("name", sa.Text()),
        sa.Column("priority", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("timeout_seconds", sa.Double()),
        sa.Column("vars", sa.JSON()),
        sa.Column("needs_check", sa.Boolean(), server_default="false", nullable=False),
        sa.Column("merge_into", sa.Text()),
        sa.Column("needs_remote", sa.Boolean(), server_default="false", nullable=False),
        sa.Column("protect", sa.ARRAY(sa.Text())),
        sa.Column("checked", sa.Boolean(), server_default="false", nullable=False),
        sa.Column("landed_commit", sa.Text()),
        sa.Column("reserved_paths", sa.ARRAY(sa.Text())),
        sa.Column("postponements", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("postponed_since", sa.DateTime(timezone=True)),
        sa.Column("landing_session_id", sa.Uuid()),
    ]
    for column in columns:
        op.add_column("subtasks", column)
    op.create_check_constraint(
        op.f("subtasks_done_means_checked"), "subtasks", "status <> 'done' OR checked OR NOT needs_check"
    )
    op.create_index(
        "subtasks_one_of_a_name",
        "subtasks",
        ["name", "board_id"],
        unique=True,
        postgresql_where="name IS NOT NULL",
    )
    op.create_index("subtasks_running_idx", "subtasks", ["board_id"], postgresql_where="status = 'running'")
    op.drop_index("subtasks_ready_idx")
    op.create_index(
        "subtasks_ready_idx",
        "subtasks",
        ["tenant_id", sa.text("depth DESC"), sa.text("priority DESC"), "position"],
        postgresql_where="status = 'ready'",
    )

    op.create_table(
        "operator_messages",
        sa.Column("id", sa.BigInteger(), sa.Identity(), nullable=False),
        sa.Column("subtask_id", sa.Uuid(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("pending_for", sa.Uuid()),
        sa.ForeignKeyConstraint(
            ["subtask_id"],
            ["subtasks.id"],
            name=op.f("operator_messages_subtask_id_fkey"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("operator_messages_pkey")),
    )
    op.create_index(op.f("operator_messages_subtask_id_idx"), "operator_messages", ["subtask_id"])
    op.create_index(
        "operator_messages_pending_idx",
        "operator_messages",
        ["pending_for"],
        postgresql_where="pending_for IS NOT NULL",
    )

    op.create_table(
        "runner_attempts",
        sa.Column("session_id", sa.Uuid(), nullable=False),
        sa.Column("has_check", sa.Boolean(), nullable=False),
        sa.Column("merge_into", sa.Text()),
        sa.Column("summary", sa.Text()),
        sa.Column("summary_metadata", sa.JSON()),
        sa.Column("check_run", sa.JSON()),
        sa.Column("place", sa.BigInteger()),
        sa.Column("paths", sa.ARRAY(sa.Text())),
        sa.Column("candidate", sa.Text()),
        sa.Column("landing_commit", sa.Text()),
        sa.Column("ending", sa.Text()),
        sa.Column("diff", sa.Text()),
        sa.Column("tokens", sa.BigInteger()),
        sa.Column("cost", sa.Double()),
        sa.CheckConstraint(
            "ending IN ('done', 'failed', 'conflict', 'postponed')", name=op.f("runner_attempts_known_ending")
        ),
        sa.ForeignKeyConstraint(
            ["session_id"], ["sessions.id"], name=op.f("runner_attempts_session_id_fkey"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("session_id", name=op.f("runner_attempts_pkey")),
    )
