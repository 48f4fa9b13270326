"""Reading missions, and what they need to know of their subtasks."""

from typing import Any
from uuid import UUID

from sqlalchemy import Row, bindparam, exists, func, select, update

from fanboard_domain.errors import Conflict
from fanboard_domain.missions import missions as domain
from fanboard_domain.missions.missions import MissionKind, MissionStatus, Standing
from fanboard_domain.missions.research import Research, check_measurements
from fanboard_domain.sessions.sessions import SessionState
from fanboard_domain.work.subtasks import SubtaskStatus
from store.db.transaction import Transaction
from store.work.tables import Mission, Round, Subtask

_LATEST = (
    select(Mission)
    .where(Mission.board_id == bindparam("board"))
    .order_by(Mission.created_at.desc(), Mission.ended_at.desc().nulls_first())
    .limit(1)
)


def latest(txn: Transaction, board_id: UUID) -> Row[Any] | None:
    return txn.connection.execute(_LATEST, {"board": board_id}).first()


def to_spawn_under(txn: Transaction, spawner: SessionState) -> UUID | None:
    """A strict coordinator cannot spawn once its mission has ended, so no work outlives a cancellation."""
    mission = latest(txn, spawner.board_id) if spawner.playbook or not spawner.is_root else None
    if mission is None or mission.ended_at is None:
        return mission.id if mission else None
    if spawner.playbook:
        raise Conflict(f"The mission has ended ({mission.status}). Start another with /mission.")
    return None


def standing(txn: Transaction, coordinator: SessionState) -> Standing | None:
    mission = latest(txn, coordinator.id) if coordinator.playbook else None
    if mission is None:
        return None
    return Standing(
        MissionStatus(mission.status), rounds_judged(txn, mission), mission.evaluate_at is not None
    )


def rounds_judged(txn: Transaction, mission: Row[Any]) -> int:
    return txn.connection.execute(select(func.count()).where(Round.mission_id == mission.id)).scalar_one()


def check_report(txn: Transaction, task: Row[Any], metadata: dict[str, Any]) -> Row[Any] | None:
    """Refuse a report that `task`'s mission could not read. Gives that mission, if there is one."""
    mission = latest(txn, task.board_id) if task.mission_id else None
    if mission and mission.kind == MissionKind.RESEARCH:
        check_measurements(metadata)
    return mission


def take_report(txn: Transaction, task: Row[Any], metadata: dict[str, Any]) -> None:
    """`task` is being completed. If it is the coordinator's verifier, that ends the round."""
    mission = check_report(txn, task, metadata)
    if mission and task.verifier and task.spawner_id == task.board_id:
        due = func.coalesce(Mission.evaluate_at, txn.now)
        txn.connection.execute(update(Mission).where(Mission.id == mission.id).values(evaluate_at=due))
        txn.effects.missions_to_evaluate.add(mission.id)


def next_verifier(txn: Transaction, mission: Row[Any]) -> Row[Any] | None:
    unjudged = select(Subtask).where(
        Subtask.spawner_id == mission.board_id,
        Subtask.mission_id == mission.id,
        Subtask.verifier,
        Subtask.status == SubtaskStatus.DONE,
        ~exists().where(Round.task_id == Subtask.id),
    )
    return txn.connection.execute(unjudged.order_by(Subtask.ended_at, Subtask.position).limit(1)).first()


def awaiting_check(txn: Transaction, mission: Row[Any]) -> UUID | None:
    """The verifier whose round cannot be judged until the mission's check has been recorded for it."""
    verifier = next_verifier(txn, mission) if mission.needs_check and mission.evaluate_at else None
    return verifier.id if verifier and verifier.id != mission.checked_task_id else None


def research_of(txn: Transaction, mission: Row[Any]) -> Research | None:
    if mission.kind != MissionKind.RESEARCH:
        return None
    reports = select(Subtask.id, Subtask.result_metadata).where(
        Subtask.board_id == mission.board_id,
        Subtask.mission_id == mission.id,
        Subtask.status == SubtaskStatus.DONE,
        ~Subtask.verifier,
    )
    rows = txn.connection.execute(reports.order_by(Subtask.ended_at, Subtask.position))
    return Research.of([(task_id, metadata or {}) for task_id, metadata in rows])


def view(txn: Transaction, mission: Row[Any], *, with_output: bool = False) -> domain.Mission:
    """The checks' output is left out of what a model may read. Feedback quotes what it needs."""
    hidden = {} if with_output else {"output": ""}
    rounds = txn.connection.execute(
        select(Round).where(Round.mission_id == mission.id).order_by(Round.number)
    )
    derived = {
        "session_id": mission.board_id,
        "rounds": [{**row._mapping, "check": row.check_run and row.check_run | hidden} for row in rounds],
        "awaiting_check": awaiting_check(txn, mission),
        "awaiting_verdict": mission.evaluate_at is not None,
        "research": research_of(txn, mission),
    }
    return domain.Mission.model_validate({**mission._mapping, **derived})
