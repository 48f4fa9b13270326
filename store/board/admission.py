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
from fanboard_domain.board.shares import Docket, Submission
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
from store.idempotency import Journal
from store.sessions import events, sessions

_OUTCOMES = TypeAdapter(list[Outcome])
_COUNT = insert(RejectionCount)
_COUNT_REJECTIONS = _COUNT.on_conflict_do_update(
    index_elements=["board_id", "reason"], set_={"count": RejectionCount.count + _COUNT.excluded["count"]}
)


@dataclass(frozen=True, slots=True)
class Settlement:
    replies: list[Reply]
    # The submissions that still have notes in need of a verdict.
    unjudged: list[Submission]
    effects: Effects


def preview(connection: Connection, settings: Settings, docket: Docket) -> Settlement | None:
    """Look without the lock. Returns None if that shows something to commit before the model is asked."""
    hearing = _Hearing(locks.unlocked(connection, settings), docket, {}, None)
    return None if hearing.journal.has_writes or hearing.board.changes else hearing.settlement()


def settle(
    txn: Transaction, docket: Docket, verdicts: Mapping[Candidate, Verdict], retry_after: int | None = None
) -> Settlement:
    """Under the board's lock, commit all that `verdicts` allow. Renewals and refusals need none."""
    hearing = _Hearing(txn, docket, verdicts, retry_after)
    boards.save(txn, docket.board_id, hearing.board)
    events.record(txn, list(_audit_events(docket.board_id, hearing.board)))
    if counts := hearing.rejections:
        rows = [{"board_id": docket.board_id, "reason": code, "count": n} for code, n in counts.items()]
        txn.connection.execute(_COUNT_REJECTIONS, rows)
    hearing.journal.flush()
    return hearing.settlement()


class _Hearing:
    """Decides a docket in memory, in order, so each note meets the board as those before it left it."""

    def __init__(
        self, txn: Transaction, docket: Docket, verdicts: Mapping[Candidate, Verdict], retry_after: int | None
    ) -> None:
        self._txn, self._verdicts, self._retry_after = txn, verdicts, retry_after
        self._unjudged: list[Submission] = []
        self.rejections: Counter[str] = Counter()
        self.journal = Journal(txn, docket.attempts)

        ids = {attempt.session_id for attempt in docket.attempts if attempt.session_id}
        writers = sessions.load_many(txn.connection, docket.tenant_id, ids)
        drafts = [draft for submission in docket.submissions for draft in submission.drafts.values()]
        self.board = boards.load_for(txn, docket.board_id, writers, drafts)
        self._note_ids = iter(boards.new_note_ids(txn, len(drafts) if ADMIT in verdicts.values() else 0))

        for submission in docket.submissions:
            attempt = submission.attempt
            if self.journal.answered(attempt):
                continue
            try:
                if attempt.session_id not in writers:
                    raise sessions.not_found(attempt.session_id)
                self._hear(submission.fork(), writers[attempt.session_id])
            except FanboardError as error:
                self.journal.refuse(attempt, error)

    def settlement(self) -> Settlement:
        return Settlement(self.journal.replies, self._unjudged, self._txn.effects)

    def _hear(self, submission: Submission, writer: SessionState) -> None:
        SHARE_NOTE.require_offered(writer)
        writer.require_active(self._txn.now)
        # A retry keeps what an earlier attempt settled, and that attempt's place in the writer's order.
        earlier = self.journal.record_of(submission.attempt)
        settled = _OUTCOMES.validate_json(earlier.result) if earlier else []
        for outcome in settled:
            submission.close(outcome)
        for index in sorted(submission.drafts):
            post = submission.post(index, writer, (earlier or submission.attempt).received_at)
            verdict = self._verdicts.get(submission.candidate(index))
            if claim := self.board.renew(post):
                submission.close(Renewed(index=index, renewed=claim.id))
            elif refusal := self.board.refusal(post):
                submission.reject(index, refusal)
            elif verdict == ADMIT:
                note = self.board.add(post, next(self._note_ids))
                submission.close(
                    Admitted(index=index, id=note.id, type=note.type, writer_label=note.writer_label)
                )
            elif verdict is not None:
                submission.reject(index, Refusal(reason=verdict))
        if submission.drafts:
            self._unjudged.append(submission)
        else:
            self._close(submission, settled)

    def _close(self, submission: Submission, settled_earlier: list[Outcome]) -> None:
        attempt, outcomes = submission.attempt, list(submission.outcomes.values())
        result = Shared.of(outcomes).model_dump_json()
        final = [outcome for outcome in outcomes if not (isinstance(outcome, Rejected) and outcome.retryable)]
        if len(final) == len(outcomes):
            self.journal.close(attempt, Reply(attempt_id=attempt.id, result=result))
            self.journal.remember(attempt, result)
        else:
            retry_after = self._retry_after or 1
            self.journal.close(attempt, Reply(attempt_id=attempt.id, result=result, retry_after=retry_after))
            self.journal.remember(attempt, _OUTCOMES.dump_json(final).decode(), complete=False)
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
