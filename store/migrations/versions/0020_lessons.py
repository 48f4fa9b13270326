"""A fan-out's lessons, the causes that each task has met, and which of a topic's notes are lessons."""

import sqlalchemy as sa
from alembic import op

revision = "0020"
down_revision = "0019"


def upgrade() -> None:
    counters = "tasks", "earlier_tasks", "mended", "given", "done", "met_again"
    op.create_table(
        "lessons",
        sa.Column("board_id", sa.Uuid(), nullable=False),
        sa.Column("cause", sa.Text(), nullable=False),
        sa.Column("met_at", sa.DateTime(timezone=True), nullable=False),
        *(sa.Column(name, sa.BigInteger(), server_default="0", nullable=False) for name in counters),
        *(sa.Column(name, sa.BigInteger()) for name in ("fail_note_id", "fix_note_id")),
        *(sa.Column(name, sa.Uuid()) for name in ("fail_writer_id", "fix_writer_id", "awaited_id")),
        sa.Column("awaited_until", sa.DateTime(timezone=True)),
        sa.PrimaryKeyConstraint("board_id", "cause", name="lessons_pkey"),
        sa.ForeignKeyConstraint(
            ["board_id"], ["boards.id"], name="lessons_board_id_fkey", ondelete="CASCADE"
        ),
    )
    op.create_index(
        "lessons_awaited_idx",
        "lessons",
        ["awaited_until"],
        postgresql_where=sa.text("awaited_id IS NOT NULL"),
    )
    op.add_column("subtasks", sa.Column("causes", sa.ARRAY(sa.Text())))
    op.create_index(
        "subtasks_landed_idx",
        "subtasks",
        ["board_id", "position"],
        postgresql_where=sa.text("landed_commit IS NOT NULL"),
    )
    op.add_column("topic_notes", sa.Column("cause", sa.Text()))
    op.add_column("topic_notes", sa.Column("cause_tasks", sa.BigInteger()))
