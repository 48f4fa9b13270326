"""The count of downtime, which uses up no lease or claim."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_table(
        "pulse",
        sa.Column("id", sa.Boolean(), server_default="true", nullable=False),
        sa.Column("good_until", sa.DateTime(timezone=True), nullable=False),
        sa.Column("downtime", sa.Interval(), server_default="00:00:00", nullable=False),
        sa.CheckConstraint("id", name=op.f("pulse_one_row")),
        sa.PrimaryKeyConstraint("id", name=op.f("pulse_pkey")),
    )
    op.add_column("boards", sa.Column("downtime", sa.Interval(), server_default="00:00:00", nullable=False))
