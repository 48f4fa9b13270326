"""Who is calling. Identity comes from the credential and from nothing in a request."""

import hashlib
import secrets
from uuid import UUID

from fanboard_domain.models import BaseModel

KEY_PREFIX = "fbk_"
TOKEN_PREFIX = "fbs_"
SESSION_ACTOR_PREFIX = "session:"


class Caller(BaseModel, frozen=True):
    """A verified credential. With `session_id` it is that session's token; without, an API key."""

    credential_id: UUID
    tenant_id: UUID
    actor: str
    session_id: UUID | None


class Identity(BaseModel):
    tenant: str
    actor: str
    session_id: UUID | None


def new_secret(prefix: str) -> str:
    return prefix + secrets.token_urlsafe(32)


def digest_of(secret: str) -> bytes:
    """Secrets are 256 random bits, so a fast hash is enough."""
    return hashlib.sha256(secret.encode()).digest()
