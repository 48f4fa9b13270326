"""Deciding `share_note` calls against the board, before the model is asked and again after."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from uuid import UUID

from pydantic import TypeAdapter
from sqlalchemy import Connection
from sqlalchemy.dialects.postgresql import insert

from fanboard_domain.board.board import Board
from fanboard_domain.board.drafts import Refusal
from fanboard_domain.board.notes import ChangeKind
from fanboard_domain.board.shares import Share, ShareBatch
from fanboard_domain.board.sharing import Admitted, Outcome, Rejected, Renewed, Shared
from fanboard_domain.board.verdicts import ADMIT, Candidate, Verdict
from fanboard_domain.errors import FanboardError
from fanboard_domain.messages import Reply, outcome_count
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
class Settlement:
    replies: list[Reply]
    # The shares that still have notes in need of a verdict.
    unjudged: list[Share]
    effects: Effects


def preview(connection: Connection, settings: Settings, batch: ShareBatch) -> Settlement | None:
    """Look without the lock. Returns None if that shows something to commit before the model is asked."""
    hearing = _Hearing(locks.unlocked(connection, settings), batch, {}, None)
    return None if hearing.replies.has_writes or hearing.board.changes else hearing.settlement()


def settle(
    txn: Transaction, batch: ShareBatch, verdicts: Mapping[Candidate, Verdict], retry_after: int | None = None
) -> Settlement:
    """Under the board's lock, commit all that `verdicts` allow. Renewals and refusals need none."""
    hearing = _Hearing(txn, batch, verdicts, retry_after)
    boards.save(txn, batch.board_id, hearing.board)
    events.record(txn, list(_audit_events(batch.board_id, hearing.board)))
    if counts := hearing.rejections:
        rows = [{"board_id": batch.board_id, "reason": code, "count": n} for code, n in counts.items()]
        txn.connection.execute(_COUNT_REJECTIONS, rows)
    hearing.replies.flush()
    return hearing.settlement()


class _Hearing:
    """Decides a batch in memory, in order, so each note meets the board as those before it left it."""

    def __init__(
        self,
        txn: Transaction,
        batch: ShareBatch,
        verdicts: Mapping[Candidate, Verdict],
        retry_after: int | None,
    ) -> None:
        self._txn, self._verdicts, self._retry_after = txn, verdicts, retry_after
        self._unjudged: list[Share] = []
        self.rejections: Counter[str] = Counter()
        self.replies = Replies(txn, batch.mutations)

        ids = {mutation.session_id for mutation in batch.mutations if mutation.session_id}
        writers = sessions.load_many(txn.connection, batch.tenant_id, ids)
        drafts = [draft for share in batch.shares for draft in share.drafts.values()]
        self.board = boards.load_for(txn, batch.board_id, writers, drafts)
        self._note_ids = iter(boards.new_note_ids(txn, len(drafts) if ADMIT in verdicts.values() else 0))

        for share in batch.shares:
            mutation = share.mutation
            if self.replies.answered(mutation):
                continue
            try:
                if mutation.session_id not in writers:
                    raise sessions.not_found(mutation.session_id)
                self._hear(share.fork(), writers[mutation.session_id])
            except FanboardError as error:
                self.replies.refuse(mutation, error)

    def settlement(self) -> Settlement:
        return Settlement(self.replies.all, self._unjudged, self._txn.effects)

    def _hear(self, share: Share, writer: SessionState) -> None:
        SHARE_NOTE.require_offered(writer)
        writer.require_active(self._txn.now)
        # A retry keeps what an earlier mutation settled, and that mutation's place in the writer's order.
        earlier = self.replies.record_of(share.mutation)
        settled = _OUTCOMES.validate_json(earlier.result) if earlier else []
        for outcome in settled:
            share.close(outcome)
        for index in sorted(share.drafts):
            post = share.post(index, writer, (earlier or share.mutation).received_at)
            verdict = self._verdicts.get(share.candidate(index))
            if claim := self.board.renew(post):
                share.close(Renewed(index=index, renewed=claim.id))
            elif refusal := self.board.refusal(post):
                share.reject(index, refusal)
            elif verdict == ADMIT:
                note = self.board.add(post, next(self._note_ids))
                share.close(Admitted(index=index, id=note.id, type=note.type, writer_label=note.writer_label))
            elif verdict is not None:
                share.reject(index, Refusal(reason=verdict))
        if share.drafts:
            self._unjudged.append(share)
        else:
            self._close(share, settled)

    def _close(self, share: Share, settled_earlier: list[Outcome]) -> None:
        mutation, outcomes = share.mutation, list(share.outcomes.values())
        result = Shared.of(outcomes).model_dump_json()
        final = [outcome for outcome in outcomes if not (isinstance(outcome, Rejected) and outcome.retryable)]
        if len(final) == len(outcomes):
            self.replies.close(mutation, Reply(mutation_id=mutation.id, result=result))
            self.replies.remember(mutation, result)
        else:
            retry_after = self._retry_after or 1
            self.replies.close(
                mutation, Reply(mutation_id=mutation.id, result=result, retry_after=retry_after)
            )
            self.replies.remember(mutation, _OUTCOMES.dump_json(final).decode(), complete=False)
        for outcome in outcomes:
            if outcome not in settled_earlier:
                self._count(outcome)

    def _count(self, outcome: Outcome) -> None:
        if isinstance(outcome, Rejected):
            self.rejections[outcome.code] += 1
            self._txn.effects.counts[outcome_count(outcome.code)] += 1
        else:
            self._txn.effects.counts[
                outcome_count("admitted" if isinstance(outcome, Admitted) else "renewed")
            ] += 1


def _audit_events(board_id: UUID, board: Board) -> Iterator[events.Entry]:
    for change in board.changes:
        if change.kind is ChangeKind.ADDED:
            note = change.note
            data = {"note_id": note.id, "type": note.type, "content": note.content, "group_id": board_id}
            yield events.Entry(note.writer_id, "board.note", data)
