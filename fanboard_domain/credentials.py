"""Who is calling. Identity comes from the credential and from nothing in a request."""

import hashlib
import secrets
from datetime import datetime
from enum import StrEnum
from uuid import UUID

from pydantic import Field

from fanboard_domain.errors import Forbidden
from fanboard_domain.models import BaseModel

KEY_PREFIX = "fbk_"
TOKEN_PREFIX = "fbs_"
SESSION_ACTOR_PREFIX = "session:"


class Role(StrEnum):
    """What an API key may do. Each role includes those before it."""

    READ = "read"
    RUNNER = "runner"
    ADMIN = "admin"

    def includes(self, other: "Role") -> bool:
        roles = list(Role)
        return roles.index(self) >= roles.index(other)


class Caller(BaseModel, frozen=True):
    """A verified credential. With `session_id` it is that session's token; without, an API key."""

    credential_id: UUID
    tenant_id: UUID
    actor: str
    session_id: UUID | None
    # A token is limited by its session, and no role limits it further.
    role: Role = Role.ADMIN

    def require(self, role: Role) -> None:
        if not self.role.includes(role):
            raise Forbidden(
                f"This needs a key with the role {role}, and this key's role is {self.role}. "
                f"`fanboard key create ACTOR --role {role}` makes one."
            )


class Identity(BaseModel):
    """A token has no role, and expires with the key that made it."""

    tenant: str
    actor: str
    session_id: UUID | None
    role: Role | None = None
    expires_at: datetime | None = None
    round_model: str | None = Field(
        default=None, description="The model that a mission's rounds would go to."
    )


def new_secret(prefix: str) -> str:
    return prefix + secrets.token_urlsafe(32)


def digest_of(secret: str) -> bytes:
    """Secrets are 256 random bits, so a fast hash is enough."""
    return hashlib.sha256(secret.encode()).digest()
