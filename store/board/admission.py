"""Deciding `share_note` calls against the board, before the model is asked and again after."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from uuid import UUID

from pydantic import TypeAdapter
from sqlalchemy import Connection
from sqlalchemy.dialects.postgresql import insert

from fanboard_domain.board.board import Board
from fanboard_domain.board.notes import ChangeKind
from fanboard_domain.board.shares import Share, ShareBatch
from fanboard_domain.board.sharing import Admitted, Outcome, Rejected, Shared
from fanboard_domain.board.verdicts import ADMIT, Candidate, Verdict
from fanboard_domain.errors import FanboardError
from fanboard_domain.messages import Mutation, Reply, outcome_count
from fanboard_domain.operations import SHARE_NOTE
from fanboard_domain.sessions.sessions import SessionState
from fanboard_domain.settings import Settings
from store.board import boards
from store.db import locks
from store.db.tables import RejectionCount
from store.db.transaction import Effects, Transaction
from store.idempotency import Replies
from store.sessions import events, sessions

_OUTCOMES = TypeAdapter(list[Outcome])
_COUNT = insert(RejectionCount)
_COUNT_REJECTIONS = _COUNT.on_conflict_do_update(
    index_elements=["board_id", "reason"], set_={"count": RejectionCount.count + _COUNT.excluded["count"]}
)


@dataclass(frozen=True, slots=True)
class Decision:
    """What a batch comes to. None of it is written until `commit`."""

    board: Board
    replies: Replies
    effects: Effects
    # The shares that still have notes in need of a verdict.
    unjudged: list[Share] = field(default_factory=list)
    rejections: Counter[str] = field(default_factory=Counter)


def preview(connection: Connection, settings: Settings, batch: ShareBatch) -> Decision | None:
    """Look without the lock. Returns None if that shows something to commit before the model is asked."""
    decision = _decide(locks.unlocked(connection, settings), batch, {}, retry_after=1)
    return None if decision.replies.has_writes or decision.board.changes else decision


def commit(
    txn: Transaction, batch: ShareBatch, verdicts: Mapping[Candidate, Verdict], retry_after: int = 1
) -> Decision:
    """Under the board's lock, write all that `verdicts` allow. Renewals and refusals need none."""
    decision = _decide(txn, batch, verdicts, retry_after)
    boards.save(txn, batch.board_id, decision.board)
    events.record(txn, list(_audit_events(batch.board_id, decision.board)))
    if counts := decision.rejections:
        rows = [{"board_id": batch.board_id, "reason": code, "count": n} for code, n in counts.items()]
        txn.connection.execute(_COUNT_REJECTIONS, rows)
    decision.replies.flush()
    return decision


def _decide(
    txn: Transaction, batch: ShareBatch, verdicts: Mapping[Candidate, Verdict], retry_after: int
) -> Decision:
    """In memory and in order, so that each note meets the board as those before it left it."""
    replies = Replies(txn, batch.mutations)
    writer_ids = {mutation.session_id for mutation in batch.mutations if mutation.session_id}
    writers = sessions.load_many(txn.connection, batch.tenant_id, writer_ids)
    drafts = [draft for share in batch.shares for draft in share.drafts.values()]
    board = boards.load_for(txn, batch.board_id, writers, drafts)
    note_ids = iter(boards.new_note_ids(txn, len(drafts) if ADMIT in verdicts.values() else 0))
    decision = Decision(board, replies, txn.effects)

    for share in batch.shares:
        mutation = share.mutation
        if replies.answered(mutation):
            continue
        try:
            writer = _writer(txn, writers, mutation)
        except FanboardError as refusal:
            replies.refuse(mutation, refusal)
            continue

        # A retry keeps what an earlier try settled, and that try's place in the writer's order.
        earlier = replies.record_of(mutation)
        settled = _OUTCOMES.validate_json(earlier.result) if earlier else []
        share = share.without(settled)
        share.post_to(board, writer, (earlier or mutation).received_at, verdicts, note_ids)

        if share.drafts:
            decision.unjudged.append(share)
        else:
            _reply(replies, share, retry_after)
            _count(decision, [outcome for outcome in share.outcomes.values() if outcome not in settled])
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
        replies.close(mutation, Reply(mutation_id=mutation.id, result=result))
        replies.remember(mutation, result)
    else:
        replies.close(mutation, Reply(mutation_id=mutation.id, result=result, retry_after=retry_after))
        replies.remember(mutation, _OUTCOMES.dump_json(final).decode(), complete=False)


def _count(decision: Decision, outcomes: list[Outcome]) -> None:
    for outcome in outcomes:
        if isinstance(outcome, Rejected):
            decision.rejections[outcome.code] += 1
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
