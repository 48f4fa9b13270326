"""Webhooks, and what the gauges of subtasks read. It only adds, so the release before goes on working."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"

_NOW = sa.text("clock_timestamp()")
_TIME = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.add_column("subtasks", sa.Column("blocked_at", _TIME))
    op.execute("""
        UPDATE subtasks SET blocked_at = (
            SELECT max(created_at) FROM events
            WHERE session_id = subtasks.spawner_id
                AND CASE WHEN type = 'task.blocked' THEN strpos(data::text, subtasks.id::text) > 0 END
        ) WHERE status = 'blocked'
    """)
    blocked, over = sa.text("status = 'blocked'"), sa.text("ended_at IS NOT NULL")
    op.create_index("subtasks_blocked_idx", "subtasks", ["board_id"], postgresql_where=blocked)
    op.create_index("subtasks_over_idx", "subtasks", ["tenant_id", "status"], postgresql_where=over)

    op.create_table(
        "webhooks",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("tenant_id", sa.Uuid(), nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("secret", sa.Text(), nullable=False),
        sa.Column("events", sa.ARRAY(sa.Text()), nullable=False),
        sa.Column("disabled", sa.Boolean(), server_default="false", nullable=False),
        sa.Column("busy_until", _TIME, server_default=_NOW, nullable=False),
        sa.Column("given_up", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("delivered_at", _TIME),
        sa.Column("error", sa.Text()),
        sa.Column("created_at", _TIME, server_default=_NOW, nullable=False),
        sa.ForeignKeyConstraint(
            ["tenant_id"], ["tenants.id"], name=op.f("webhooks_tenant_id_fkey"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("webhooks_pkey")),
    )
    op.create_index(op.f("webhooks_tenant_id_idx"), "webhooks", ["tenant_id"])

    op.create_table(
        "webhook_messages",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("position", sa.BigInteger(), sa.Identity(), nullable=False),
        sa.Column("webhook_id", sa.Uuid(), nullable=False),
        sa.Column("type", sa.Text(), nullable=False),
        sa.Column("data", sa.JSON(), nullable=False),
        sa.Column("reason", sa.Text()),
        sa.Column("session_id", sa.Uuid()),
        sa.Column("tries", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("due_at", _TIME, nullable=False),
        sa.Column("created_at", _TIME, nullable=False),
        sa.ForeignKeyConstraint(
            ["webhook_id"], ["webhooks.id"], name=op.f("webhook_messages_webhook_id_fkey"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("webhook_messages_pkey")),
    )
    op.create_index(
        op.f("webhook_messages_webhook_id_due_at_position_idx"),
        "webhook_messages",
        ["webhook_id", "due_at", "position"],
    )
