"""The keys of the ledger's rows. A key covers its tenant, so no name leads to another tenant's row."""

import hashlib
import json
from uuid import UUID

from fanboard_domain.ledger.records import SessionRef


def key_of(tenant_id: UUID, *names: str) -> UUID:
    """The names are hashed as a JSON array, which keeps (`a:b`, `c`) apart from (`a`, `b:c`)."""
    return UUID(bytes=hashlib.sha256(tenant_id.bytes + json.dumps(names).encode()).digest()[:16])


def session_key_of(tenant_id: UUID, ref: SessionRef) -> UUID:
    return key_of(tenant_id, ref.provider, ref.session_id)
