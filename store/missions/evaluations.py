"""The end of a mission's round: taking up a verifier's evidence, and recording the verdict on it."""

from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from sqlalchemy import Connection, Row, func, insert, select, update

from fanboard_domain import operations
from fanboard_domain.errors import Conflict
from fanboard_domain.messages import work_wakeup
from fanboard_domain.missions import missions as domain
from fanboard_domain.missions.judging import question_on
from fanboard_domain.missions.missions import (
    Case,
    Evaluation,
    MissionStatus,
    OpenRound,
    OwnVerdict,
    held_to_check,
    held_to_measurements,
    retry_seconds,
    status_after,
)
from fanboard_domain.work.attempts import CheckRun
from store.db.transaction import Call, Transaction
from store.missions import commands, missions
from store.sessions import events
from store.work import transitions
from store.work.tables import Mission, Round

_DUE = (
    (Mission.status == MissionStatus.ACTIVE)
    & (Mission.evaluate_at <= func.statement_timestamp())
    & ~Mission.has_own_judge
)


def due(connection: Connection) -> list[UUID]:
    return list(connection.scalars(select(Mission.id).where(_DUE).limit(100)))


def take_up(txn: Transaction, mission_id: UUID, seconds: float) -> Case | None:
    """Other evaluators leave the mission alone for `seconds`. After that the reconciler offers it again."""
    later = txn.now + timedelta(seconds=seconds)
    taking = update(Mission).where(Mission.id == mission_id, _DUE).values(evaluate_at=later)
    return _case_of(txn, txn.connection.execute(taking.returning(Mission)).first())


def get_open_round(call: Call, _: operations.Nothing) -> OpenRound:
    case = _own_case(call)
    return OpenRound(task_id=case.task_id if case else None, question=question_on(case) if case else None)


def record_own_verdict(call: Call, request: OwnVerdict) -> domain.Mission:
    """It is held to the check and the measurements, as the service's own is."""
    if (case := _own_case(call)) is None or case.task_id != request.task_id:
        raise Conflict(f"The mission is not waiting for its host's verdict on task {request.task_id}.")
    record(call.txn, case, Evaluation(verdict=request.verdict, feedback=request.feedback))
    return commands.get_mission(call, operations.Nothing())


def _own_case(call: Call) -> Case | None:
    mission = missions.latest(call.txn, call.session.id)
    is_open = mission and mission.has_own_judge and mission.status == MissionStatus.ACTIVE
    return _case_of(call.txn, mission) if is_open else None


def _case_of(txn: Transaction, mission: Row[Any] | None) -> Case | None:
    verifier = mission and missions.next_verifier(txn, mission)
    if not (mission and verifier):
        return None
    if mission.needs_check and mission.checked_task_id != verifier.id:
        return None  # Recording the check offers it again at once.
    return Case(
        tenant_id=mission.tenant_id,
        board_id=mission.board_id,
        mission_id=mission.id,
        task_id=verifier.id,
        goal=mission.goal,
        rubric=mission.rubric,
        summary=verifier.result,
        metadata=verifier.result_metadata,
        research=missions.research_of(txn, mission),
        check=mission.check_run and CheckRun.model_validate(mission.check_run),
    )


def postpone(txn: Transaction, case: Case, at_least_seconds: float) -> None:
    if verifier := transitions.load(txn, case.task_id):
        seconds = retry_seconds(at_least_seconds, (txn.now - verifier.ended_at).total_seconds())
        _offer_again(txn, case.mission_id, txn.now + timedelta(seconds=seconds))


def record(txn: Transaction, case: Case, evaluation: Evaluation) -> None:
    """Under the board's lock. A verdict is dropped if the mission has moved on while the model thought."""
    mission = missions.latest(txn, case.board_id)
    verifier = mission and missions.next_verifier(txn, mission)
    if not (mission and verifier and verifier.id == case.task_id):
        return
    if mission.status != MissionStatus.ACTIVE:
        _offer_again(txn, mission.id, txn.now)
        return

    evaluation = held_to_check(held_to_measurements(evaluation, case), case.check)
    number = missions.rounds_judged(txn, mission) + 1
    judged = {"mission_id": mission.id, "number": number, "task_id": case.task_id, **evaluation.model_dump()}
    txn.connection.execute(insert(Round).values(judged_at=txn.now, check_run=mission.check_run, **judged))
    events.tell(txn, [events.Entry(case.board_id, "mission.verdict", judged)])
    txn.effects.wakeups.add(work_wakeup(case.board_id))

    status = status_after(evaluation.verdict, number, mission.max_rounds)
    if status.is_open:
        again = txn.now if missions.next_verifier(txn, mission) else None
        txn.connection.execute(update(Mission).where(Mission.id == mission.id).values(evaluate_at=again))
        if again:
            txn.effects.missions_to_evaluate.add(mission.id)
    else:
        commands.conclude(txn, mission, status)


def _offer_again(txn: Transaction, mission_id: UUID, at: datetime) -> None:
    waiting = update(Mission).where(Mission.id == mission_id, Mission.evaluate_at.is_not(None))
    txn.connection.execute(waiting.values(evaluate_at=at))
