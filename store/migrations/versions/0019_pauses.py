"""A job's pause, pilot, spending and streak of failures, and the size of a task's change."""

import sqlalchemy as sa
from alembic import op

revision = "0019"
down_revision = "0018"


def upgrade() -> None:
    op.add_column("boards", sa.Column("paused_because", sa.Text()))
    op.add_column("boards", sa.Column("streak_cause", sa.Text()))
    for name in "streak", "spent_tokens":
        op.add_column("boards", sa.Column(name, sa.BigInteger(), server_default="0", nullable=False))
    op.add_column("boards", sa.Column("spent_dollars", sa.Double(), server_default="0", nullable=False))
    for name in "lines_added", "lines_removed":
        op.add_column("subtasks", sa.Column(name, sa.BigInteger()))
    op.add_column("subtasks", sa.Column("in_pilot", sa.Boolean(), server_default="false", nullable=False))
    op.execute(
        """
        UPDATE boards SET spent_tokens = least(spent.tokens, 2 ^ 62), spent_dollars = spent.dollars
        FROM (
            SELECT board_id, coalesce(sum(tokens), 0) AS tokens, coalesce(sum(cost), 0) AS dollars
            FROM runner_attempts JOIN sessions ON sessions.id = session_id GROUP BY board_id
        ) AS spent
        WHERE boards.id = spent.board_id AND boards.is_job
        """
    )
