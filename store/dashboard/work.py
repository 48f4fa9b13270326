"""How a fan-out's work stands, with one page of its tasks."""

from collections import Counter
from itertools import islice
from uuid import UUID

from sqlalchemy import any_, func, literal, select

from fanboard_domain.dashboard.fanouts import Fanout, Need
from fanboard_domain.dashboard.stretches import leave_out_known
from fanboard_domain.dashboard.tasks import State
from fanboard_domain.dashboard.work import LATEST_NOTES, NEEDING_A_STATE, DashboardWork, NeedingTask, ShowWork
from fanboard_domain.work.subtasks import SubtaskStatus
from fanboard_domain.work.usage import Usage
from store.dashboard import fanouts, job, notes, task_search
from store.dashboard.layouts import LAYOUTS
from store.dashboard.tasks import Tasks, has_status
from store.db.tables import Board
from store.db.transaction import Call
from store.missions import missions
from store.work import watching
from store.work.tables import Subtask


def show_work(call: Call, request: ShowWork) -> DashboardWork:
    txn, board_id = call.txn, call.session.board_id
    tasks, mission = Tasks.of(txn, board_id), missions.latest(txn, board_id)
    fanout, (states, proof) = fanouts.describe(txn, board_id, held=len(tasks.held)), tasks.tally()
    if request.query.strip() or request.cause:
        counts, found = tasks.search(task_search.matching(board_id, request), request.state)
    else:
        counts, found = states, tasks.being(request.state)
    shown, known = LAYOUTS[request.layout](tasks, found, request), set(request.known.split("."))
    new_tasks, task_stretches = leave_out_known(shown.tasks, known)
    new_attempts, attempt_stretches = leave_out_known(shown.attempts, known)

    board = call.connection.execute(select(Board).where(Board.id == board_id)).one()
    if board.is_job:
        branch = board.rules.get("merge_into")
        spent = Usage(tokens=board.spent_tokens or None, cost=round(board.spent_dollars, 6) or None)
    else:
        branch = call.connection.scalar(select(func.min(Subtask.merge_into)).where(tasks.here))
        spent = watching.spending(txn, board_id)
    return DashboardWork(
        now=txn.now,
        fanout=fanout,
        mission=missions.view(txn, mission) if mission else None,
        job=job.standing(call, board) if board.is_job else None,
        merge_into=branch,
        spent=spent,
        states=states,
        proof=proof,
        needing=_needing(tasks, states, fanout),
        found=counts,
        tasks=new_tasks,
        task_stretches=task_stretches,
        attempts=new_attempts,
        attempt_stretches=attempt_stretches,
        next_offset=shown.next_offset,
        notes=notes.shown(txn, board_id, notes.newest(txn, board_id, notes.is_live(txn), LATEST_NOTES)),
    )


def _needing(tasks: Tasks, states: Counter[State], fanout: Fanout) -> list[NeedingTask]:
    """A coordinator sees to its own failures, unless it has left them. A job's are shown by their causes."""
    left_failed = fanout.need is Need.STALLED and fanout.kind != "job"
    waiting = [state for state in [State.BLOCKED] + [State.FAILED] * left_failed if states[state]]
    ids = [each for state in waiting for each in tasks.ids(tasks.being(state), NEEDING_A_STATE)]
    ids += islice(filter(tasks.lost_parents, tasks.held), NEEDING_A_STATE)
    return [
        NeedingTask(
            **dict(task), holds_up=_children(tasks, task.id) if fanout.counts.get(SubtaskStatus.TODO) else 0
        )
        for task in tasks.summaries(ids)
    ]


def _children(tasks: Tasks, task_id: UUID) -> int:
    waits_for_it = has_status(SubtaskStatus.TODO) & (literal(task_id) == any_(Subtask.parents))
    return tasks.txn.connection.execute(select(func.count()).where(tasks.here, waits_for_it)).scalar_one()
