"""Request records, by which a mutation takes effect once."""

from sqlalchemy import bindparam, insert, select

from fanboard_domain.ledger.records import RequestRecord
from store.ledger.context import Book
from store.ledger.tables import RequestRow

_ONE = select(RequestRow.record).where(RequestRow.key == bindparam("key"))
_ADD = insert(RequestRow)


def find_request(book: Book, actor: str, request_id: str) -> RequestRecord | None:
    return book.connection.scalar(_ONE, {"key": book.key(actor, request_id)})


def add_request(book: Book, record: RequestRecord) -> None:
    key = book.key(record.actor, record.request_id)
    book.connection.execute(_ADD, {"key": key, "tenant_id": book.tenant_id, "record": record})
