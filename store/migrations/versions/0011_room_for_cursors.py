"""Room in each new page of `sessions` for a second version of its rows.

A note moves the cursor of every reader of its board at once. With room beside it, a row is rewritten in its
page, touches no index, and the table does not grow.
"""

from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.execute("ALTER TABLE sessions SET (fillfactor = 45)")
