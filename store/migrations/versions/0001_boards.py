"""Tenants, sessions, boards and spawned work."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "attempts",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("reply", sa.Text(), nullable=False),
        sa.Column("deadline", sa.DateTime(timezone=True), nullable=False),
        sa.Column(
            "closed_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_timestamp()"),
            nullable=False,
        ),
        sa.CheckConstraint("closed_at <= deadline", name=op.f("attempts_in_time")),
        sa.PrimaryKeyConstraint("id", name=op.f("attempts_pkey")),
    )
    op.create_index(op.f("attempts_deadline_idx"), "attempts", ["deadline"])
    op.create_table(
        "model_usage",
        sa.Column("tenant_id", sa.Uuid(), nullable=False),
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("board_id", sa.Uuid(), nullable=False),
        sa.Column("calls", sa.BigInteger(), nullable=False),
        sa.Column("prompt_tokens", sa.BigInteger(), nullable=False),
        sa.Column("completion_tokens", sa.BigInteger(), nullable=False),
        sa.Column("cost", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("tenant_id", "day", "board_id", name=op.f("model_usage_pkey")),
    )
    op.create_table(
        "requests",
        sa.Column("tenant_id", sa.Uuid(), nullable=False),
        sa.Column("request_id", sa.Text(), nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("result", sa.Text(), nullable=False),
        sa.Column("complete", sa.Boolean(), nullable=False),
        sa.Column("received_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("tenant_id", "request_id", "actor", name=op.f("requests_pkey")),
    )
    op.create_index(op.f("requests_received_at_idx"), "requests", ["received_at"])
    op.create_table(
        "tenants",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("summary_model", sa.Text(), nullable=True),
        sa.Column("summary_api_base", sa.Text(), nullable=True),
        sa.Column("summary_api_key", sa.Text(), nullable=True),
        sa.Column("daily_token_cap", sa.BigInteger(), nullable=True),
        sa.Column(
            "created_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_timestamp()"),
            nullable=False,
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("tenants_pkey")),
        sa.UniqueConstraint("name", name=op.f("tenants_name_key")),
    )
    op.create_table(
        "agents",
        sa.Column("tenant_id", sa.Uuid(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("description", sa.Text(), nullable=False),
        sa.Column("prompt", sa.Text(), nullable=False),
        sa.Column("tools", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("model", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(["tenant_id"], ["tenants.id"], name=op.f("agents_tenant_id_fkey")),
        sa.PrimaryKeyConstraint("tenant_id", "name", name=op.f("agents_pkey")),
    )
    op.create_table(
        "boards",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("tenant_id", sa.Uuid(), nullable=False),
        sa.Column("last_change", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("active_notes", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("spawned", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("labelled", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("leased", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("lease_limit", sa.BigInteger(), nullable=True),
        sa.Column("closed_at", sa.DateTime(timezone=True), nullable=True),
        sa.CheckConstraint("active_notes >= 0", name=op.f("boards_active_notes_counted")),
        sa.ForeignKeyConstraint(["tenant_id"], ["tenants.id"], name=op.f("boards_tenant_id_fkey")),
        sa.PrimaryKeyConstraint("id", name=op.f("boards_pkey")),
    )
    op.create_index(
        "boards_closed_idx", "boards", ["closed_at"], postgresql_where=sa.text("closed_at IS NOT NULL")
    )
    op.create_table(
        "missions",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("tenant_id", sa.Uuid(), nullable=False),
        sa.Column("board_id", sa.Uuid(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("goal", sa.Text(), nullable=False),
        sa.Column("rubric", sa.Text(), nullable=False),
        sa.Column("max_rounds", sa.BigInteger(), nullable=False),
        sa.Column("evaluate_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("ended_at", sa.DateTime(timezone=True), nullable=True),
        sa.CheckConstraint(
            "(status IN ('active', 'paused')) = (ended_at IS NULL)", name=op.f("missions_ended_once_over")
        ),
        sa.CheckConstraint("kind IN ('mission', 'research')", name=op.f("missions_known_kind")),
        sa.CheckConstraint(
            "status IN ('active', 'paused', 'satisfied', 'blocked', 'failed', 'cancelled', "
            "'max_iterations_reached')",
            name=op.f("missions_known_status"),
        ),
        sa.ForeignKeyConstraint(
            ["board_id"], ["boards.id"], name=op.f("missions_board_id_fkey"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("missions_pkey")),
    )
    op.create_index(op.f("missions_board_id_created_at_idx"), "missions", ["board_id", "created_at"])
    op.create_index(
        "missions_due_idx", "missions", ["evaluate_at"], postgresql_where=sa.text("evaluate_at IS NOT NULL")
    )
    op.create_index(
        "missions_one_open",
        "missions",
        ["board_id"],
        unique=True,
        postgresql_where=sa.text("ended_at IS NULL"),
    )
    op.create_table(
        "notes",
        sa.Column("id", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("board_id", sa.Uuid(), nullable=False),
        sa.Column("writer_id", sa.Uuid(), nullable=False),
        sa.Column("writer_label", sa.Text(), nullable=False),
        sa.Column("type", sa.Text(), nullable=False),
        sa.Column("content", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=True),
        sa.Column("ref", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("posted_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("ended_at", sa.DateTime(timezone=True), nullable=True),
        sa.CheckConstraint("(status = 'active') = (ended_at IS NULL)", name=op.f("notes_ended_once_over")),
        sa.CheckConstraint(
            "(type = 'CLAIM') = (expires_at IS NOT NULL)", name=op.f("notes_only_claims_expire")
        ),
        sa.CheckConstraint(
            "char_length(content) <= CASE type WHEN 'RESULT' THEN 400 ELSE 200 END", name=op.f("notes_size")
        ),
        sa.CheckConstraint(
            "status IN ('active', 'superseded', 'expired', 'retracted')", name=op.f("notes_known_status")
        ),
        sa.CheckConstraint("type IN ('FACT', 'FAIL', 'CLAIM', 'RESULT')", name=op.f("notes_known_type")),
        sa.ForeignKeyConstraint(
            ["board_id"], ["boards.id"], name=op.f("notes_board_id_fkey"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("notes_pkey")),
    )
    op.create_index(op.f("notes_board_id_id_idx"), "notes", ["board_id", "id"])
    op.create_index(
        "notes_claims_idx",
        "notes",
        ["board_id", "expires_at"],
        postgresql_where=sa.text("status = 'active' AND type = 'CLAIM'"),
    )
    op.create_index("notes_dead_idx", "notes", ["ended_at"], postgresql_where=sa.text("ended_at IS NOT NULL"))
    op.create_index(
        "notes_one_of_a_key",
        "notes",
        ["board_id", "key"],
        unique=True,
        postgresql_where=sa.text("status = 'active' AND key IS NOT NULL"),
    )
    op.create_index(
        "notes_one_of_a_text",
        "notes",
        ["board_id", "digest"],
        unique=True,
        postgresql_where=sa.text("status = 'active' AND true"),
    )
    op.create_index(
        "notes_one_result",
        "notes",
        ["writer_id"],
        unique=True,
        postgresql_where=sa.text("status = 'active' AND type = 'RESULT'"),
    )
    op.create_table(
        "rejections",
        sa.Column("board_id", sa.Uuid(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("count", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["board_id"], ["boards.id"], name=op.f("rejections_board_id_fkey"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("board_id", "reason", name=op.f("rejections_pkey")),
    )
    op.create_table(
        "sessions",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("tenant_id", sa.Uuid(), nullable=False),
        sa.Column("board_id", sa.Uuid(), nullable=False),
        sa.Column("parent_id", sa.Uuid(), nullable=True),
        sa.Column("subtask_id", sa.Uuid(), nullable=True),
        sa.Column("label", sa.Text(), nullable=True),
        sa.Column("title", sa.Text(), nullable=True),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("ref_provider", sa.Text(), nullable=False),
        sa.Column("ref_session_id", sa.Text(), nullable=False),
        sa.Column("depth", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("may_spawn", sa.Boolean(), server_default="false", nullable=False),
        sa.Column("coordinator", sa.Boolean(), server_default="false", nullable=False),
        sa.Column("playbook", sa.Text(), nullable=True),
        sa.Column("agent_type", sa.Text(), nullable=True),
        sa.Column("lease_expires_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("host_tools", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("outcome", sa.Text(), nullable=True),
        sa.Column("board_cursor", sa.BigInteger(), nullable=True),
        sa.Column("last_update_id", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("ended_at", sa.DateTime(timezone=True), nullable=True),
        sa.CheckConstraint("(status = 'active') = (ended_at IS NULL)", name=op.f("sessions_ended_once_over")),
        sa.CheckConstraint(
            "status = 'active' OR lease_expires_at IS NULL", name=op.f("sessions_no_lease_once_over")
        ),
        sa.CheckConstraint(
            "status IN ('active', 'completed', 'failed', 'cancelled')", name=op.f("sessions_known_status")
        ),
        sa.ForeignKeyConstraint(
            ["board_id"], ["boards.id"], name=op.f("sessions_board_id_fkey"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(["tenant_id"], ["tenants.id"], name=op.f("sessions_tenant_id_fkey")),
        sa.PrimaryKeyConstraint("id", name=op.f("sessions_pkey")),
        sa.UniqueConstraint("board_id", "label", name=op.f("sessions_board_id_label_key")),
    )
    op.create_index(
        "sessions_leases_idx",
        "sessions",
        ["lease_expires_at"],
        postgresql_where=sa.text("lease_expires_at IS NOT NULL"),
    )
    op.create_index(
        "sessions_one_attempt",
        "sessions",
        ["subtask_id"],
        unique=True,
        postgresql_where=sa.text("status = 'active'"),
    )
    op.create_index("sessions_ref_idx", "sessions", ["ref_session_id"], postgresql_using="hash")
    op.create_index(
        "sessions_fanouts_idx",
        "sessions",
        ["tenant_id", "ended_at", "created_at"],
        postgresql_where=sa.text("id = board_id AND coordinator"),
    )
    op.create_index(op.f("sessions_subtask_id_idx"), "sessions", ["subtask_id"])
    op.create_table(
        "subtasks",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("position", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("tenant_id", sa.Uuid(), nullable=False),
        sa.Column("board_id", sa.Uuid(), nullable=False),
        sa.Column("spawner_id", sa.Uuid(), nullable=False),
        sa.Column("mission_id", sa.Uuid(), nullable=True),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("goal", sa.Text(), nullable=False),
        sa.Column("context", sa.Text(), nullable=True),
        sa.Column("agent_type", sa.Text(), nullable=True),
        sa.Column("depth", sa.BigInteger(), nullable=False),
        sa.Column("may_spawn", sa.Boolean(), server_default="false", nullable=False),
        sa.Column("verifier", sa.Boolean(), server_default="false", nullable=False),
        sa.Column("parents", sa.ARRAY(sa.Uuid()), nullable=False),
        sa.Column("attempts", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("max_attempts", sa.BigInteger(), nullable=False),
        sa.Column("session_id", sa.Uuid(), nullable=True),
        sa.Column("result", sa.Text(), nullable=True),
        sa.Column("result_metadata", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("reason", sa.Text(), nullable=True),
        sa.Column("available_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("ended_at", sa.DateTime(timezone=True), nullable=True),
        sa.CheckConstraint("kind IN ('worker', 'delegate', 'task')", name=op.f("subtasks_known_kind")),
        sa.CheckConstraint(
            "status <> 'running' OR session_id IS NOT NULL", name=op.f("subtasks_run_by_a_session")
        ),
        sa.CheckConstraint(
            "status IN ('todo', 'ready', 'running', 'blocked', 'done', 'failed', 'cancelled')",
            name=op.f("subtasks_known_status"),
        ),
        sa.CheckConstraint("attempts BETWEEN 0 AND max_attempts", name=op.f("subtasks_attempts_allowed")),
        sa.ForeignKeyConstraint(
            ["board_id"], ["boards.id"], name=op.f("subtasks_board_id_fkey"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("subtasks_pkey")),
    )
    op.create_index(op.f("subtasks_board_id_position_idx"), "subtasks", ["board_id", "position"])
    op.create_index(
        "subtasks_ready_idx",
        "subtasks",
        ["tenant_id", sa.literal_column("depth DESC"), "position"],
        postgresql_where=sa.text("status = 'ready'"),
    )
    op.create_index(op.f("subtasks_spawner_id_idx"), "subtasks", ["spawner_id"])
    op.create_index(
        "subtasks_waiting_idx", "subtasks", ["board_id"], postgresql_where=sa.text("status = 'todo'")
    )
    op.create_table(
        "changes",
        sa.Column("board_id", sa.Uuid(), nullable=False),
        sa.Column("number", sa.BigInteger(), nullable=False),
        sa.Column("note_id", sa.BigInteger(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("caused_by", sa.Uuid(), nullable=True),
        sa.CheckConstraint(
            "kind IN ('added', 'renewed', 'superseded', 'expired', 'retracted')",
            name=op.f("changes_known_kind"),
        ),
        sa.ForeignKeyConstraint(
            ["note_id"], ["notes.id"], name=op.f("changes_note_id_fkey"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("board_id", "number", name=op.f("changes_pkey")),
    )
    op.create_index(op.f("changes_note_id_idx"), "changes", ["note_id"])
    op.create_table(
        "credentials",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("tenant_id", sa.Uuid(), nullable=False),
        sa.Column("digest", sa.LargeBinary(), nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("session_id", sa.Uuid(), nullable=True),
        sa.Column(
            "created_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_timestamp()"),
            nullable=False,
        ),
        sa.Column("revoked_at", sa.DateTime(timezone=True), nullable=True),
        sa.ForeignKeyConstraint(
            ["session_id"], ["sessions.id"], name=op.f("credentials_session_id_fkey"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(["tenant_id"], ["tenants.id"], name=op.f("credentials_tenant_id_fkey")),
        sa.PrimaryKeyConstraint("id", name=op.f("credentials_pkey")),
        sa.UniqueConstraint("digest", name=op.f("credentials_digest_key")),
    )
    op.create_index(op.f("credentials_session_id_idx"), "credentials", ["session_id"])
    op.create_table(
        "events",
        sa.Column("id", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("session_id", sa.Uuid(), nullable=False),
        sa.Column("type", sa.Text(), nullable=False),
        sa.Column("data", sa.JSON(none_as_null=True), nullable=False),
        sa.Column(
            "created_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("clock_timestamp()"),
            nullable=False,
        ),
        sa.ForeignKeyConstraint(
            ["session_id"], ["sessions.id"], name=op.f("events_session_id_fkey"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("events_pkey")),
    )
    op.create_index(op.f("events_session_id_id_idx"), "events", ["session_id", "id"])
    op.create_table(
        "rounds",
        sa.Column("mission_id", sa.Uuid(), nullable=False),
        sa.Column("number", sa.BigInteger(), nullable=False),
        sa.Column("task_id", sa.Uuid(), nullable=False),
        sa.Column("verdict", sa.Text(), nullable=False),
        sa.Column("feedback", sa.Text(), nullable=False),
        sa.Column("judged_at", sa.DateTime(timezone=True), nullable=False),
        sa.CheckConstraint(
            "verdict IN ('satisfied', 'needs_revision', 'blocked', 'failed')",
            name=op.f("rounds_known_verdict"),
        ),
        sa.ForeignKeyConstraint(
            ["mission_id"], ["missions.id"], name=op.f("rounds_mission_id_fkey"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("mission_id", "number", name=op.f("rounds_pkey")),
        sa.UniqueConstraint("task_id", name=op.f("rounds_task_id_key")),
    )
