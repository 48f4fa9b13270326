"""Who holds what: a token's key, an attempt's late finish, and the machine that runs a mission."""

import sqlalchemy as sa
from alembic import op

revision = "0016"
down_revision = "0015"


def upgrade() -> None:
    op.add_column("credentials", sa.Column("key_id", sa.Uuid()))
    op.add_column(
        "sessions", sa.Column("finished_late", sa.Boolean(), nullable=False, server_default="false")
    )
    op.add_column("boards", sa.Column("held_by", sa.Uuid()))
    op.add_column("boards", sa.Column("held_until", sa.DateTime(timezone=True)))
    # A token's key is known only where no other key could have made it.
    op.execute("""
        WITH keys AS MATERIALIZED (SELECT * FROM credentials WHERE session_id IS NULL AND role <> 'read')
        UPDATE credentials SET key_id = sole.key_id
        FROM (
            SELECT token.id, (array_agg(keys.id))[1] AS key_id
            FROM credentials token JOIN keys USING (tenant_id)
            WHERE token.session_id IS NOT NULL AND token.created_at
                BETWEEN keys.created_at AND least(keys.revoked_at, keys.expires_at, 'infinity')
            GROUP BY token.id HAVING count(*) = 1
        ) AS sole
        WHERE credentials.id = sole.id
    """)
