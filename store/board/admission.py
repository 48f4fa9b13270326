"""Deciding `share_note` calls against the board, before the model is asked and again after."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from uuid import UUID

from pydantic import TypeAdapter
from sqlalchemy import Connection

from fanboard_domain.board.board import Board
from fanboard_domain.board.drafts import Draft
from fanboard_domain.board.notes import ChangeKind
from fanboard_domain.board.shares import Share, ShareBatch
from fanboard_domain.board.sharing import Admitted, Outcome, Rejected, Shared
from fanboard_domain.board.verdicts import ADMIT, Candidate, Verdict
from fanboard_domain.errors import FanboardError
from fanboard_domain.messages import Mutation, Reply, outcome_count
from fanboard_domain.operations import SHARE_NOTE
from fanboard_domain.sessions.sessions import SessionState
from fanboard_domain.settings import Settings
from store.board import boards, rejections
from store.board.rejections import Rejection
from store.db import locks
from store.db.transaction import Effects, Transaction
from store.idempotency import Replies
from store.sessions import events, sessions

_OUTCOMES = TypeAdapter(list[Outcome])


@dataclass(frozen=True, slots=True)
class Decision:
    """What some batches come to. None of it is written until `commit`."""

    boards: dict[UUID, Board]
    replies: Replies
    effects: Effects
    # The shares that still have notes in need of a verdict.
    unjudged: list[ShareBatch] = field(default_factory=list)
    rejections: Counter[Rejection] = field(default_factory=Counter)


def preview(connection: Connection, settings: Settings, batches: Sequence[ShareBatch]) -> Decision | None:
    """Look without the locks. Returns None if that shows something to commit before the model is asked."""
    decision = _decide(locks.unlocked(connection, settings), batches, {}, retry_after=1)
    has_changes = any(board.changes for board in decision.boards.values())
    return None if decision.replies.has_writes or has_changes else decision


def commit(
    txn: Transaction,
    batches: Sequence[ShareBatch],
    verdicts: Mapping[Candidate, Verdict],
    retry_after: int = 1,
) -> Decision:
    """Under their boards' locks, write all that `verdicts` allow. Renewals and refusals need none."""
    decision = _decide(txn, batches, verdicts, retry_after)
    boards.save(txn, decision.boards)
    events.record(txn, [event for each in decision.boards.items() for event in _audit_events(*each)])
    rejections.count(txn, decision.rejections)
    decision.replies.flush()
    return decision


def _decide(
    txn: Transaction, batches: Sequence[ShareBatch], verdicts: Mapping[Candidate, Verdict], retry_after: int
) -> Decision:
    """In memory and in order, so that each note meets its board as those before it left it."""
    mutations = [mutation for batch in batches for mutation in batch.mutations]
    replies = Replies(txn, mutations)
    writer_ids = {mutation.session_id for mutation in mutations if mutation.session_id}
    writers = sessions.load_many(txn.connection, batches[0].tenant_id, writer_ids)
    drafts: dict[UUID, list[Draft]] = defaultdict(list)
    for batch in batches:
        drafts[batch.board_id] += [draft for share in batch.shares for draft in share.drafts.values()]
    decision = Decision(boards.load_for(txn, drafts, writers), replies, txn.effects)
    note_ids = iter(
        boards.new_note_ids(txn, sum(map(len, drafts.values())) if ADMIT in verdicts.values() else 0)
    )

    def still_open(board_id: UUID, share: Share) -> Share | None:
        mutation = share.mutation
        if replies.answered(mutation):
            return None
        try:
            writer = _writer(txn, writers, mutation)
        except FanboardError as refusal:
            replies.refuse(mutation, refusal)
            return None

        # A retry keeps what an earlier try settled, and that try's place in the writer's order.
        earlier = replies.record_of(mutation)
        settled = _OUTCOMES.validate_json(earlier.result) if earlier else []
        share = share.without(settled)
        share.post_to(
            decision.boards[board_id], writer, (earlier or mutation).received_at, verdicts, note_ids
        )
        if share.drafts:
            return share
        _reply(replies, share, retry_after)
        _count(decision, writer, [outcome for outcome in share.outcomes.values() if outcome not in settled])
        return None

    for batch in batches:
        if unjudged := [left for share in batch.shares if (left := still_open(batch.board_id, share))]:
            decision.unjudged.append(batch.only(unjudged))
    return decision


def _writer(txn: Transaction, writers: Mapping[UUID, SessionState], mutation: Mutation) -> SessionState:
    if mutation.session_id is None or mutation.session_id not in writers:
        raise sessions.not_found(mutation.session_id)
    writer = writers[mutation.session_id]
    SHARE_NOTE.require_offered(writer)
    writer.require_active(txn.now)
    return writer


def _reply(replies: Replies, share: Share, retry_after: int) -> None:
    """If some notes got no verdict, only the others' outcomes are remembered, so a retry redoes those."""
    mutation, outcomes = share.mutation, list(share.outcomes.values())
    result = Shared.of(outcomes).model_dump_json()
    final = [outcome for outcome in outcomes if not (isinstance(outcome, Rejected) and outcome.retryable)]
    if len(final) == len(outcomes):
        replies.succeed(mutation, result)
    else:
        replies.close(mutation, Reply(mutation_id=mutation.id, result=result, retry_after=retry_after))
        replies.remember(mutation, _OUTCOMES.dump_json(final).decode(), complete=False)


def _count(decision: Decision, writer: SessionState, outcomes: list[Outcome]) -> None:
    for outcome in outcomes:
        if isinstance(outcome, Rejected):
            decision.rejections[Rejection(writer.board_id, writer.label or "", outcome.code)] += 1
            name: str = outcome.code
        else:
            name = "admitted" if isinstance(outcome, Admitted) else "renewed"
        decision.effects.counts[outcome_count(name)] += 1


def _audit_events(board_id: UUID, board: Board) -> Iterator[events.Entry]:
    for change in board.changes:
        if change.kind is ChangeKind.ADDED:
            note = change.note
            data = {"note_id": note.id, "type": note.type, "content": note.content, "group_id": board_id}
            yield events.Entry(note.writer_id, "board.note", data)
