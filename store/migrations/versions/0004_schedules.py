"""Schedules, and a mission's check. It only adds, so processes of the release before go on working."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("missions", sa.Column("needs_check", sa.Boolean(), server_default="false", nullable=False))
    op.add_column("missions", sa.Column("checked_task_id", sa.Uuid()))
    op.add_column("missions", sa.Column("check_run", sa.JSON()))
    op.create_check_constraint(
        op.f("missions_satisfied_means_checked"),
        "missions",
        "status <> 'satisfied' OR NOT needs_check OR (check_run ->> 'exit_status' = '0') IS TRUE",
    )
    op.add_column("rounds", sa.Column("check_run", sa.JSON()))

    op.create_table(
        "schedules",
        sa.Column("tenant_id", sa.Uuid(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("cron", sa.Text(), nullable=False),
        sa.Column("zone", sa.Text(), nullable=False),
        sa.Column("job", sa.JSON(), nullable=False),
        sa.Column("tasks", sa.BigInteger(), nullable=False),
        sa.Column("needs_check", sa.Boolean(), nullable=False),
        sa.Column("merge_into", sa.Text()),
        sa.Column("next_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("error", sa.Text()),
        sa.Column("failed_at", sa.DateTime(timezone=True)),
        sa.Column("last_group_id", sa.Uuid()),
        sa.Column("last_started_at", sa.DateTime(timezone=True)),
        sa.ForeignKeyConstraint(["tenant_id"], ["tenants.id"], name=op.f("schedules_tenant_id_fkey")),
        sa.PrimaryKeyConstraint("tenant_id", "name", name=op.f("schedules_pkey")),
    )
    op.create_index(op.f("schedules_next_at_idx"), "schedules", ["next_at"])
