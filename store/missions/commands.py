"""Starting, pausing, resuming and ending missions."""

import math
from datetime import timedelta
from typing import Any
from uuid import uuid4

from sqlalchemy import Row, insert, select, update

from fanboard_domain import operations
from fanboard_domain.errors import Conflict, NotFound
from fanboard_domain.messages import ready_wakeup, work_wakeup
from fanboard_domain.missions import missions as domain
from fanboard_domain.missions.judges import require_judge, round_model
from fanboard_domain.missions.missions import (
    Control,
    MissionKind,
    MissionStatus,
    RoundCheck,
    RunCommand,
    Start,
    read_command,
)
from fanboard_domain.missions.research import HYPOTHESES_AT_ONCE
from fanboard_domain.webhooks.webhooks import WebhookEvent
from store.db.tables import Board, Session, Tenant
from store.db.transaction import Call, Transaction
from store.missions import missions
from store.sessions import events
from store.webhooks import outbox
from store.work import transitions
from store.work.tables import Mission, Subtask

_LEADS_TO = {
    Control.PAUSE: MissionStatus.PAUSED,
    Control.RESUME: MissionStatus.ACTIVE,
    Control.CANCEL: MissionStatus.CANCELLED,
}


def run_command(call: Call, request: RunCommand) -> domain.Mission:
    command = read_command(request.text)
    if isinstance(command, Start):
        _start(call, command, request)
    elif command is not Control.STATUS:
        _control(call.txn, _own_mission(call), _LEADS_TO[command], request.reason)
    return missions.view(call.txn, _own_mission(call))


def get_mission(call: Call, _: operations.Nothing) -> domain.Mission:
    return missions.view(call.txn, _own_mission(call), with_output=True)


def record_round_check(call: Call, request: RoundCheck) -> domain.Mission:
    """A round's first run stands, so the evaluator and the verdict rest on the same one."""
    txn, mission = call.txn, _own_mission(call)
    if missions.awaiting_check(txn, mission) != request.task_id:
        raise Conflict(f"The mission is not waiting for a check of task {request.task_id}.")
    run = {
        "checked_task_id": request.task_id,
        "check_run": request.check.model_dump(),
        "evaluate_at": txn.now,
    }
    txn.connection.execute(update(Mission).where(Mission.id == mission.id).values(run))
    txn.effects.missions_to_evaluate.add(mission.id)
    return missions.view(txn, _own_mission(call))


def hold_mission(call: Call, request: domain.HoldMission) -> domain.Hold:
    """Its end is stored less the board's downtime, so an outage uses up none of it."""
    now, this = call.txn.now, Board.id == _own_mission(call).board_id
    board = call.connection.execute(select(Board.held_by, Board.held_until, Board.downtime).where(this)).one()
    if board.held_by not in (None, request.holder):
        if request.is_renewal:  # Even if the other has let go, since it has added to the history.
            raise Conflict(f"Another machine has taken over mission {call.session.id}.")
        left = (board.held_until + board.downtime - now).total_seconds()
        if left > 0:
            raise Conflict(
                f"Another machine is running mission {call.session.id}. Stop it there. "
                f"If that process has died, try again in {math.ceil(left)} s."
            )
    expires_at = now + timedelta(seconds=request.seconds)
    held = {"held_by": request.holder, "held_until": expires_at - board.downtime}
    call.connection.execute(update(Board).where(this).values(held))
    return domain.Hold(expires_at=expires_at)


def conclude(txn: Transaction, mission: Row[Any], status: MissionStatus) -> None:
    _move(txn, mission, status, ended_at=txn.now, evaluate_at=None)
    transitions.cancel(
        txn, mission.board_id, Subtask.mission_id == mission.id, f"The mission ended ({status})."
    )
    data = {"group_id": mission.board_id, "mission_id": mission.id, "kind": mission.kind, "status": status}
    outbox.record(txn, mission.tenant_id, WebhookEvent.MISSION_FINISHED, data)


def _start(call: Call, start: Start, request: RunCommand) -> None:
    session, txn = call.writer, call.txn
    if not session.is_root:
        raise Conflict("Only a root session can coordinate a mission.")
    if (earlier := missions.latest(txn, session.id)) and earlier.ended_at is None:
        raise Conflict(f"This session's mission is still {earlier.status}. End it with /mission cancel.")
    own_model = txn.connection.scalar(select(Tenant.summary_model).where(Tenant.id == session.tenant_id))
    if not request.has_own_judge:
        require_judge(round_model(txn.settings, own_model))
    strict = {"coordinator": True, "playbook": start.kind.playbook}
    txn.connection.execute(update(Session).where(Session.id == session.id).values(strict))
    new = insert(Mission).values(
        id=uuid4(),
        tenant_id=session.tenant_id,
        board_id=session.id,
        kind=start.kind,
        status=MissionStatus.ACTIVE,
        goal=start.goal,
        rubric=start.rubric,
        max_rounds=request.max_rounds,
        needs_check=request.needs_check,
        has_own_judge=request.has_own_judge,
        created_at=txn.now,
    )
    _announce(txn, txn.connection.execute(new.returning(Mission)).one(), MissionStatus.ACTIVE)


def _control(txn: Transaction, mission: Row[Any], status: MissionStatus, reason: str | None) -> None:
    paused_because = reason if status is MissionStatus.PAUSED else None
    if mission.status == status and not paused_because:
        return
    if mission.ended_at is not None:
        raise Conflict(f"The mission has already ended ({mission.status}).")
    if not status.is_open:
        conclude(txn, mission, status)
        return
    _move(txn, mission, status, paused_because=paused_because)
    if status is MissionStatus.ACTIVE and mission.evaluate_at:
        txn.effects.missions_to_evaluate.add(mission.id)


def _move(txn: Transaction, mission: Row[Any], status: MissionStatus, **columns: Any) -> None:
    txn.connection.execute(update(Mission).where(Mission.id == mission.id).values(status=status, **columns))
    _announce(txn, mission, status)


def _announce(txn: Transaction, mission: Row[Any], status: MissionStatus) -> None:
    """Runners learn of it through the board's limit on leases, and the coordinator through an event."""
    researching = status is MissionStatus.ACTIVE and mission.kind == MissionKind.RESEARCH
    limit = 0 if status is MissionStatus.PAUSED else HYPOTHESES_AT_ONCE if researching else None
    txn.connection.execute(update(Board).where(Board.id == mission.board_id).values(lease_limit=limit))
    data = {"mission_id": mission.id, "status": status}
    events.tell(txn, [events.Entry(mission.board_id, "mission.status", data)])
    txn.effects.wakeups |= {work_wakeup(mission.board_id), ready_wakeup(mission.tenant_id)}


def _own_mission(call: Call) -> Row[Any]:
    if mission := missions.latest(call.txn, call.session.id):
        return mission
    raise NotFound("This session has no mission. Start one with /mission GOAL Rubric: HOW TO JUDGE IT.")
