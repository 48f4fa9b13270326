"""Loading a job: its root and all its subtasks, in one transaction."""

from collections.abc import Set
from uuid import UUID, uuid4

from sqlalchemy import bindparam, insert, select, update

from fanboard_domain.board.policy import NewBoard, Topic
from fanboard_domain.errors import Conflict
from fanboard_domain.messages import ready_wakeup
from fanboard_domain.sessions.sessions import COORDINATOR_LABEL
from fanboard_domain.work.jobs import DEFAULT_TASKS, Job, JobTask, NewJob, parents_first
from fanboard_domain.work.rules import JobRules, NewChecks
from fanboard_domain.work.subtasks import SubtaskKind, SubtaskStatus
from store.db.bulk import BulkInsert
from store.db.tables import Board
from store.db.transaction import Call, Transaction
from store.sessions import sessions
from store.work import agents, lessons, pausing
from store.work.tables import Subtask

_RULES = select(Board.rules).where(Board.id == bindparam("board"))


def create_job(call: Call, job: NewJob) -> Job:
    return Job(group_id=load(call.txn, call.caller.tenant_id, job), tasks=len(job.tasks))


def load(txn: Transaction, tenant_id: UUID, job: NewJob) -> UUID:
    """Returns the new group's id. It needs no board's lock, since no one else sees the board before commit.

    A refusal comes before the first write.
    """
    require_loadable(txn, tenant_id, job)
    group_id = uuid4()
    board = {"id": group_id, "tenant_id": tenant_id, "spawned": len(job.tasks), "is_job": True}
    board["rules"] = job.rules.model_dump()
    txn.connection.execute(insert(Board), board | NewBoard(topic=job.topic).model_dump())
    sessions.add(
        txn,
        group_id,
        tenant_id=tenant_id,
        board_id=group_id,
        title=job.title,
        label=COORDINATOR_LABEL,
        coordinator=True,
        may_spawn=True,
        host_tools=[],
    )
    add_tasks(
        txn, tenant_id, group_id, job, parents_first(job.tasks), {task.name: uuid4() for task in job.tasks}
    )
    if job.topic:
        lessons.inherit(txn, group_id, Topic(tenant_id, job.topic))
    if job.pilot:
        pausing.start_pilot(txn, group_id, job.pilot)
    txn.effects.wakeups.add(ready_wakeup(tenant_id))
    return group_id


def add_tasks(
    txn: Transaction,
    tenant_id: UUID,
    group_id: UUID,
    rules: JobRules,
    tasks: list[JobTask],
    ids: dict[str, UUID],
    done: Set[str] = frozenset(),
) -> None:
    """Parents come first. Positions follow the rows, and `holders` needs each parent's below its child's."""
    common = {
        "tenant_id": tenant_id,
        "board_id": group_id,
        "spawner_id": group_id,
        "kind": SubtaskKind.TASK,
        "depth": 1,
        "is_of_a_job": True,
        "needs_check": rules.needs_check,
        "merge_into": rules.merge_into,
        "available_at": txn.now,
        "created_at": txn.now,
    }
    rows = [common | _own_columns(task, ids, done) for task in tasks]
    BulkInsert(Subtask, rows[0])(txn.connection, rows)


def rules_of(txn: Transaction, board_id: UUID) -> JobRules | None:
    """None for a fan-out that is no job."""
    stored = txn.connection.scalar(_RULES, {"board": board_id})
    return None if stored is None else JobRules.model_validate(stored)


def replace_checks(call: Call, checks: NewChecks) -> JobRules:
    """Tasks that are done stay so, until an audit runs the new check on them."""
    txn, board_id = call.txn, call.session.board_id
    if (rules := rules_of(txn, board_id)) is None:
        raise Conflict(f"Fan-out {board_id} is not a job, so it keeps no check.")
    needs_check = checks.check is not None
    rules = rules.model_copy(update={**dict(checks), "needs_check": needs_check})
    store_rules(txn, board_id, rules, audited_commit=None)
    unfinished = update(Subtask).where(Subtask.board_id == board_id, Subtask.status != SubtaskStatus.DONE)
    txn.connection.execute(unfinished.where(Subtask.is_of_a_job).values(needs_check=needs_check))
    txn.effects.wakeups.add(ready_wakeup(call.caller.tenant_id))
    return rules


def store_rules(txn: Transaction, board_id: UUID, rules: JobRules, **more: object) -> None:
    txn.connection.execute(update(Board).where(Board.id == board_id).values(rules=rules.model_dump(), **more))


def require_loadable(txn: Transaction, tenant_id: UUID, job: NewJob, total: int = 0) -> None:
    """What only the service can check: its own limit, and the tenant's definitions."""
    if (total := total or len(job.tasks)) > (limit := txn.settings.max_spawns_per_tree or DEFAULT_TASKS):
        raise Conflict(
            f"A fan-out holds {limit} subtasks at most, and this job has {total}. "
            "The service's FANBOARD_MAX_SPAWNS_PER_TREE sets that."
        )
    for agent_type, name in {task.agent_type: task.name for task in reversed(job.tasks)}.items():
        if agent_type:
            agents.require(txn.connection, tenant_id, agent_type, f"agent_type of task {name!r}")


def _own_columns(task: JobTask, ids: dict[str, UUID], done: Set[str]) -> dict[str, object]:
    return {
        **task.model_dump(exclude={"after"}),
        "id": ids[task.name],
        "parents": [ids[name] for name in dict.fromkeys(task.after)],
        "status": SubtaskStatus.READY if set(task.after) <= done else SubtaskStatus.TODO,
    }
