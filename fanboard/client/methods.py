"""What a client and a session can do."""

from collections.abc import Mapping, Sequence
from typing import Any, Generic, Literal, TypeVar
from uuid import UUID

from fanboard.client.endpoint import Endpoint, as_uuid
from fanboard.client.steps import Steps, in_time_for, method
from fanboard.for_model import answer_for_model, arguments_for_model
from fanboard.working_folder import own_folders
from fanboard_domain import operations as ops
from fanboard_domain.arguments import made_storable
from fanboard_domain.board import sharing
from fanboard_domain.board.notes import EventRef, Note, Ref
from fanboard_domain.board.topics import RememberedNote, TopicSummary
from fanboard_domain.credentials import Identity
from fanboard_domain.missions.missions import Mission
from fanboard_domain.operations import Operation, R
from fanboard_domain.routes import of_tool
from fanboard_domain.schedules.schedules import Schedule
from fanboard_domain.sessions import sessions
from fanboard_domain.sessions.toolsets import Toolset
from fanboard_domain.work import steering, subtasks, watching
from fanboard_domain.work.agents import Agent
from fanboard_domain.work.attempts import AttemptDetails, CheckRun
from fanboard_domain.work.jobs import Amended, JobTask
from fanboard_domain.work.usage import Budget

Json = Mapping[str, Any]
Id = UUID | str


def _as_lines(tasks: Sequence[JobTask | Json]) -> list[Json]:
    return [task.model_dump(exclude_defaults=True) if isinstance(task, JobTask) else task for task in tasks]


class _Methods:
    _endpoint: Endpoint
    _subject: UUID | None = None

    def _ask(self, operation: Operation[Any, R], **arguments: Any) -> Steps[R]:
        result = yield from self._ask_if_any(operation, **arguments)
        assert result is not None
        return result

    def _ask_if_any(self, operation: Operation[Any, R], **arguments: Any) -> Steps[R | None]:
        result = yield from self._endpoint.ask(operation.route, self._subject, **arguments)
        return None if result is None else operation.result.model_validate(result)


class SessionMethods(_Methods):
    def __init__(self, endpoint: Endpoint, session_id: Id) -> None:
        self._endpoint = endpoint
        self.id = self._subject = as_uuid(session_id)
        self._last_update_id: int | None = None

    # The session itself.

    @method
    def get(self) -> Steps[sessions.Session]:
        return self._ask(ops.GET_SESSION)

    @method
    def end(
        self, status: Literal["completed", "failed", "cancelled"] = "completed", reason: str | None = None
    ) -> Steps[sessions.Session]:
        return self._ask(ops.END_SESSION, status=status, reason=reason)

    @method
    def delete(self) -> Steps[None]:
        yield from self._ask(ops.DELETE_SESSION)

    @method
    def create_token(self) -> Steps[str]:
        """A credential for this session alone. Asking for it tells runners that you will run the session."""
        return (yield from self._ask(ops.CREATE_TOKEN)).token

    @method
    def revoke_tokens(self) -> Steps[int]:
        return (yield from self._ask(ops.REVOKE_TOKENS)).revoked

    @method
    def append_event(self, type: str, data: Json) -> Steps[sessions.Event]:
        return self._ask(ops.APPEND_EVENT, type=type, data=dict(data))

    @method
    def record(self, content: str) -> Steps[EventRef]:
        """Keep a log or other evidence as an event, and give the ref by which a note can cite it."""
        event = yield from self._ask(
            ops.APPEND_EVENT, type="evidence", data={"content": made_storable(content)}
        )
        return EventRef(session_id=self.id, event_id=event.id)

    @method
    def events(self, *, after: int = 0, type: str | None = None) -> Steps[list[sessions.Event]]:
        found: list[sessions.Event] = []
        while True:
            page = yield from self._ask(ops.LIST_EVENTS, after=found[-1].id if found else after, type=type)
            found += page.items
            if page.next is None:
                return found

    # Tools, for a model's loop.

    @method
    def tools(self) -> Steps[Toolset]:
        """They change when the session first spawns, or starts a mission."""
        return self._ask(ops.LIST_TOOLS)

    @method
    def call_tool(
        self, name: str, arguments: Json, *, request_id: str | None = None, for_model: bool = False
    ) -> Steps[dict[str, Any]]:
        """Give a `request_id` to make the call safe to repeat even from another process.

        With `for_model` it answers as over MCP: briefly, and with unverified text defused and masked.
        """
        if for_model:
            arguments = arguments_for_model(name, dict(arguments), *own_folders())
        result: dict[str, Any] = yield from self._endpoint.exchange(
            of_tool(name), self.id, arguments, request_id
        )
        return answer_for_model(result) if for_model else result

    # The board.

    @method
    def share(
        self,
        type: str,
        content: str,
        *,
        ref: Ref | Json | None = None,
        key: str | None = None,
        ttl_seconds: int | None = None,
        corrects: int | str | None = None,
    ) -> Steps[sharing.Shared]:
        """Post one note. On a rolling board it may replace the note that it `corrects`, if it has a ref."""
        note = {"type": type, "content": content, "ref": ref, "key": key, "corrects": corrects}
        return self._ask(ops.SHARE_NOTE, notes=[note], ttl_seconds=ttl_seconds)

    @method
    def share_note(self, notes: Sequence[Json], *, ttl_seconds: int | None = None) -> Steps[sharing.Shared]:
        return self._ask(ops.SHARE_NOTE, notes=list(notes), ttl_seconds=ttl_seconds)

    @method
    def board(self) -> Steps[sharing.BoardView]:
        return self._ask(ops.GET_BOARD)

    @method
    def changes(self, *, after: int | None = None, wait_seconds: float = 0) -> Steps[sharing.BoardChanges]:
        """For onlookers: the active notes, or the changes after an earlier page's `last`."""
        return self._ask(ops.LIST_CHANGES, after=after, wait_seconds=wait_seconds)

    @method
    def read_board(
        self, *, types: Sequence[str] | None = None, query: str | None = None, cursor: str | None = None
    ) -> Steps[sharing.BoardPage]:
        return self._ask(ops.READ_BOARD, types=types, query=query, cursor=cursor)

    @method
    def search(self, query: str) -> Steps[list[Note]]:
        """What `read_board` finds, as notes. On a rolling board the best come first."""
        return [found.note for found in (yield from self._ask(ops.SEARCH_BOARD, query=query)).changes]

    @method
    def expand_note(self, note_id: int | str) -> Steps[sharing.Expanded]:
        return self._ask(ops.EXPAND_NOTE, note_id=note_id)

    @method
    def retract_note(self, note_id: int | str) -> Steps[sharing.Retracted]:
        return self._ask(ops.RETRACT_NOTE, note_id=note_id)

    @method
    def update(
        self, *, wait_seconds: float = 0, after: int | None = None
    ) -> Steps[sharing.BoardUpdate | None]:
        """The next snapshot or delta, if any. None is lost with a reply, and a solo session just has none.

        `after` is the last `event_id` that you hold, if this object is not the one that was given it.
        """
        if after is None and self._last_update_id is None:
            session = yield from self._ask(ops.GET_SESSION)
            if session.label is None:
                return None
            after = session.last_update_id
        self._last_update_id = self._last_update_id if after is None else after
        update = yield from self._ask_if_any(
            ops.TAKE_UPDATE, wait_seconds=wait_seconds, after=self._last_update_id
        )
        if update:
            self._last_update_id = update.event_id
        return update

    @method
    def record_and_update(self, content: str) -> Steps[sharing.Turn]:
        """`record` and then `update`, in one request."""
        if self._last_update_id is None:
            self._last_update_id = (yield from self._ask(ops.GET_SESSION)).last_update_id
        turn = yield from self._ask(
            ops.TAKE_TURN, type="evidence", data={"content": content}, after=self._last_update_id
        )
        if turn.update:
            self._last_update_id = turn.update.event_id
        return turn

    # Spawning.

    @method
    def spawn_worker(
        self, goal: str, *, context: str | None = None, agent_type: str | None = None
    ) -> Steps[UUID]:
        spawned = yield from self._ask(ops.SPAWN_WORKER, goal=goal, context=context, agent_type=agent_type)
        return spawned.worker_id

    @method
    def delegate_task(
        self,
        goal: str,
        *,
        context: str | None = None,
        agent_type: str | None = None,
        role: Literal["leaf", "orchestrator"] = "leaf",
        wait_seconds: float | None = None,
    ) -> Steps[subtasks.Delegated]:
        how = {"context": context, "agent_type": agent_type, "role": role, "wait_seconds": wait_seconds}
        return self._ask(ops.DELEGATE_TASK, goal=goal, **how)

    @method
    def spawn_task(
        self,
        goal: str,
        *,
        context: str | None = None,
        agent_type: str | None = None,
        parents: Sequence[Id] = (),
        max_attempts: int | None = None,
        verifier: bool = False,
    ) -> Steps[subtasks.Queued]:
        how = {
            "context": context,
            "agent_type": agent_type,
            "max_attempts": max_attempts,
            "verifier": verifier,
        }
        return self._ask(ops.SPAWN_TASK, goal=goal, parents=list(parents), **how)

    @method
    def list_tasks(
        self, *, status: str | None = None, after: int | None = None, limit: int | None = None
    ) -> Steps[subtasks.Subtasks]:
        """All of them, or with `after` or `limit` a page, whose `next` is the next page's `after`."""
        return self._ask(ops.LIST_TASKS, status=status, after=after, limit=limit)

    @method
    def wait_tasks(
        self,
        task_ids: Sequence[Id] | None = None,
        *,
        wait_seconds: float | None = None,
        after: int | None = None,
        limit: int | None = None,
    ) -> Steps[subtasks.Subtasks]:
        """With an earlier answer's `next` as `after`, it gives only the tasks that have changed since."""
        return self._ask(
            ops.WAIT_TASKS, task_ids=task_ids, wait_seconds=wait_seconds, after=after, limit=limit
        )

    @method
    def cancel_task(self, task_id: Id, reason: str | None = None) -> Steps[subtasks.Subtask]:
        return self._ask(ops.CANCEL_TASK, task_id=task_id, reason=reason)

    @method
    def unblock_task(self, task_id: Id, additional_context: str | None = None) -> Steps[subtasks.Unblocked]:
        return self._ask(ops.UNBLOCK_TASK, task_id=task_id, additional_context=additional_context)

    @method
    def command(
        self,
        text: str,
        *,
        max_rounds: int | None = None,
        needs_check: bool = False,
        has_own_judge: bool = False,
        reason: str | None = None,
    ) -> Steps[Mission]:
        """`/mission ...` or `/auto-research ...`."""
        terms = {"max_rounds": max_rounds, "needs_check": needs_check, "has_own_judge": has_own_judge}
        return self._ask(ops.RUN_COMMAND, text=text, reason=reason, **terms)

    @method
    def mission(self) -> Steps[Mission]:
        return self._ask(ops.GET_MISSION)

    @method
    def record_round_check(self, task_id: Id, check: CheckRun) -> Steps[Mission]:
        """`task_id` is the mission's `awaiting_check`."""
        return self._ask(ops.RECORD_ROUND_CHECK, task_id=str(task_id), check=check.model_dump())

    # Watching and steering the whole fan-out, with an API key.

    @method
    def fanout(self) -> Steps[watching.FanoutDetails]:
        return self._ask(ops.GET_FANOUT)

    @method
    def task_page(
        self, *, status: str | None = None, limit: int | None = None, at_work: bool | None = None
    ) -> Steps[watching.SubtaskPage]:
        """The fan-out's oldest tasks."""
        return self._ask(ops.LIST_SUBTASKS, status=status, limit=limit, at_work=at_work)

    @method
    def attempt(self) -> Steps[AttemptDetails]:
        """What its runner recorded: the check, the diff and the usage."""
        return self._ask(ops.GET_ATTEMPT)

    @method
    def all_tasks(self, *, status: str | None = None) -> Steps[list[watching.SubtaskSummary]]:
        """Those of the whole tree, oldest first, with long texts cut."""
        found, after = list[watching.SubtaskSummary](), None
        while True:
            page = yield from self._ask(
                ops.LIST_SUBTASKS, after=after, limit=watching.MAX_PAGE, status=status
            )
            found += page.items
            if (after := page.next) is None:
                return found

    @method
    def tell(self, task_id: Id, text: str) -> Steps[steering.Told]:
        return self._ask(ops.TELL_TASK, task_id=task_id, text=text)

    @method
    def retry(self, task_id: Id | None = None) -> Steps[list[UUID]]:
        """Reopen one task, or all that failed. Gives their ids."""
        return (yield from self._ask(ops.RETRY_TASKS, task_id=task_id)).task_ids

    @method
    def accept(self, task_id: Id) -> Steps[list[UUID]]:
        """Have the next runner land a doubted change as it is."""
        return (yield from self._ask(ops.ACCEPT_TASK, task_id=task_id)).task_ids

    @method
    def pause_job(self) -> Steps[steering.Paused]:
        return self._ask(ops.PAUSE_JOB)

    @method
    def resume_job(self, *, budget: Budget | None = None, pilot: int | None = None) -> Steps[steering.Paused]:
        """It stays paused if its budget is spent. With `pilot`, only that many tasks run."""
        return self._ask(ops.RESUME_JOB, budget=budget and budget.model_dump(), pilot=pilot)

    @method
    def amend_job(self, tasks: Sequence[JobTask | Json]) -> Steps[Amended]:
        """Tasks match by name: new ones are added, and unfinished ones take their new goals."""
        return self._ask(ops.AMEND_JOB, tasks=_as_lines(tasks))

    # Being spawned.

    @method
    def worker_context(self) -> Steps[subtasks.WorkerContext]:
        return self._ask(ops.WORKER_CONTEXT)

    @method
    def worker_complete(self, summary: str, metadata: Json | None = None) -> Steps[subtasks.Queued]:
        return self._ask(ops.WORKER_COMPLETE, summary=summary, metadata=metadata)

    @method
    def worker_block(self, reason: str) -> Steps[subtasks.Queued]:
        return self._ask(ops.WORKER_BLOCK, reason=reason)

    @method
    def renew_lease(self, lease_seconds: float | None = None) -> Steps[subtasks.Lease]:
        renewal = self._ask(ops.RENEW_LEASE, lease_seconds=lease_seconds)
        return renewal if lease_seconds is None else in_time_for(lease_seconds, renewal)

    @method
    def release_lease(self) -> Steps[subtasks.Queued]:
        return self._ask(ops.RELEASE_LEASE)


S = TypeVar("S", bound=SessionMethods)


class ClientMethods(_Methods, Generic[S]):
    @property
    def url(self) -> str:
        return self._endpoint.url

    def session(self, session_id: Id) -> S:
        """Act as a session that exists already."""
        raise NotImplementedError

    @method
    def whoami(self) -> Steps[Identity]:
        return self._ask(ops.WHOAMI)

    @method
    def own_session(self) -> Steps[S]:
        """The session whose token this client has."""
        return self.session((yield from self._endpoint.own_session_id()))

    @method
    def create_session(
        self,
        title: str | None = None,
        *,
        ref: Json | None = None,
        tools: Sequence[Json] | None = None,
        board: Json | None = None,
    ) -> Steps[S]:
        """`board` is `{"mode": "rolling", "topic": NAME}`. Without it the service's setting decides."""
        created = yield from self._ask(ops.CREATE_SESSION, title=title, ref=ref, tools=tools, board=board)
        return self.session(created.id)

    @method
    def create_job(
        self,
        /,
        tasks: Sequence[JobTask | Json],
        *,
        title: str | None = None,
        needs_check: bool = False,
        merge_into: str | None = None,
        needs_remote: bool = False,
        protect: Sequence[str] = (),
        topic: str | None = None,
        **more_rules: Any,
    ) -> Steps[S]:
        """Load tasks, each like a line of a task file, all or nothing. Gives the job's root session.

        `more_rules` are the other members of `JobRules`, such as `check` and `repository`.
        """
        terms = {"title": title, "needs_check": needs_check, "merge_into": merge_into, "topic": topic}
        rules = {"needs_remote": needs_remote, "protect": list(protect), **more_rules}
        job = yield from self._ask(ops.CREATE_JOB, tasks=_as_lines(tasks), **terms, **rules)
        return self.session(job.group_id)

    @method
    def fanouts(self, *, after: Id | None = None, limit: int | None = None) -> Steps[watching.FanoutPage]:
        """One page, newest first."""
        return self._ask(ops.LIST_FANOUTS, after=after, limit=limit)

    @method
    def find_task(self, task: Id, *, group_id: Id | None = None) -> Steps[watching.SubtaskHistory]:
        """By id, or by name in `group_id` or else in the latest job that has it."""
        return self._ask(ops.FIND_SUBTASK, task=str(task), group_id=group_id)

    @method
    def add_schedule(
        self,
        /,
        name: str,
        tasks: Sequence[JobTask | Json],
        *,
        cron: str,
        zone: str | None = None,
        needs_check: bool = False,
        merge_into: str | None = None,
        **more_rules: Any,
    ) -> Steps[Schedule]:
        """Add or replace a job that starts on a cron line. The zone is UTC unless one is given."""
        job = {"tasks": _as_lines(tasks), "needs_check": needs_check, "merge_into": merge_into, **more_rules}
        return self._ask(ops.ADD_SCHEDULE, name=name, cron=cron, zone=zone, job=job)

    @method
    def schedules(self) -> Steps[list[Schedule]]:
        return (yield from self._ask(ops.LIST_SCHEDULES)).schedules

    @method
    def remove_schedule(self, name: str) -> Steps[Schedule]:
        return self._ask(ops.REMOVE_SCHEDULE, name=name)

    @method
    def run_schedule(self, name: str) -> Steps[S]:
        """Start its job now. Gives the job's root session."""
        return self.session((yield from self._ask(ops.RUN_SCHEDULE, name=name)).group_id)

    @method
    def topics(self) -> Steps[list[TopicSummary]]:
        found, after = list[TopicSummary](), None
        while True:
            page = yield from self._ask(ops.LIST_TOPICS, after=after)
            found += page.topics
            if (after := page.next) is None:
                return found

    @method
    def topic_notes(self, topic: str, *, query: str | None = None) -> Steps[list[RememberedNote]]:
        """All of them, oldest first, or the best matches of `query`."""
        found, after = list[RememberedNote](), None
        while True:
            page = yield from self._ask(ops.READ_TOPIC, topic=topic, query=query, after=after)
            found += page.notes
            if (after := page.next) is None:
                return found

    @method
    def forget_topic(self, topic: str, *, note_id: int | str | None = None) -> Steps[int]:
        """One note, or all of them. Gives how many."""
        return (yield from self._ask(ops.FORGET_TOPIC, topic=topic, note_id=note_id)).notes

    @method
    def take_work(
        self,
        *,
        group_id: Id | None = None,
        agent_types: Sequence[str] | None = None,
        lease_seconds: float | None = None,
        wait_seconds: float = 0,
        runner: Json | None = None,
    ) -> Steps[subtasks.Assignment | None]:
        """`runner` is `{"has_check", "merge_into", "has_remote"}`, for a program like `fanboard runner`."""
        terms = {"lease_seconds": lease_seconds, "wait_seconds": wait_seconds, "runner": runner}
        return self._ask_if_any(ops.TAKE_WORK, group_id=group_id, agent_types=agent_types, **terms)

    @method
    def define_agent(self, agent: Agent) -> Steps[Agent]:
        return self._ask(ops.DEFINE_AGENT, **agent.model_dump())

    @method
    def agents(self) -> Steps[list[Agent]]:
        return (yield from self._ask(ops.LIST_AGENTS)).agents

    @method
    def remove_agent(self, name: str) -> Steps[Agent]:
        return self._ask(ops.REMOVE_AGENT, name=name)

    @method
    def coordination(self, envelope: Json) -> Steps[Any]:
        """One operation of the ledger."""
        return self._endpoint.exchange(ops.COORDINATION.route, None, envelope)

    @method
    def invoke(
        self,
        operation: Operation[Any, Any],
        session_id: UUID | None,
        arguments: Json,
        request_id: str | None = None,
    ) -> Steps[Any]:
        """Any operation of `fanboard_domain.operations`, with JSON in and out."""
        return self._endpoint.exchange(operation.route, session_id, arguments, request_id)
