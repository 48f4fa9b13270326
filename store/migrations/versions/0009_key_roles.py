"""Roles and expiry for API keys. A key that exists, or that the first release makes, stays an admin's."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("credentials", sa.Column("role", sa.Text(), server_default="admin", nullable=False))
    op.add_column("credentials", sa.Column("expires_at", sa.DateTime(timezone=True)))
    op.create_check_constraint(
        op.f("credentials_known_role"), "credentials", "role IN ('read', 'runner', 'admin')"
    )
