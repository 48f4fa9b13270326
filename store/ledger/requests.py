"""Request records, by which a mutation takes effect once."""

from sqlalchemy import bindparam, insert, select

from fanboard_domain.ledger.records import RequestRecord
from store.ledger.context import LedgerContext
from store.ledger.tables import RequestRow

_ONE = select(RequestRow.record).where(RequestRow.key == bindparam("key"))
_ADD = insert(RequestRow)


def find_request(ledger: LedgerContext, actor: str, request_id: str) -> RequestRecord | None:
    return ledger.connection.scalar(_ONE, {"key": ledger.key(actor, request_id)})


def add_request(ledger: LedgerContext, record: RequestRecord) -> None:
    key = ledger.key(record.actor, record.request_id)
    ledger.connection.execute(_ADD, {"key": key, "tenant_id": ledger.tenant_id, "record": record})
