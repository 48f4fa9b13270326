"""API keys and session tokens."""

from datetime import timedelta
from typing import Any
from uuid import UUID, uuid4

from sqlalchemy import ColumnElement, Connection, any_, bindparam, case, func, insert, select, update

from fanboard_domain import operations
from fanboard_domain.credentials import (
    KEY_PREFIX,
    SESSION_ACTOR_PREFIX,
    TOKEN_PREFIX,
    Caller,
    Identity,
    Role,
    digest_of,
    new_secret,
)
from fanboard_domain.errors import Invalid, NotFound, Unauthorized
from fanboard_domain.missions.judges import round_model
from fanboard_domain.sessions.sessions import Revoked
from store.db.tables import Credential, Tenant
from store.db.transaction import Call

_NOT_REVOKED = Credential.revoked_at.is_(None)
VALID = _NOT_REVOKED & (Credential.expires_at.is_(None) | (Credential.expires_at > func.clock_timestamp()))
_BY_DIGEST = select(
    Credential.id.label("credential_id"),
    Credential.tenant_id,
    Credential.actor,
    Credential.session_id,
    Credential.role,
).where(Credential.digest == bindparam("digest"), VALID)
STILL_VALID = select(Credential.id).where(Credential.id == any_(bindparam("ids")), VALID)
_INSERT = insert(Credential)
# The lock makes a revocation of the key wait, so that it then finds the token.
_KEY = (
    select(Credential.id, Credential.expires_at)
    .where(Credential.id == bindparam("key"), VALID)
    .with_for_update(read=True)
    .subquery()
)
_TIE = (
    update(Credential)
    .where(Credential.id == bindparam("token"))
    .values(key_id=_KEY.c.id, expires_at=_KEY.c.expires_at)
)


def not_valid() -> Unauthorized:
    return Unauthorized("The credential is unknown, has expired, or has been revoked.")


def authenticate(connection: Connection, digest: bytes) -> Caller:
    found = connection.execute(_BY_DIGEST, {"digest": digest}).mappings().first()
    if found is None:
        raise not_valid()
    return Caller.model_validate(found)


def create_key(
    connection: Connection,
    tenant_id: UUID,
    actor: str,
    role: Role = Role.ADMIN,
    life: timedelta | None = None,
) -> str:
    if not actor.strip() or len(actor) > 200 or not actor.isprintable():
        raise Invalid("An actor's name is 1 to 200 printable characters.")
    if actor.startswith(SESSION_ACTOR_PREFIX):
        raise Invalid(f"Names that start with {SESSION_ACTOR_PREFIX!r} belong to session tokens.")
    key = new_secret(KEY_PREFIX)
    terms = {"role": role, "expires_at": None if life is None else func.clock_timestamp() + life}
    connection.execute(
        _INSERT.values(id=uuid4(), tenant_id=tenant_id, digest=digest_of(key), actor=actor, **terms)
    )
    return key


def issue_token(connection: Connection, tenant_id: UUID, session_id: UUID) -> tuple[str, Caller]:
    """A token, and who it is."""
    actor = f"{SESSION_ACTOR_PREFIX}{session_id}"
    caller = Caller(credential_id=uuid4(), tenant_id=tenant_id, actor=actor, session_id=session_id)
    owner = {"id": caller.credential_id, "tenant_id": tenant_id, "actor": actor, "session_id": session_id}
    token = new_secret(TOKEN_PREFIX)
    connection.execute(_INSERT, {"digest": digest_of(token), **owner})
    return token, caller


def tie_to_key(connection: Connection, token: Caller, key: Caller) -> None:
    """Before a token is given out. It then expires with the key that asked for it, and is revoked with it."""
    if not connection.execute(_TIE, {"token": token.credential_id, "key": key.credential_id}).rowcount:
        raise not_valid()


def list_keys(connection: Connection, tenant_id: UUID) -> list[dict[str, Any]]:
    keys = select(
        Credential.id,
        Credential.actor,
        Credential.role,
        case((VALID, "valid"), (_NOT_REVOKED, "expired"), else_="revoked").label("status"),
        Credential.created_at,
        Credential.expires_at,
        Credential.revoked_at,
    ).where(Credential.tenant_id == tenant_id, Credential.session_id.is_(None))
    return [dict(key) for key in connection.execute(keys.order_by(Credential.created_at)).mappings()]


def revoke_keys(connection: Connection, tenant_id: UUID, which: str) -> int:
    """`which` is a key, a key's id, or an actor, all of whose keys go. Their tokens go too."""
    named = (
        (Credential.digest == digest_of(which))
        | (Credential.actor == which)
        | (func.text(Credential.id) == which)
    )
    own = Credential.tenant_id == tenant_id
    if revoked := _revoke(connection, own & named):
        keys = select(Credential.id).where(own, named).correlate(None)
        _revoke(connection, own & Credential.key_id.in_(keys))
        return revoked
    raise NotFound("No valid key of this tenant has that value, id or actor. See `fanboard key list`.")


def revoke_tokens(call: Call) -> Revoked:
    return Revoked(revoked=_revoke(call.connection, Credential.session_id == call.session.id))


def whoami(call: Call, _: operations.Nothing) -> Identity:
    caller = call.caller
    own = (
        select(Tenant.name, Tenant.summary_model, Credential.expires_at)
        .join(Credential)
        .where(Credential.id == caller.credential_id)
    )
    tenant, model, expires_at = call.connection.execute(own).one()
    role = None if caller.session_id else caller.role
    return Identity(
        tenant=tenant,
        actor=caller.actor,
        session_id=caller.session_id,
        role=role,
        expires_at=expires_at,
        round_model=round_model(call.txn.settings, model),
    )


def _revoke(connection: Connection, which: ColumnElement[bool]) -> int:
    revoking = update(Credential).where(which, _NOT_REVOKED).values(revoked_at=func.clock_timestamp())
    return connection.execute(revoking).rowcount
