"""One tenant's ledger inside one transaction."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from uuid import UUID

from sqlalchemy import BigInteger, Connection, Row, Select, func, literal, select

from fanboard_domain.ledger.records import PAGE_SIZE, SessionRef
from fanboard_domain.ledger.times import timestamp
from store.ledger.keys import key_of, session_key_of

_NOW = select(func.clock_timestamp())


@dataclass(frozen=True)
class TokenScope:
    """Whose session token a call came with, and the members of that session's group."""

    own: SessionRef
    group: Sequence[SessionRef]


@dataclass
class LedgerContext:
    """What every operation works with. `scope` is None for a caller who may see the whole tenant."""

    connection: Connection
    tenant_id: UUID
    actor: str
    scope: TokenScope | None = None

    @cached_property
    def now(self) -> str:
        """The database's time, read once, when a mutation first needs it: by then the lock is held."""
        return timestamp(self.connection.execute(_NOW).scalar_one())

    def key(self, *names: str) -> UUID:
        return key_of(self.tenant_id, *names)

    def session_key(self, ref: SessionRef) -> UUID:
        return session_key_of(self.tenant_id, ref)

    def page(self, ordered: Select[*tuple[Any, ...]], offset: int) -> Sequence[Row[*tuple[Any, ...]]]:
        """A page of rows, and one more if there is a next page."""
        return self.connection.execute(ordered.offset(literal(offset, BigInteger)).limit(PAGE_SIZE + 1)).all()
