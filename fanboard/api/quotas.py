"""Refusing new data to a tenant that is over its quota."""

from datetime import datetime
from functools import partial
from uuid import UUID

from cachetools import LRUCache, TTLCache

from fanboard.api.database import Database
from fanboard.api.requests import Request
from fanboard_domain.errors import Conflict
from fanboard_domain.json_text import write_json
from fanboard_domain.operations import COORDINATION
from store.storage import quotas

_TENANTS = 50_000
_FRESH_SECONDS = 2


class Quotas:
    """The sweeper measures now and then. In between, each process counts what it has let in itself."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._standings: LRUCache[UUID, quotas.Standing | None] = LRUCache(_TENANTS)
        self._fresh: TTLCache[UUID, bool] = TTLCache(_TENANTS, _FRESH_SECONDS)
        self._added: LRUCache[tuple[UUID, datetime], int] = LRUCache(_TENANTS)

    async def admit(self, request: Request) -> None:
        tenant_id = request.caller.tenant_id
        if (standing := await self._standing_of(tenant_id)) is None:
            return
        since = tenant_id, standing.measured_at
        added = self._added.get(since, 0)
        try:
            standing.require_room(added)
        except Conflict:
            if not await self._is_repeat(request):
                raise
        else:
            self._added[since] = added + len(write_json(request.body).encode(errors="replace"))

    async def _standing_of(self, tenant_id: UUID) -> quotas.Standing | None:
        """While one request looks again, the rest go by the last answer."""
        if tenant_id not in self._fresh or tenant_id not in self._standings:
            self._fresh[tenant_id] = True
            look = partial(quotas.standing_of, tenant_id=tenant_id)
            self._standings[tenant_id] = await self._database.autocommit(tenant_id, look)
        return self._standings[tenant_id]

    async def _is_repeat(self, request: Request) -> bool:
        caller, of_ledger = request.caller, request.operation is COORDINATION
        if not (key := request.body["requestId"] if of_ledger else request.key):
            return False
        return await self._database.autocommit(
            caller.tenant_id, lambda db: quotas.is_repeat(db, caller, key, of_ledger=of_ledger)
        )
