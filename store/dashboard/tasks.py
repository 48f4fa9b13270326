"""A fan-out's tasks by the states that the dashboard shows."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from sqlalchemy import (
    ARRAY,
    BigInteger,
    ColumnElement,
    Select,
    Uuid,
    case,
    cast,
    false,
    func,
    literal,
    select,
    true,
    union_all,
)
from sqlalchemy.types import TypeEngine

from fanboard_domain.dashboard.tasks import MAX_LISTED, RelatedTask, RelatedTasks, State, TaskSummary
from fanboard_domain.dashboard.work import Proof
from fanboard_domain.work.subtasks import SubtaskStatus
from fanboard_domain.work.usage import Usage
from fanboard_domain.work.watching import RunSummary
from store.dashboard.truncation import TASK_REASON, TASK_TITLE, truncated
from store.db.tables import fixed
from store.db.transaction import Transaction
from store.missions import missions
from store.work import transitions, watching
from store.work.counts import by_status
from store.work.tables import Attempt, Subtask, SubtaskCount

_STATUS_OF = {
    State.QUEUED: SubtaskStatus.RUNNING,
    State.CHECKING: SubtaskStatus.RUNNING,
    State.DOUBTED: SubtaskStatus.BLOCKED,
}
_AWAITS_CHECK = Attempt.has_check & (Attempt.check_is_next | Attempt.summary.is_not(None))
_WHILE_RUNNING = (
    select(case((Attempt.queue.is_not(None), fixed(State.QUEUED)), (_AWAITS_CHECK, fixed(State.CHECKING))))
    .where(Attempt.session_id == Subtask.session_id)
    .correlate(Subtask)
    .scalar_subquery()
)


def has_status(status: SubtaskStatus) -> ColumnElement[bool]:
    return Subtask.status == fixed(status)


def among(task_ids: Collection[UUID]) -> ColumnElement[bool]:
    return Subtask.id.in_(_unnested(task_ids, Uuid())) if task_ids else false()


def _unnested(values: Collection[object], kind: TypeEngine[Any]) -> Select[Any]:
    """As one text, which the driver sends many times faster than a list."""
    return select(func.unnest(cast(literal(f"{{{','.join(map(str, values))}}}"), ARRAY(kind))))


IS_DOUBTED = has_status(SubtaskStatus.BLOCKED) & Subtask.doubts.is_not(None)
# The last term changes nothing, but lets the index of delayed tasks serve.
_IS_DELAYED = (
    has_status(SubtaskStatus.READY)
    & (Subtask.available_at > func.now())
    & (Subtask.available_at > Subtask.created_at)
)
# Being held is not stored, so this gives `todo` for it.
_STATE = case(
    (has_status(SubtaskStatus.RUNNING), func.coalesce(_WHILE_RUNNING, Subtask.status)),
    (_IS_DELAYED, fixed(State.DELAYED)),
    (IS_DOUBTED, fixed(State.DOUBTED)),
    else_=Subtask.status,
)
_IN_BRIEF = [Subtask.id, TASK_TITLE, TASK_REASON]
_IN_A_LIST = [
    *(*_IN_BRIEF, truncated(Subtask.goal), Subtask.name, Subtask.status, Subtask.verifier, Subtask.checked),
    *(Subtask.attempts, Subtask.max_attempts, Subtask.proven, Subtask.landed_commit.label("commit")),
    case((_IS_DELAYED, Subtask.available_at)).label("delayed_until"),
]


@dataclass(frozen=True, slots=True)
class Tasks:
    """Those of one fan-out, in one transaction."""

    txn: Transaction
    board_id: UUID
    held: dict[UUID, list[UUID]]
    # The verifier whose round awaits its mission's check.
    verifier_id: UUID | None

    @classmethod
    def of(cls, txn: Transaction, board_id: UUID) -> "Tasks":
        mission = missions.latest(txn, board_id)
        verifier_id = missions.awaiting_check(txn, mission) if mission else None
        any_wait = by_status(txn, [board_id])[board_id][SubtaskStatus.TODO]
        return cls(txn, board_id, transitions.held(txn, board_id) if any_wait else {}, verifier_id)

    @property
    def here(self) -> ColumnElement[bool]:
        return Subtask.board_id == self.board_id

    def being(self, state: State | None) -> ColumnElement[bool]:
        """It names the status too, which has an index."""
        if state is None:
            return true()
        if state is State.HELD:
            return among(self.held)
        if state is State.DELAYED:
            return _IS_DELAYED
        if state is State.CHECKING and self.verifier_id:
            return self._state == state
        in_state = has_status(_STATUS_OF.get(state) or SubtaskStatus(state)) & (self._state == state)
        return in_state & ~among(self.held) if state is State.TODO else in_state

    def tally(self) -> tuple[Counter[State], Proof]:
        """From the stored counts, and then the few tasks whose states those do not tell apart."""
        read, states, proof = self.txn.connection.execute, Counter[State](), Counter[str]()
        for kind in read(select(SubtaskCount).where(SubtaskCount.board_id == self.board_id)):
            is_doubted = kind.doubted and kind.status == SubtaskStatus.BLOCKED
            states[State.DOUBTED if is_doubted else State(kind.status)] += kind.tasks
            if kind.status == SubtaskStatus.DONE:
                proof["proven" if kind.proven else "only_passing" if kind.checked else "unchecked"] += (
                    kind.tasks
                )
                proof["accepted"] += kind.tasks * kind.doubted
        cases = [has_status(SubtaskStatus.RUNNING), _IS_DELAYED]
        cases += [Subtask.id == self.verifier_id] if self.verifier_id else []
        moved = union_all(*(select(Subtask.status, self._state).where(self.here, each) for each in cases))
        for (status, state), count in Counter(read(moved).tuples()).items():
            states[State(status)] -= count
            states[State(state)] += count
        states.update({State.HELD: len(self.held), State.TODO: -len(self.held)})
        return +states, Proof(**proof)

    def search(
        self, which: ColumnElement[bool], state: State | None
    ) -> tuple[Counter[State], ColumnElement[bool]]:
        """Counts those that match, and names those of them in `state`, so that nothing is searched twice."""
        rows = self.txn.connection.execute(select(Subtask.id, Subtask.position, self._state).where(which))
        found = {position: State.HELD if each in self.held else State(own) for each, position, own in rows}
        wanted = [position for position, own in found.items() if state in (None, own)]
        return Counter(found.values()), Subtask.position.in_(_unnested(wanted, BigInteger()))

    def ids(self, which: ColumnElement[bool], most: int | None = None, offset: int = 0) -> list[UUID]:
        listed = select(Subtask.id).where(self.here, which).order_by(Subtask.position)
        return list(self.txn.connection.scalars(listed.offset(offset).limit(most)))

    def summaries(self, task_ids: Sequence[UUID]) -> list[TaskSummary]:
        """In the order given."""
        if not task_ids:
            return []
        rows, runs = self._rows(_IN_A_LIST, task_ids), watching.runs_of(self.txn, task_ids)
        first_causes = {each: self._first_cause(each) for each in task_ids if each in self.held}
        causes = self._rows(_IN_BRIEF, set(first_causes.values()))
        return [
            TaskSummary(
                **rows[each],
                **_effort(runs[each]),
                held_by=RelatedTask(**causes[first_causes[each]]) if each in first_causes else None,
                can_be_unblocked=rows[each]["state"] is State.BLOCKED or bool(self.lost_parents(each)),
            )
            for each in task_ids
        ]

    def related(self, task_ids: Sequence[UUID]) -> RelatedTasks:
        rows = self._rows(_IN_BRIEF, task_ids[:MAX_LISTED])
        return RelatedTasks(items=[RelatedTask(**row) for row in rows.values()], total=len(task_ids))

    def lost_parents(self, task_id: UUID) -> list[UUID]:
        """A task that waits only for held ones has none. It goes on when they do."""
        return [parent for parent in self.held.get(task_id, ()) if parent not in self.held]

    def _first_cause(self, task_id: UUID) -> UUID:
        while task_id in self.held:
            task_id = next(iter(self.lost_parents(task_id) or self.held[task_id]))
        return task_id

    @property
    def _state(self) -> ColumnElement[str]:
        if self.verifier_id is None:
            return _STATE
        return case((Subtask.id == self.verifier_id, fixed(State.CHECKING)), else_=_STATE)

    def _rows(self, columns: Sequence[Any], task_ids: Collection[UUID]) -> dict[UUID, dict[str, Any]]:
        listed = select(*columns, self._state.label("state")).where(Subtask.id.in_(task_ids))
        return {
            row.id: {**row._mapping, "state": State.HELD if row.id in self.held else State(row.state)}
            for row in (self.txn.connection.execute(listed.order_by(Subtask.position)) if task_ids else ())
        }


def _effort(runs: list[RunSummary]) -> dict[str, Any]:
    return {
        **dict(Usage.total(runs)),
        "label": runs[-1].label if runs else None,
        "seconds": round(sum(run.seconds for run in runs if run.status != "active"), 3),
        "running_since": next((run.created_at for run in runs if run.status == "active"), None),
    }
