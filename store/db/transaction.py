"""What a handler is given."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from uuid import UUID

from sqlalchemy import Connection

from fanboard_domain.credentials import Caller
from fanboard_domain.sessions.sessions import SessionState
from fanboard_domain.settings import Settings


@dataclass(slots=True)
class Effects:
    """What to announce once the transaction has committed. Losing any of it costs only time."""

    wakeups: set[str] = field(default_factory=set)
    missions_to_evaluate: set[UUID] = field(default_factory=set)
    webhooks_to_send: set[UUID] = field(default_factory=set)
    counts: Counter[str] = field(default_factory=Counter)
    # By tenant: why a call to its model gave no verdict, or None if it gave one.
    model_failures: dict[UUID, str | None] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Transaction:
    """`now` is the database's time, read once the lock was held."""

    connection: Connection
    settings: Settings
    now: datetime
    effects: Effects = field(default_factory=Effects)


@dataclass(frozen=True, slots=True)
class Call:
    """One operation by one caller, within a transaction that may serve others too."""

    txn: Transaction
    caller: Caller
    subject: SessionState | None

    @property
    def connection(self) -> Connection:
        return self.txn.connection

    @property
    def session(self) -> SessionState:
        """The session in the operation's path."""
        assert self.subject is not None
        return self.subject

    @property
    def writer(self) -> SessionState:
        """That session, provided it may still write."""
        self.session.require_active(self.txn.now)
        return self.session
