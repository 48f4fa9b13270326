"""One version at a time: the database records it, and keeps each thing in one form."""

import posixpath
import re
import unicodedata

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"

_EVENT_DATA = (
    r'^(\{"id":\d+,"session_id":"[^"]+","type":"(?:[^"\\]|\\.)*","data":).*(,"created_at":"[^"]+"\})$'
)


def upgrade() -> None:
    op.create_table(
        "fanboard_version",
        sa.Column("version", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("version", name=op.f("fanboard_version_pkey")),
    )
    _rename_replies()
    _merge_rejections()
    _clean_claim_keys()
    # A digest has 32 bytes. That of a key with a lesser role or an expiry had `limited:` before them.
    op.execute("UPDATE credentials SET digest = substr(digest, 9) WHERE length(digest) = 40")
    op.execute("UPDATE subtasks SET blocked_at = created_at WHERE status = 'blocked' AND blocked_at IS NULL")
    # A repeat of `append_event` brings its own data, so the stored answer needs none.
    emptying = r"""
        UPDATE requests SET result = regexp_replace(result, :event, '\1{}\2'), has_text = false
        WHERE has_text AND result ~ :event"""
    op.execute(sa.text(emptying).bindparams(event=_EVENT_DATA))


def _rename_replies() -> None:
    """A reply answers only a copy of its own message, and workers drop the messages of another version."""
    op.execute("TRUNCATE attempts")
    op.rename_table("attempts", "mutation_replies")
    op.alter_column("mutation_replies", "tenant_id", nullable=False)
    # Looked up, since from PostgreSQL 18 each NOT NULL is a constraint too.
    constraints = "SELECT conname FROM pg_constraint WHERE conrelid = 'mutation_replies'::regclass"
    for name in op.get_bind().scalars(sa.text(f"{constraints} AND conname ~ '^attempts_'")).all():
        renamed = name.replace("attempts", "mutation_replies", 1)
        op.execute(f"ALTER TABLE mutation_replies RENAME CONSTRAINT {name} TO {renamed}")
    for name in ("deadline_idx", "with_text_idx"):
        op.execute(f"ALTER INDEX attempts_{name} RENAME TO mutation_replies_{name}")


def _merge_rejections() -> None:
    """What was counted for a board, and for none of its writers, goes to the writer `unknown`."""
    op.execute("""
        INSERT INTO writer_rejections (board_id, writer_label, reason, count, last_at)
        SELECT board_id, 'unknown', reason, total.count - coalesce(known.count, 0),
            coalesce((SELECT created_at FROM sessions WHERE id = total.board_id), now())
        FROM rejections AS total
        LEFT JOIN (SELECT board_id, reason, sum(count) AS count FROM writer_rejections GROUP BY 1, 2) AS known
            USING (board_id, reason)
        WHERE total.count > coalesce(known.count, 0)""")
    op.drop_table("rejections")


def _clean_claim_keys() -> None:
    """Format 1 kept quotes and `..` as typed. If another claim has the clean key, that one guards it."""
    connection = op.get_bind()
    held = sa.text("SELECT id, key FROM notes WHERE status = 'active' AND key IS NOT NULL ORDER BY id")
    cleaning = sa.text("""
        UPDATE notes SET key = :key WHERE id = :id AND NOT EXISTS (
            SELECT FROM notes AS rival
            WHERE rival.board_id = notes.board_id AND rival.status = 'active' AND rival.key = :key)""")
    for note_id, typed in connection.execute(held).all():
        if (key := _clean_key(typed)) != typed:
            connection.execute(cleaning, {"id": note_id, "key": key or None})


def _clean_key(typed: str) -> str:
    """A copy of the domain's `clean_key`, which may change while a migration may not."""
    key = unicodedata.normalize("NFC", " ".join(typed.split()).casefold()).strip("`'\"").replace("\\", "/")
    if not key:
        return ""
    path = posixpath.normpath(re.sub("/+", "/", key))
    return "/" if path in (".", "/") else path + "/" * key.endswith("/")
