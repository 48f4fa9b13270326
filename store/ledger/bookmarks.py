"""Bookmarks: one version of an artifact, pinned to a unit."""

from uuid import uuid4

from sqlalchemy import bindparam, exists, insert, select

from fanboard_domain.errors import NotFound
from fanboard_domain.ledger.arguments import CreateBookmark, GetBookmark, ListBookmarks
from fanboard_domain.ledger.records import Bookmark, BookmarkWithArtifact, Page
from fanboard_domain.ledger.values import quoted
from store.ledger.artifacts import require_artifact
from store.ledger.context import LedgerContext
from store.ledger.tables import BookmarkRow, UnitRow

_ONE = select(BookmarkRow.record).where(BookmarkRow.key == bindparam("key"))
_UNIT_EXISTS = select(exists().where(UnitRow.key == bindparam("key")))
_PINNED = select(
    exists().where(
        BookmarkRow.unit_key == bindparam("unit"), BookmarkRow.artifact_key == bindparam("artifact")
    )
)
_ADD = insert(BookmarkRow)


def create_bookmark(ledger: LedgerContext, request: CreateBookmark) -> Bookmark:
    _require_unit(ledger, request.unit_id)
    require_artifact(ledger, request.artifact_id)
    bookmark = Bookmark(id=str(uuid4()), created_at=ledger.now, **dict(request))
    add_bookmark(ledger, bookmark)
    return bookmark


def get_bookmark(ledger: LedgerContext, request: GetBookmark) -> BookmarkWithArtifact:
    bookmark = require_bookmark(ledger, request.id)
    artifact = None if bookmark.artifact_id is None else require_artifact(ledger, bookmark.artifact_id)
    return BookmarkWithArtifact(artifact=artifact, **dict(bookmark))


def list_bookmarks(ledger: LedgerContext, request: ListBookmarks) -> Page[Bookmark]:
    _require_unit(ledger, request.unit_id)
    listed = select(BookmarkRow.record).where(BookmarkRow.unit_key == ledger.key(request.unit_id))
    if request.kind is not None:
        listed = listed.where(BookmarkRow.kind == request.kind)
    rows = ledger.page(listed.order_by(BookmarkRow.seq), request.offset)
    return Page.cut([row.record for row in rows], request.offset)


def find_bookmark(ledger: LedgerContext, bookmark_id: str) -> Bookmark | None:
    return ledger.connection.scalar(_ONE, {"key": ledger.key(bookmark_id)})


def require_bookmark(ledger: LedgerContext, bookmark_id: str) -> Bookmark:
    if bookmark := find_bookmark(ledger, bookmark_id):
        return bookmark
    raise NotFound(f"There is no bookmark {quoted(bookmark_id)}.")


def is_pinned(ledger: LedgerContext, unit_id: str, artifact_id: str) -> bool:
    return bool(
        ledger.connection.scalar(_PINNED, {"unit": ledger.key(unit_id), "artifact": ledger.key(artifact_id)})
    )


def add_bookmark(ledger: LedgerContext, bookmark: Bookmark) -> None:
    row = {
        "key": ledger.key(bookmark.id),
        "unit_key": ledger.key(bookmark.unit_id),
        "artifact_key": None if bookmark.artifact_id is None else ledger.key(bookmark.artifact_id),
        "legacy": bookmark.legacy_locator is not None,
        "kind": bookmark.kind,
        "record": bookmark,
    }
    ledger.connection.execute(_ADD, row)


def _require_unit(ledger: LedgerContext, unit_id: str) -> None:
    if not ledger.connection.scalar(_UNIT_EXISTS, {"key": ledger.key(unit_id)}):
        raise NotFound(f"There is no unit {quoted(unit_id)}.")
