"""`renew_lease` and `renew_leases`, in a few statements for a whole batch, under the locks of its boards."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from uuid import UUID

from sqlalchemy import any_, bindparam, update

from fanboard_domain.credentials import Caller, Role
from fanboard_domain.errors import FanboardError
from fanboard_domain.json_text import read_json
from fanboard_domain.messages import Mutation
from fanboard_domain.operations import OPERATIONS, RENEW_LEASE, RENEW_LEASES
from fanboard_domain.problems import Problem
from fanboard_domain.sessions.sessions import SessionState
from fanboard_domain.work.renewals import LogPiece, Renewals, RenewLeases
from fanboard_domain.work.subtasks import Lease, RenewLease
from store.db.tables import Session
from store.db.transaction import Call, Transaction
from store.idempotency import Replies
from store.sessions import holders, sessions
from store.work import finishing, leases

_EXTEND = update(Session).where(Session.id == any_(bindparam("ids")))


def renew(txn: Transaction, replies: Replies, mutations: Sequence[Mutation]) -> None:
    """It answers those of `mutations` that are renewals."""
    asked: list[tuple[Mutation, RenewLease]] = [
        (mutation, OPERATIONS[mutation.operation].parse(read_json(mutation.arguments)))
        for mutation in mutations
        if mutation.operation in (RENEW_LEASE.name, RENEW_LEASES.name) and not replies.answered(mutation)
    ]
    if not asked:
        return
    named = {session_id for each in asked for session_id in _named_by(*each)}
    found = sessions.load_many(txn.connection, mutations[0].caller.tenant_id, named)
    renewed: dict[UUID, datetime] = {}

    for mutation, request in asked:
        if replies.answered(mutation):  # It repeats one before it in this batch.
            continue
        expires_at = txn.now + timedelta(seconds=request.lease_seconds)
        result: Lease | Renewals
        if isinstance(request, RenewLeases):
            lost = _lost(txn, mutation.caller, found, request.session_ids)
            result = Renewals(lost=lost, refused_logs=_append(txn, mutation.caller, found, request.logs))
            renewed |= {each: expires_at for each in request.session_ids if each not in lost}
        else:
            try:
                result = _lease(found, mutation.session_id, txn.now, expires_at)
            except FanboardError as refusal:
                replies.refuse(mutation, refusal)
                continue
            renewed[result.session_id] = expires_at
        # Records of these would outnumber all others, and a repeat is better served by a later expiry.
        only_renews = isinstance(request, RenewLeases) and not request.logs
        (replies.succeed_unrecorded if only_renews else replies.succeed)(mutation, result.model_dump_json())

    by_expiry = defaultdict(list)
    for session_id, expires_at in renewed.items():
        by_expiry[expires_at].append(session_id)
    for expires_at, ids in by_expiry.items():
        txn.connection.execute(_EXTEND, {"ids": ids, "lease_expires_at": expires_at})


def _named_by(mutation: Mutation, request: RenewLease) -> list[UUID]:
    if isinstance(request, RenewLeases):
        return [*request.session_ids, *(piece.session_id for piece in request.logs)]
    return [mutation.session_id] if mutation.session_id else []


def _lease(
    found: Mapping[UUID, SessionState], session_id: UUID | None, now: datetime, expires_at: datetime
) -> Lease:
    session = sessions.active_among(found, session_id, now)
    task_id = leases.task_id_of(session)
    return Lease(session_id=session.id, task_id=task_id, group_id=session.board_id, expires_at=expires_at)


def _lost(
    txn: Transaction, caller: Caller, found: Mapping[UUID, SessionState], session_ids: Sequence[UUID]
) -> dict[UUID, Problem]:
    own = holders.held_among(txn.connection, caller, session_ids) if caller.role is Role.RUNNER else found
    lost = {}
    for session_id in session_ids:
        try:
            if session_id in found and session_id not in own:
                raise holders.not_leased_by_caller()
            leases.task_id_of(sessions.active_among(found, session_id, txn.now))
        except FanboardError as refusal:
            lost[session_id] = Problem.of(refusal)
    return lost


def _append(
    txn: Transaction, caller: Caller, found: Mapping[UUID, SessionState], pieces: Sequence[LogPiece]
) -> dict[UUID, Problem]:
    """It needs no savepoint, since `append_log` refuses before it writes."""
    refused = {}
    for piece in pieces:
        try:
            if piece.session_id not in found:
                raise sessions.not_found(piece.session_id)
            finishing.append_log(Call(txn, caller, found[piece.session_id]), piece)
        except FanboardError as refusal:
            refused[piece.session_id] = Problem.of(refusal)
    return refused
