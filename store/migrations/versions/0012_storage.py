"""Retention, quotas and erasure. No tenant has a retention after it, so nothing more is purged."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"

_TIME = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.add_column("tenants", sa.Column("retention", sa.Interval()))
    op.add_column("tenants", sa.Column("artifact_retention", sa.Interval()))
    op.add_column("tenants", sa.Column("retention_set_at", _TIME))
    op.add_column("boards", sa.Column("trimmed_at", _TIME))
    op.create_index(op.f("boards_tenant_id_idx"), "boards", ["tenant_id"])
    op.create_table(
        "quotas",
        sa.Column("tenant_id", sa.Uuid(), nullable=False),
        sa.Column("bytes", sa.BigInteger(), nullable=False),
        sa.Column("stored_bytes", sa.BigInteger(), nullable=False),
        sa.Column("measured_at", _TIME, nullable=False),
        sa.Column("measure_at", _TIME, nullable=False),
        sa.ForeignKeyConstraint(["tenant_id"], ["tenants.id"], name=op.f("quotas_tenant_id_fkey")),
        sa.PrimaryKeyConstraint("tenant_id", name=op.f("quotas_pkey")),
    )

    op.add_column("attempts", sa.Column("tenant_id", sa.Uuid()))
    for table, columns in {"requests": ["tenant_id", "received_at"], "attempts": ["deadline"]}.items():
        op.add_column(table, sa.Column("has_text", sa.Boolean(), server_default="true", nullable=False))
        op.create_index(f"{table}_with_text_idx", table, columns, postgresql_where=sa.text("has_text"))

    # With now(), unlike clock_timestamp(), no table is rewritten. Its rows count as made today.
    for table in ("ledger_sessions", "ledger_search", "ledger_requests"):
        op.add_column(table, sa.Column("created_at", _TIME, server_default=sa.func.now(), nullable=False))
    for table, columns in {
        "ledger_search": ["tenant_id", "created_at"],
        "ledger_requests": ["tenant_id", "created_at"],
        "ledger_artifacts": ["session_key"],
        "ledger_bookmarks": ["artifact_key"],
    }.items():
        op.create_index(op.f(f"{table}_{'_'.join(columns)}_idx"), table, columns)

    op.create_table(
        "erasures",
        sa.Column("id", sa.BigInteger(), sa.Identity(), nullable=False),
        sa.Column("tenant_id", sa.Uuid(), nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("rows", sa.JSON(), nullable=False),
        sa.Column("erased_at", _TIME, server_default=sa.func.clock_timestamp(), nullable=False),
        sa.ForeignKeyConstraint(["tenant_id"], ["tenants.id"], name=op.f("erasures_tenant_id_fkey")),
        sa.PrimaryKeyConstraint("id", name=op.f("erasures_pkey")),
    )
    op.execute(
        "CREATE OR REPLACE FUNCTION ledger_refuse() RETURNS trigger LANGUAGE plpgsql AS "
        "$$BEGIN IF current_setting('fanboard.erasing', true) = 'on' THEN RETURN NEW; END IF; "
        "RAISE check_violation USING MESSAGE = TG_NAME; END$$"
    )
