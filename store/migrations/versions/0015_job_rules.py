"""A job's rules move from each of its subtasks to its board, and its subtasks are marked as its own."""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    op.add_column("boards", sa.Column("rules", sa.JSON()))
    op.execute("""
        UPDATE boards SET rules = (
            SELECT json_build_object(
                'needs_check', needs_check, 'merge_into', merge_into, 'needs_remote', needs_remote,
                'protect', coalesce(protect, '{}')
            )
            FROM subtasks WHERE board_id = boards.id AND name IS NOT NULL ORDER BY position LIMIT 1
        )
        WHERE is_job
    """)
    op.add_column("subtasks", sa.Column("is_of_a_job", sa.Boolean(), server_default="false", nullable=False))
    op.execute("UPDATE subtasks SET is_of_a_job = true WHERE name IS NOT NULL")
    op.drop_column("subtasks", "needs_remote")
    op.drop_column("subtasks", "protect")
