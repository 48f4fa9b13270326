"""Proof, doubts, a task's own paths, audits, and a mission's own judge. It only adds."""

import sqlalchemy as sa
from alembic import op

revision = "0017"
down_revision = "0016"


def upgrade() -> None:
    flags = {"subtasks": "proven", "boards": "awaits_audit", "missions": "has_own_judge"}
    for table, name in flags.items():
        op.add_column(table, sa.Column(name, sa.Boolean(), server_default="false", nullable=False))
    op.add_column("subtasks", sa.Column("paths", sa.ARRAY(sa.Text())))
    op.add_column("subtasks", sa.Column("doubts", sa.JSON()))
    op.add_column("subtasks", sa.Column("accepted_session_id", sa.Uuid()))
    op.add_column("subtasks", sa.Column("undone_because", sa.Text()))
    op.add_column("boards", sa.Column("audited_commit", sa.Text()))
    op.add_column("boards", sa.Column("audit_holder", sa.Uuid()))
    op.add_column("boards", sa.Column("audit_until", sa.DateTime(timezone=True)))
    op.create_index("boards_audit_idx", "boards", ["tenant_id"], postgresql_where="awaits_audit")
    known = op.f("runner_attempts_known_ending")
    op.drop_constraint(known, "runner_attempts")
    op.create_check_constraint(
        known, "runner_attempts", "ending IN ('done', 'failed', 'doubted', 'conflict', 'postponed')"
    )
