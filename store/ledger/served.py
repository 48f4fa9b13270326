"""The ledger, as the service's callers reach it."""

from fanboard_domain import operations
from fanboard_domain.ledger.envelope import parse_call
from store.board import evidence
from store.db import locks
from store.db.transaction import Call
from store.ledger import TokenScope, perform
from store.sessions import sessions


def coordination(call: Call, envelope: operations.Envelope) -> operations.Envelope:
    request, caller, scope = parse_call(envelope.root), call.caller, None
    if caller.session_id:
        own = sessions.load(call.connection, caller.tenant_id, caller.session_id)
        if request.mutates:
            now = locks.and_board(call.txn, own.board_id).now
            sessions.load(call.connection, caller.tenant_id, own.id).require_active(now)
        scope = TokenScope(own.ref, evidence.member_refs(call.connection, own.board_id))
    return operations.Envelope(perform(call.connection, caller.tenant_id, caller.actor, request, scope))
