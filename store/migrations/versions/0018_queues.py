"""One queue for each repository's branch, flaky suites, and a count of conflicts."""

import sqlalchemy as sa
from alembic import op

revision = "0018"
down_revision = "0017"


def upgrade() -> None:
    op.create_table(
        "landing_queues",
        sa.Column("tenant_id", sa.Uuid(), sa.ForeignKey("tenants.id"), primary_key=True),
        sa.Column("name", sa.Text(), primary_key=True),
        sa.Column("holder", sa.Uuid(), nullable=False),
        sa.Column("held_until", sa.DateTime(timezone=True), nullable=False),
        sa.Column("memory", sa.JSON(), nullable=False),
        sa.Column("since", sa.DateTime(timezone=True), nullable=False),
    )
    op.add_column("runner_attempts", sa.Column("queue", sa.Text()))
    op.add_column("runner_attempts", sa.Column("terms", sa.Text()))
    op.add_column("runner_attempts", sa.Column("queued_at", sa.DateTime(timezone=True)))
    op.add_column("runner_attempts", sa.Column("verdict", sa.JSON()))
    op.add_column(
        "runner_attempts", sa.Column("changed_nothing", sa.Boolean(), server_default="false", nullable=False)
    )
    op.execute("UPDATE runner_attempts SET changed_nothing = true WHERE paths = '{}'")
    op.create_index(
        "runner_attempts_queued_idx", "runner_attempts", ["queue"], postgresql_where="queue IS NOT NULL"
    )
    op.add_column("boards", sa.Column("queued", sa.BigInteger(), server_default="0", nullable=False))
    op.add_column("boards", sa.Column("flaky", sa.JSON()))
    op.add_column("subtasks", sa.Column("conflicts", sa.BigInteger(), server_default="0", nullable=False))
