"""A job's rules move from each of its subtasks to its board."""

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
    op.drop_column("subtasks", "needs_remote")
    op.drop_column("subtasks", "protect")
