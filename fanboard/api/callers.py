"""Who is calling, how often, and which sessions they may reach."""

import time
from collections.abc import Collection
from dataclasses import dataclass, field
from enum import Enum, auto
from uuid import UUID

from cachetools import LRUCache

from fanboard.api.database import Database
from fanboard_domain.credentials import Caller, digest_of
from fanboard_domain.errors import Busy, Forbidden, Unauthorized
from store.sessions import sessions
from store.tenants import credentials

_REMEMBERED = 200_000
_BURST_SECONDS = 2


def bearer_secret(authorization: str | None) -> str:
    """What a header of the form `Bearer SECRET` holds, or else nothing."""
    scheme, _, secret = (authorization or "").partition(" ")
    return secret.strip() if scheme.lower() == "bearer" else ""


class Allowance(Enum):
    """A credential has one of each, so that its own flood costs it no lease and no claim."""

    RENEWALS = auto()
    NOTES = auto()
    OTHER = auto()


@dataclass(slots=True)
class _Known:
    caller: Caller
    # When each of its allowances will be whole again.
    rested_at: dict[Allowance, float] = field(default_factory=dict)


class Callers:
    """Remembers only what never changes. The store checks a credential again in every transaction."""

    def __init__(self, database: Database, requests_per_second: int) -> None:
        self._database = database
        self._rate = requests_per_second
        self._known: LRUCache[bytes, _Known] = LRUCache(_REMEMBERED)
        self._boards: LRUCache[tuple[UUID, UUID], UUID] = LRUCache(_REMEMBERED)

    async def identify(self, authorization: str | None, allowance: Allowance = Allowance.OTHER) -> Caller:
        if not (secret := bearer_secret(authorization)):
            raise Unauthorized("Send an API key or a session token, as `Authorization: Bearer ...`.")
        digest = digest_of(secret)
        if (known := self._known.get(digest)) is None:
            caller = await self._database.autocommit(None, lambda db: credentials.authenticate(db, digest))
            known = self._known.setdefault(digest, _Known(caller))
        now, rested_at = time.monotonic(), known.rested_at.get(allowance, 0)
        if rested_at - now > _BURST_SECONDS:
            raise Busy(f"This credential is past its limit of {self._rate} requests a second.", retry_after=1)
        known.rested_at[allowance] = max(rested_at, now) + 1 / self._rate
        return known.caller

    def remember(self, token: str, caller: Caller, board_id: UUID) -> None:
        """For a token that was just made. It saves its first request two look-ups."""
        assert caller.session_id is not None
        self._known[digest_of(token)] = _Known(caller)
        self._boards[caller.tenant_id, caller.session_id] = board_id

    async def board_of(self, caller: Caller, session_id: UUID) -> UUID:
        """Another tenant's session is not found. A token is refused any session but its own."""
        if (board_id := self._boards.get((caller.tenant_id, session_id))) is None:
            session = await self._database.autocommit(
                caller.tenant_id, lambda db: sessions.load(db, caller.tenant_id, session_id)
            )
            board_id = self._boards[caller.tenant_id, session_id] = session.board_id
        if caller.session_id not in (None, session_id):
            raise Forbidden("A session token acts only as its own session.")
        return board_id

    async def boards_of(self, key: Caller, session_ids: Collection[UUID]) -> dict[UUID, UUID]:
        """By session, for an API key. It leaves out those that the tenant does not have."""
        tenant_id = key.tenant_id
        boards = {each: board for each in session_ids if (board := self._boards.get((tenant_id, each)))}
        if unknown := [each for each in session_ids if each not in boards]:
            found = await self._database.autocommit(
                tenant_id, lambda db: sessions.load_many(db, tenant_id, unknown)
            )
            for session in found.values():
                boards[session.id] = self._boards[tenant_id, session.id] = session.board_id
        return boards
