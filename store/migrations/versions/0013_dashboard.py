"""Rejections by writer, the answers that subtasks were given, and whether a check is next. It only adds."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.add_column(
        "runner_attempts", sa.Column("check_is_next", sa.Boolean(), server_default="false", nullable=False)
    )
    op.create_table(
        "writer_rejections",
        sa.Column("board_id", sa.Uuid(), nullable=False),
        sa.Column("writer_label", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("count", sa.BigInteger(), nullable=False),
        sa.Column("last_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["board_id"], ["boards.id"], name=op.f("writer_rejections_board_id_fkey"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("board_id", "writer_label", "reason", name=op.f("writer_rejections_pkey")),
    )
    op.create_table(
        "unblockings",
        sa.Column("id", sa.BigInteger(), sa.Identity(), nullable=False),
        sa.Column("subtask_id", sa.Uuid(), nullable=False),
        sa.Column("question", sa.Text()),
        sa.Column("asker_id", sa.Uuid()),
        sa.Column("dropped_parents", sa.ARRAY(sa.Uuid()), nullable=False),
        sa.Column("text", sa.Text()),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["subtask_id"], ["subtasks.id"], name=op.f("unblockings_subtask_id_fkey"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("unblockings_pkey")),
    )
    op.create_index(op.f("unblockings_subtask_id_idx"), "unblockings", ["subtask_id"])
