"""The function that carries out each operation.

`share_note`, `take_update` and the two operations on tokens are not here: the API has a flow for each.
Nor are events and renewals, which `dispatch.mutate` writes in bulk.
"""

from collections.abc import Callable
from typing import Any

from pydantic import BaseModel

from fanboard_domain import operations
from fanboard_domain.operations import A, Operation
from store.board import notes, topic_routes
from store.dashboard import actions, board, fanouts, ledger, review, task, topics, work
from store.dashboard.schedules import show_schedules
from store.db.transaction import Call
from store.ledger import served
from store.missions import commands, evaluations
from store.schedules import schedules
from store.sessions import endings, events, sessions, toolsets
from store.tenants import credentials
from store.work import (
    agents,
    amending,
    audits,
    finishing,
    jobs,
    landing,
    leases,
    lessons,
    listing,
    pausing,
    queues,
    spawning,
    steering,
    subtasks,
    teaching,
    watching,
    workers,
)

Handler = Callable[[Call, A], BaseModel | None]


def _handler(operation: Operation[A, Any], function: Handler[A]) -> tuple[str, Handler[Any]]:
    """Lets the type checker see that the function takes the operation's arguments."""
    return operation.name, function


HANDLERS = dict(
    [
        _handler(operations.WHOAMI, credentials.whoami),
        _handler(operations.END_SESSION, endings.end_session),
        _handler(operations.DELETE_SESSION, endings.delete_session),
        _handler(operations.LIST_EVENTS, events.list_events),
        _handler(operations.CREATE_SESSION, sessions.create_session),
        _handler(operations.GET_SESSION, sessions.get_session),
        _handler(operations.LIST_TOOLS, toolsets.list_tools),
        _handler(operations.GET_BOARD, notes.get_board),
        _handler(operations.LIST_CHANGES, notes.list_changes),
        _handler(operations.SEARCH_BOARD, notes.search_board),
        _handler(operations.LIST_TOPICS, topic_routes.list_topics),
        _handler(operations.READ_TOPIC, topic_routes.read_topic),
        _handler(operations.FORGET_TOPIC, topic_routes.forget_topic),
        _handler(operations.READ_BOARD, notes.read_board),
        _handler(operations.EXPAND_NOTE, notes.expand_note),
        _handler(operations.RETRACT_NOTE, notes.retract_note),
        _handler(operations.LIST_AGENTS, agents.list_agents),
        _handler(operations.DEFINE_AGENT, agents.define_agent),
        _handler(operations.REMOVE_AGENT, agents.remove_agent),
        _handler(operations.CREATE_JOB, jobs.create_job),
        _handler(operations.LIST_FANOUTS, watching.list_fanouts),
        _handler(operations.GET_FANOUT, watching.get_fanout),
        _handler(operations.LIST_SUBTASKS, watching.list_subtasks),
        _handler(operations.FIND_SUBTASK, watching.find_subtask),
        _handler(operations.TELL_TASK, steering.tell_task),
        _handler(operations.RETRY_TASKS, steering.retry_tasks),
        _handler(operations.ACCEPT_TASK, steering.accept_task),
        _handler(operations.REPLACE_CHECKS, jobs.replace_checks),
        _handler(operations.PAUSE_JOB, pausing.pause_job),
        _handler(operations.RESUME_JOB, pausing.resume_job),
        _handler(operations.AMEND_JOB, amending.amend_job),
        _handler(operations.DROP_TASK, amending.drop_task),
        _handler(operations.LIST_AUDITS, audits.list_audits),
        _handler(operations.HOLD_AUDIT, audits.hold_audit),
        _handler(operations.LIST_DONE_TASKS, audits.list_done_tasks),
        _handler(operations.FINISH_AUDIT, audits.finish_audit),
        _handler(operations.GET_OPEN_ROUND, evaluations.get_open_round),
        _handler(operations.RECORD_OWN_VERDICT, evaluations.record_own_verdict),
        _handler(operations.TAKE_WORK, leases.take_work),
        _handler(operations.RELEASE_LEASE, leases.release_lease),
        _handler(operations.APPEND_LOG, finishing.append_log),
        _handler(operations.RECORD_CHECK, finishing.record_check),
        _handler(operations.GET_LESSONS, teaching.get_lessons),
        _handler(operations.DRAW_LESSONS, lessons.draw_lessons),
        _handler(operations.FINISH_ATTEMPT, finishing.finish_attempt),
        _handler(operations.GET_ATTEMPT, finishing.get_attempt),
        _handler(operations.QUEUE_TO_LAND, landing.queue_to_land),
        _handler(operations.WATCH_QUEUE, landing.watch_queue),
        _handler(operations.LEAVE_QUEUE, landing.leave_queue),
        _handler(operations.START_LANDING, landing.start_landing),
        _handler(operations.READ_QUEUE, queues.read_queue),
        _handler(operations.HOLD_QUEUE, queues.hold_queue),
        _handler(operations.START_BATCH, queues.start_batch),
        _handler(operations.GIVE_VERDICTS, queues.give_verdicts),
        _handler(operations.RECORD_FLAKY, queues.record_flaky),
        _handler(operations.SPAWN_WORKER, spawning.spawn_worker),
        _handler(operations.START_WORKER, spawning.start_worker),
        _handler(operations.DELEGATE_TASK, spawning.delegate_task),
        _handler(operations.SPAWN_TASK, spawning.spawn_task),
        _handler(operations.LIST_TASKS, listing.list_tasks),
        _handler(operations.WAIT_TASKS, listing.wait_tasks),
        _handler(operations.CANCEL_TASK, subtasks.cancel_task),
        _handler(operations.UNBLOCK_TASK, subtasks.unblock_task),
        _handler(operations.WORKER_CONTEXT, workers.worker_context),
        _handler(operations.WORKER_COMPLETE, workers.worker_complete),
        _handler(operations.WORKER_BLOCK, workers.worker_block),
        _handler(operations.RUN_COMMAND, commands.run_command),
        _handler(operations.GET_MISSION, commands.get_mission),
        _handler(operations.RECORD_ROUND_CHECK, commands.record_round_check),
        _handler(operations.HOLD_MISSION, commands.hold_mission),
        _handler(operations.ADD_SCHEDULE, schedules.add_schedule),
        _handler(operations.LIST_SCHEDULES, schedules.list_schedules),
        _handler(operations.REMOVE_SCHEDULE, schedules.remove_schedule),
        _handler(operations.RUN_SCHEDULE, schedules.run_schedule),
        _handler(operations.COORDINATION, served.coordination),
        _handler(operations.DASHBOARD_BOARD, board.show_board),
        _handler(operations.DASHBOARD_FANOUTS, fanouts.list_fanouts),
        _handler(operations.DASHBOARD_WORK, work.show_work),
        _handler(operations.DASHBOARD_TASK, task.show_task),
        _handler(operations.DASHBOARD_REVIEW, review.show_review),
        _handler(operations.DASHBOARD_SCHEDULES, show_schedules),
        _handler(operations.DASHBOARD_TOPIC, topics.show_topic),
        _handler(operations.DASHBOARD_REJECTIONS, board.show_rejections),
        _handler(operations.DASHBOARD_UNITS, ledger.find_units),
        _handler(operations.DASHBOARD_UNIT, ledger.show_unit),
        _handler(operations.DASHBOARD_ARTIFACTS, ledger.find_artifacts),
        _handler(operations.DASHBOARD_ACT_ON_TASK, actions.act_on_task),
        _handler(operations.DASHBOARD_ACT_ON_MISSION, actions.act_on_mission),
        _handler(operations.DASHBOARD_ACT_ON_JOB, actions.act_on_job),
        _handler(operations.DASHBOARD_ACT_ON_FAILURES, actions.act_on_failures),
        _handler(operations.DASHBOARD_DISMISS, actions.dismiss),
        _handler(operations.DASHBOARD_FORGET, topics.forget),
        _handler(operations.DASHBOARD_RETRACT, actions.retract),
    ]
)
