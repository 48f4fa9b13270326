"""The ledger."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

# The updates that are refused: (table, trigger, which columns, when).
_FIXED = [
    ("ledger_sessions", "stay_in_their_unit", "OF unit_key", "OLD.unit_key IS NOT NULL"),
    ("ledger_units", "keep_their_contract", "OF id, title, objective, acceptance, scope", "true"),
    ("ledger_units", "advance_one_revision", "", "NEW.revision <> OLD.revision + 1"),
    ("ledger_observations", "never_change", "", "true"),
    ("ledger_events", "never_change", "", "true"),
    ("ledger_artifacts", "never_change", "", "true"),
    ("ledger_bookmarks", "never_change", "", "true"),
    ("ledger_requests", "never_change", "", "true"),
]


def upgrade() -> None:
    op.create_table(
        "ledger_requests",
        sa.Column("key", sa.Uuid(), nullable=False),
        sa.Column("tenant_id", sa.Uuid(), nullable=False),
        sa.Column("record", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["tenant_id"], ["tenants.id"], name=op.f("ledger_requests_tenant_id_fkey")),
        sa.PrimaryKeyConstraint("key", name=op.f("ledger_requests_pkey")),
    )
    op.create_table(
        "ledger_sessions",
        sa.Column("key", sa.Uuid(), nullable=False),
        sa.Column("tenant_id", sa.Uuid(), nullable=False),
        sa.Column("seq", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("provider_key", sa.Uuid(), nullable=False),
        sa.Column("unit_key", sa.Uuid(), nullable=True),
        sa.Column("ref", sa.Text(), nullable=False),
        sa.Column("url", sa.Text(), nullable=True),
        sa.Column("title", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(["tenant_id"], ["tenants.id"], name=op.f("ledger_sessions_tenant_id_fkey")),
        sa.PrimaryKeyConstraint("key", name=op.f("ledger_sessions_pkey")),
        sa.UniqueConstraint("unit_key", "key", name=op.f("ledger_sessions_unit_key_key_key")),
    )
    op.create_index(op.f("ledger_sessions_provider_key_seq_idx"), "ledger_sessions", ["provider_key", "seq"])
    op.create_index(op.f("ledger_sessions_tenant_id_seq_idx"), "ledger_sessions", ["tenant_id", "seq"])
    op.create_table(
        "ledger_artifacts",
        sa.Column("key", sa.Uuid(), nullable=False),
        sa.Column("session_key", sa.Uuid(), nullable=False),
        sa.Column("summary", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(
            ["session_key"], ["ledger_sessions.key"], name=op.f("ledger_artifacts_session_key_fkey")
        ),
        sa.PrimaryKeyConstraint("key", name=op.f("ledger_artifacts_pkey")),
    )
    op.create_table(
        "ledger_observations",
        sa.Column("seq", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("session_key", sa.Uuid(), nullable=False),
        sa.Column("observed_at", sa.Text(collation="C"), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("record", sa.Text(), nullable=False),
        sa.CheckConstraint(
            "state IN ('idle', 'working', 'awaiting-input', 'closed', 'unknown')",
            name=op.f("ledger_observations_known_state"),
        ),
        sa.ForeignKeyConstraint(
            ["session_key"], ["ledger_sessions.key"], name=op.f("ledger_observations_session_key_fkey")
        ),
        sa.PrimaryKeyConstraint("seq", name=op.f("ledger_observations_pkey")),
    )
    op.create_index(
        op.f("ledger_observations_session_key_observed_at_seq_idx"),
        "ledger_observations",
        ["session_key", "observed_at", "seq"],
    )
    op.create_table(
        "ledger_units",
        sa.Column("key", sa.Uuid(), nullable=False),
        sa.Column("tenant_id", sa.Uuid(), nullable=False),
        sa.Column("seq", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("lead_key", sa.Uuid(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("objective", sa.Text(), nullable=False),
        sa.Column("acceptance", sa.Text(), nullable=False),
        sa.Column("scope", sa.Text(), nullable=False),
        sa.CheckConstraint(
            "status IN ('planned', 'active', 'blocked', 'complete')", name=op.f("ledger_units_known_status")
        ),
        sa.CheckConstraint("revision >= 1", name=op.f("ledger_units_revised_from_one")),
        sa.ForeignKeyConstraint(
            ["key", "lead_key"],
            ["ledger_sessions.unit_key", "ledger_sessions.key"],
            name=op.f("ledger_units_key_lead_key_fkey"),
        ),
        sa.ForeignKeyConstraint(["tenant_id"], ["tenants.id"], name=op.f("ledger_units_tenant_id_fkey")),
        sa.PrimaryKeyConstraint("key", name=op.f("ledger_units_pkey")),
    )
    op.create_index(op.f("ledger_units_tenant_id_seq_idx"), "ledger_units", ["tenant_id", "seq"])
    op.create_table(
        "ledger_bookmarks",
        sa.Column("key", sa.Uuid(), nullable=False),
        sa.Column("seq", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("unit_key", sa.Uuid(), nullable=False),
        sa.Column("artifact_key", sa.Uuid(), nullable=True),
        sa.Column("legacy", sa.Boolean(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("record", sa.Text(), nullable=False),
        sa.CheckConstraint(
            "kind IN ('decision', 'verification', 'blocker', 'handoff')",
            name=op.f("ledger_bookmarks_known_kind"),
        ),
        sa.CheckConstraint("artifact_key IS NOT NULL OR legacy", name=op.f("ledger_bookmarks_pinned")),
        sa.ForeignKeyConstraint(
            ["artifact_key"], ["ledger_artifacts.key"], name=op.f("ledger_bookmarks_artifact_key_fkey")
        ),
        sa.ForeignKeyConstraint(
            ["unit_key"], ["ledger_units.key"], name=op.f("ledger_bookmarks_unit_key_fkey")
        ),
        sa.PrimaryKeyConstraint("key", name=op.f("ledger_bookmarks_pkey")),
    )
    op.create_index(op.f("ledger_bookmarks_unit_key_seq_idx"), "ledger_bookmarks", ["unit_key", "seq"])
    op.create_table(
        "ledger_events",
        sa.Column("key", sa.Uuid(), nullable=False),
        sa.Column("seq", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("unit_key", sa.Uuid(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=True),
        sa.Column("record", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["unit_key"], ["ledger_units.key"], name=op.f("ledger_events_unit_key_fkey")),
        sa.PrimaryKeyConstraint("key", name=op.f("ledger_events_pkey")),
        sa.UniqueConstraint("unit_key", "revision", name=op.f("ledger_events_unit_key_revision_key")),
    )
    op.create_table(
        "ledger_search",
        sa.Column("artifact_key", sa.Uuid(), nullable=False),
        sa.Column("tenant_id", sa.Uuid(), nullable=False),
        sa.Column("seq", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("session_key", sa.Uuid(), nullable=False),
        sa.Column("provider_key", sa.Uuid(), nullable=False),
        sa.Column("kind_key", sa.Uuid(), nullable=False),
        sa.Column("folded", sa.LargeBinary(), nullable=False),
        sa.Column("grams", sa.ARRAY(sa.Integer()), nullable=False),
        sa.ForeignKeyConstraint(
            ["artifact_key"], ["ledger_artifacts.key"], name=op.f("ledger_search_artifact_key_fkey")
        ),
        sa.PrimaryKeyConstraint("artifact_key", name=op.f("ledger_search_pkey")),
    )
    op.create_index(
        op.f("ledger_search_grams_idx"),
        "ledger_search",
        ["grams"],
        postgresql_using="gin",
        postgresql_with={"gin_pending_list_limit": 2048},
    )
    op.create_index(op.f("ledger_search_kind_key_seq_idx"), "ledger_search", ["kind_key", "seq"])
    op.create_index(op.f("ledger_search_provider_key_seq_idx"), "ledger_search", ["provider_key", "seq"])
    op.create_index(op.f("ledger_search_session_key_seq_idx"), "ledger_search", ["session_key", "seq"])
    op.create_index(op.f("ledger_search_tenant_id_seq_idx"), "ledger_search", ["tenant_id", "seq"])
    op.create_foreign_key(
        op.f("ledger_sessions_unit_key_fkey"),
        "ledger_sessions",
        "ledger_units",
        ["unit_key"],
        ["key"],
        deferrable=True,
        initially="DEFERRED",
    )
    op.execute("ALTER TABLE ledger_search ALTER grams SET STATISTICS 0, ALTER grams SET STORAGE EXTERNAL")
    op.execute(
        "CREATE FUNCTION ledger_refuse() RETURNS trigger LANGUAGE plpgsql AS "
        "$$BEGIN RAISE check_violation USING MESSAGE = TG_NAME; END$$"
    )
    for table, name, columns, condition in _FIXED:
        op.execute(
            f"CREATE TRIGGER {table}_{name} BEFORE UPDATE {columns} ON {table} "
            f"FOR EACH ROW WHEN ({condition}) EXECUTE FUNCTION ledger_refuse()"
        )
