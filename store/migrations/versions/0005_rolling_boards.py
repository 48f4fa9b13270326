"""Rolling boards, corrections and topics, and a cursor on subtasks. Every board so far is fixed."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("boards", sa.Column("mode", sa.Text(), server_default="fixed", nullable=False))
    op.add_column("boards", sa.Column("topic", sa.Text()))
    op.create_check_constraint(op.f("boards_known_mode"), "boards", "mode IN ('fixed', 'rolling')")
    op.add_column("notes", sa.Column("corrects", sa.BigInteger()))
    op.add_column("notes", sa.Column("corrected_by", sa.BigInteger()))
    op.add_column("notes", sa.Column("older_than", sa.Text()))
    op.create_index(
        "notes_coordinators_idx",
        "notes",
        ["board_id", "id"],
        postgresql_where="status = 'active' AND writer_label = 'coord'",
    )
    op.add_column("subtasks", sa.Column("changed", sa.BigInteger()))
    op.add_column("subtasks", sa.Column("told", sa.BigInteger()))

    op.create_table(
        "note_terms",
        sa.Column("scope", sa.Uuid(), nullable=False),
        sa.Column("term", sa.Text(), nullable=False),
        sa.Column("note_id", sa.BigInteger(), nullable=False),
        sa.Column("type", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("scope", "term", "note_id", "type", name=op.f("note_terms_pkey")),
    )
    op.create_index(op.f("note_terms_note_id_idx"), "note_terms", ["note_id"])

    op.create_table(
        "shown_notes",
        sa.Column("session_id", sa.Uuid(), nullable=False),
        sa.Column("note_id", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["session_id"], ["sessions.id"], name=op.f("shown_notes_session_id_fkey"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("session_id", "note_id", name=op.f("shown_notes_pkey")),
    )

    op.create_table(
        "topic_notes",
        sa.Column("id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("tenant_id", sa.Uuid(), nullable=False),
        sa.Column("topic", sa.Text(), nullable=False),
        sa.Column("board_id", sa.Uuid(), nullable=False),
        sa.Column("origin", sa.Text(), nullable=False),
        sa.Column("writer_id", sa.Uuid(), nullable=False),
        sa.Column("writer_label", sa.Text(), nullable=False),
        sa.Column("type", sa.Text(), nullable=False),
        sa.Column("content", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("ref", sa.JSON()),
        sa.Column("evidence", sa.Text()),
        sa.Column("corrects", sa.BigInteger()),
        sa.Column("corrected_by", sa.BigInteger()),
        sa.Column("older_than", sa.Text()),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("ended_at", sa.DateTime(timezone=True)),
        sa.ForeignKeyConstraint(["tenant_id"], ["tenants.id"], name=op.f("topic_notes_tenant_id_fkey")),
        sa.PrimaryKeyConstraint("id", name=op.f("topic_notes_pkey")),
    )
    op.create_index(op.f("topic_notes_digest_idx"), "topic_notes", ["digest"])
    op.create_index(op.f("topic_notes_created_at_idx"), "topic_notes", ["created_at"])
    op.create_index(
        "topic_notes_standing_idx",
        "topic_notes",
        ["tenant_id", "topic", "id"],
        postgresql_where="ended_at IS NULL",
    )
    op.create_index(
        "topic_notes_ended_idx", "topic_notes", ["ended_at"], postgresql_where="ended_at IS NOT NULL"
    )
