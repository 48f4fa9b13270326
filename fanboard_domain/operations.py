"""Every operation, declared once. Routes, OpenAPI, MCP tools and the client all come from here."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from typing import Annotated, Any, Generic, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, Field, RootModel, ValidationError

from fanboard_domain import routes
from fanboard_domain.arguments import MAX_BODY_BYTES, Arguments, Text, storable_text
from fanboard_domain.board import sharing, topics
from fanboard_domain.board.notes import EventRef
from fanboard_domain.board.policy import NewBoard
from fanboard_domain.credentials import Identity, Role
from fanboard_domain.dashboard import actions, board, fanouts, health, ledger, tasks, work
from fanboard_domain.dashboard.schedules import DashboardSchedules
from fanboard_domain.errors import Invalid
from fanboard_domain.ledger.records import SessionRef
from fanboard_domain.missions import missions
from fanboard_domain.routes import SESSION, Route, no_such_tool
from fanboard_domain.schedules import schedules
from fanboard_domain.schemas import inline_schema
from fanboard_domain.sessions import sessions
from fanboard_domain.sessions.sessions import SessionState
from fanboard_domain.sessions.toolsets import HostTool, Tool, Toolset
from fanboard_domain.work import (
    agents,
    attempts,
    audits,
    jobs,
    landing,
    lessons,
    renewals,
    rules,
    steering,
    subtasks,
    watching,
)

A = TypeVar("A", bound=BaseModel)
R = TypeVar("R", bound=BaseModel)

OPERATIONS: dict[str, "Operation[Any, Any]"] = {}
TOOLS: dict[str, "Operation[Any, Any]"] = {}

_NO_BOARD_YET = (
    "It has no board yet, and no one to share with. A board forms when it first spawns work or starts a "
    "subagent. Until then, go on without one."
)


class Effect(Enum):
    READS = auto()
    # It changes something, and a second call changes nothing more.
    SETS = auto()
    # Each call may add something.
    ADDS = auto()
    # Each call starts work, unless it repeats a request id. A first spawn also brings the board's tools.
    SPAWNS = auto()
    # It may end or remove something, and a second call changes nothing more.
    DESTROYS = auto()


@dataclass(frozen=True)
class Operation(Generic[A, R]):
    """A GET only reads. Any other method mutates, through the queue, unless `queued` is off."""

    name: str
    method: Literal["GET", "POST", "DELETE"]
    path: str
    arguments: type[A]
    result: type[R]
    description: str
    queued: bool = True
    # The least that an API key must be. It has no default, so that no operation goes without a decision.
    role: Role = field(kw_only=True)
    needs_key: bool = False
    # A runner's key may use it on a session that it has not leased.
    on_any_session: bool = False
    # Set for tools: which sessions have this one.
    offered_to: Callable[[SessionState], bool] | None = None
    # Answers 204 when there is nothing to give.
    may_be_empty: bool = False
    # Refused while the tenant is over its quota. What carries work on or ends it is not.
    adds_data: bool = False
    max_body_bytes: int = MAX_BODY_BYTES
    # For tools: what a call does. MCP clients decide by it whether to ask their user first.
    effect: Effect = Effect.SETS

    def __post_init__(self) -> None:
        OPERATIONS[self.name] = self
        if self.offered_to:
            TOOLS[self.name] = self

    @property
    def mutates(self) -> bool:
        return self.queued and self.method != "GET"

    @property
    def route(self) -> Route:
        return Route(self.name, self.method, self.path, self.queued)

    @cached_property
    def as_tool(self) -> Tool:
        return Tool(name=self.name, description=self.description, parameters=inline_schema(self.arguments))

    def parse(self, arguments: object) -> A:
        if not isinstance(arguments, dict):
            raise Invalid("The arguments must be a JSON object.")
        try:
            return self.arguments.model_validate(arguments)
        except ValidationError as error:
            raise Invalid.from_validation(error) from None

    def is_offered_to(self, session: SessionState) -> bool:
        return self.offered_to is None or self.offered_to(session)

    def require_offered(self, session: SessionState) -> None:
        if not self.is_offered_to(session):
            raise no_such_tool(self.name, _NO_BOARD_YET if self.offered_to is _members else None)


def _at(
    route: Route, arguments: type[A], result: type[R], description: str, *, role: Role, **terms: Any
) -> Operation[A, R]:
    return Operation(
        route.name, route.method, route.path, arguments, result, description, route.queued, role=role, **terms
    )


def _distinct_from_ours(tools: list[HostTool]) -> list[HostTool]:
    taken = set(TOOLS)
    for tool in tools:
        if tool.name in taken:
            raise ValueError(f"the name {tool.name!r} is taken, by an earlier tool or by one of Fanboard's")
        taken.add(tool.name)
    return tools


def _storable_ref(ref: SessionRef) -> SessionRef:
    if len(storable_text(ref.provider + ref.session_id)) > 2000:
        raise ValueError("is longer than 2,000 characters")
    return ref


class CreateSession(Arguments):
    title: Annotated[Text, Field(max_length=1000)] | None = None
    ref: Annotated[SessionRef, AfterValidator(_storable_ref)] | None = Field(
        default=None, description="Its identity in its own harness."
    )
    tools: Annotated[list[HostTool], Field(max_length=500), AfterValidator(_distinct_from_ours)] | None = None
    board: NewBoard | None = Field(default=None, description="Without it, the mode is FANBOARD_BOARD_MODE.")


class Nothing(Arguments):
    """No arguments."""


class Envelope(RootModel[Any], defer_build=True):
    """The ledger's envelope or result, which the ledger checks itself."""


def _members(session: SessionState) -> bool:
    return session.is_member


def _spawners(session: SessionState) -> bool:
    return session.may_spawn


def _spawned(session: SessionState) -> bool:
    return session.subtask_id is not None


# fmt: off
WHOAMI = _at(
    routes.WHOAMI, Nothing, Identity,
    "Who the credential is.",
    role=Role.READ,
)
CREATE_SESSION = _at(
    routes.CREATE_SESSION, CreateSession, sessions.Session,
    "Make a root session.",
    role=Role.ADMIN, adds_data=True, needs_key=True,
)
GET_SESSION = _at(
    routes.GET_SESSION, Nothing, sessions.Session,
    "A session, with its status and fan-out.",
    role=Role.READ,
)
DELETE_SESSION = Operation(
    "delete_session", "DELETE", SESSION, Nothing, sessions.Deleted,
    "Delete a session with its tokens and its text, other than notes, and cancel the work that it spawned.",
    role=Role.ADMIN, needs_key=True,
)
END_SESSION = _at(
    routes.END_SESSION, sessions.EndSession, sessions.Session,
    "End a session. Its claims are released, and it can write no more.",
    role=Role.RUNNER,
)
CREATE_TOKEN = _at(
    routes.CREATE_TOKEN, Nothing, sessions.Token,
    "Make a token that acts as this session alone. Runners then leave the session to you.",
    role=Role.ADMIN, needs_key=True,
)
REVOKE_TOKENS = _at(
    routes.REVOKE_TOKENS, Nothing, sessions.Revoked,
    "Revoke every token of a session.",
    role=Role.ADMIN, needs_key=True,
)
LIST_TOOLS = _at(
    routes.LIST_TOOLS, Nothing, Toolset,
    "The session's effective tools, the host's included, and its preloaded skills.",
    role=Role.READ,
)
GET_BOARD = Operation(
    "get_board", "GET", f"{SESSION}/board", Nothing, sharing.BoardView,
    "Every active note of the session's fan-out, or of a rolling board's working set.",
    role=Role.READ,
)
LIST_CHANGES = _at(
    routes.LIST_CHANGES, sharing.ListChanges, sharing.BoardChanges,
    "Watch the board as an onlooker. This appends nothing, and leaves the session's own updates alone.",
    role=Role.READ,
)
SEARCH_BOARD = _at(
    routes.SEARCH_BOARD, sharing.SearchBoard, sharing.BoardChanges,
    "The notes that `read_board` finds for a query, as JSON. On a rolling board the best come first.",
    role=Role.READ,
)
LIST_TOPICS = Operation(
    "list_topics", "GET", "/v1/topics", topics.ListTopics, topics.Topics,
    "The tenant's topics that have notes.",
    role=Role.READ, needs_key=True,
)
READ_TOPIC = Operation(
    "read_topic", "GET", "/v1/topics/notes", topics.ReadTopic, topics.TopicNotes,
    "A topic's notes, with their evidence.",
    role=Role.READ, needs_key=True,
)
FORGET_TOPIC = Operation(
    "forget_topic", "DELETE", "/v1/topics/notes", topics.ForgetTopic, topics.Forgotten,
    "Remove one note of a topic, or all of them.",
    role=Role.ADMIN, needs_key=True,
)
TAKE_UPDATE = _at(
    routes.TAKE_UPDATE, sharing.TakeUpdate, sharing.BoardUpdate,
    "Append the session's next snapshot or delta to its events, and give it.",
    role=Role.ADMIN, may_be_empty=True,
)
APPEND_EVENT = _at(
    routes.APPEND_EVENT, sessions.NewEvent, sessions.Event,
    "Record an event, such as a log that a note's ref can point to.",
    role=Role.RUNNER, adds_data=True,
)
TAKE_TURN = Operation(
    "take_turn", "POST", f"{SESSION}/turns", sharing.TakeTurn, sharing.Turn,
    "Record an event and take the next update, in one request.",
    role=Role.ADMIN, adds_data=True,
)
LIST_EVENTS = _at(
    routes.LIST_EVENTS, sessions.ListEvents, sessions.EventPage,
    "The session's events, oldest first.",
    role=Role.READ,
)
RUN_COMMAND = _at(
    routes.RUN_COMMAND, missions.RunCommand, missions.Mission,
    "Start or control a mission or a research run.",
    role=Role.ADMIN, needs_key=True,
)
GET_MISSION = _at(
    routes.GET_MISSION, Nothing, missions.Mission,
    "The latest mission that this session coordinates.",
    role=Role.READ,
)
RECORD_ROUND_CHECK = Operation(
    "record_round_check", "POST", f"{SESSION}/mission/check", missions.RoundCheck, missions.Mission,
    "Give the run of the mission's check for which a round waits.",
    role=Role.ADMIN, needs_key=True,
)
HOLD_MISSION = Operation(
    "hold_mission", "POST", f"{SESSION}/mission/hold", missions.HoldMission, missions.Hold,
    "Take or renew the sole right to run a mission.",
    role=Role.ADMIN, needs_key=True,
)
GET_OPEN_ROUND = Operation(
    "get_open_round", "GET", f"{SESSION}/mission/round", Nothing, missions.OpenRound,
    "What the host of a mission with `has_own_judge` is to judge.",
    role=Role.READ, needs_key=True,
)
RECORD_OWN_VERDICT = Operation(
    "record_own_verdict", "POST", f"{SESSION}/mission/round", missions.OwnVerdict, missions.Mission,
    "Give that host's verdict on the round.",
    role=Role.ADMIN, needs_key=True,
)
CREATE_JOB = Operation(
    "create_job", "POST", "/v1/jobs", jobs.NewJob, jobs.Job,
    "Load a job, all or nothing: a new fan-out of named tasks. The body may hold 64 MiB.",
    role=Role.ADMIN, adds_data=True, needs_key=True, max_body_bytes=jobs.MAX_JOB_BYTES,
)
LIST_FANOUTS = Operation(
    "list_fanouts", "GET", "/v1/fanouts", watching.PageFanouts, watching.FanoutPage,
    "The tenant's jobs, missions and plain fan-outs, newest first.",
    role=Role.READ, needs_key=True,
)
GET_FANOUT = Operation(
    "get_fanout", "GET", f"{SESSION}/fanout", Nothing, watching.FanoutDetails,
    "How a fan-out stands: its tasks counted, and what a runner needs to take them.",
    role=Role.READ, needs_key=True,
)
LIST_SUBTASKS = Operation(
    "list_subtasks", "GET", f"{SESSION}/subtasks", watching.PageSubtasks, watching.SubtaskPage,
    "A page of the whole fan-out's tasks, oldest first, with their time and cost.",
    role=Role.READ, needs_key=True,
)
FIND_SUBTASK = Operation(
    "find_subtask", "GET", "/v1/subtask", watching.FindSubtask, watching.SubtaskHistory,
    "One task, by id or by name, with its fan-out and its attempts.",
    role=Role.READ, needs_key=True,
)
TELL_TASK = Operation(
    "tell_task", "POST", f"{SESSION}/subtasks/tell", steering.TellTask, steering.Told,
    "Send a task's worker a message from the operator. Later attempts get it too.",
    role=Role.ADMIN, needs_key=True,
)
RETRY_TASKS = Operation(
    "retry_tasks", "POST", f"{SESSION}/subtasks/retry", steering.RetryTasks, steering.Retried,
    "Reopen tasks with fresh attempts. What they held carries on.",
    role=Role.ADMIN, needs_key=True,
)
ACCEPT_TASK = Operation(
    "accept_task", "POST", f"{SESSION}/subtasks/accept", steering.AcceptTask, steering.Retried,
    "Accept a doubted change. The next runner lands it, and starts no agent.",
    role=Role.ADMIN, needs_key=True,
)
REPLACE_CHECKS = Operation(
    "replace_checks", "POST", f"{SESSION}/checks", rules.NewChecks, rules.JobRules,
    "Replace the checks that a job keeps.",
    role=Role.ADMIN, needs_key=True,
)
PAUSE_JOB = Operation(
    "pause_job", "POST", f"{SESSION}/job/pause", steering.PauseJob, steering.Paused,
    "Have a job start no more attempts.",
    role=Role.ADMIN, needs_key=True,
)
RESUME_JOB = Operation(
    "resume_job", "POST", f"{SESSION}/job/resume", steering.ResumeJob, steering.Paused,
    "Lift a job's pause, unless its budget is spent.",
    role=Role.ADMIN, needs_key=True,
)
AMEND_JOB = Operation(
    "amend_job", "POST", f"{SESSION}/job/tasks", jobs.AmendJob, jobs.Amended,
    "Match tasks to a job's by name. New ones are added, and unfinished ones take their new goals.",
    role=Role.ADMIN, adds_data=True, needs_key=True, max_body_bytes=jobs.MAX_JOB_BYTES,
)
DROP_TASK = Operation(
    "drop_task", "POST", f"{SESSION}/subtasks/drop", jobs.DropTask, steering.Retried,
    "Cancel a done task whose commit has been taken off the branch.",
    role=Role.ADMIN, needs_key=True, max_body_bytes=jobs.MAX_JOB_BYTES,
)
LIST_AUDITS = Operation(
    "list_audits", "GET", "/v1/audits", audits.ListAudits, audits.DueAudits,
    "Jobs that have run out of work, and wait for a runner to check their done tasks again.",
    role=Role.READ, needs_key=True,
)
HOLD_AUDIT = Operation(
    "hold_audit", "POST", f"{SESSION}/audit", audits.HoldAudit, audits.HeldAudit,
    "Take or renew the sole right to audit a job.",
    role=Role.RUNNER, needs_key=True, on_any_session=True,
)
LIST_DONE_TASKS = Operation(
    "list_done_tasks", "GET", f"{SESSION}/audit/tasks", audits.PageDoneTasks, audits.DoneTasks,
    "A page of a job's done tasks, with what their checks need.",
    role=Role.RUNNER, needs_key=True, on_any_session=True,
)
FINISH_AUDIT = Operation(
    "finish_audit", "POST", f"{SESSION}/audit/finish", audits.FinishAudit, steering.Retried,
    "Say what an audit found. A task that is undone is reopened if it has attempts left, and else fails.",
    role=Role.RUNNER, needs_key=True, on_any_session=True, max_body_bytes=jobs.MAX_JOB_BYTES,
)
TAKE_WORK = Operation(
    "take_work", "POST", "/v1/leases", subtasks.TakeWork, subtasks.Assignment,
    "Take one piece of ready work under a lease.",
    role=Role.RUNNER, needs_key=True, may_be_empty=True,
)
START_WORKER = Operation(
    "start_worker", "POST", f"{SESSION}/workers", subtasks.StartWorker, subtasks.Lease,
    "Spawn a worker that you run yourself, under a lease. No runner gets it, and it fails if that lapses.",
    role=Role.ADMIN, adds_data=True, needs_key=True,
)
RENEW_LEASE = Operation(
    "renew_lease", "POST", f"{SESSION}/lease", subtasks.RenewLease, subtasks.Lease,
    "Keep a lease. A conflict means that the attempt is over, and must be stopped.",
    role=Role.RUNNER, needs_key=True,
)
RENEW_LEASES = Operation(
    "renew_leases", "POST", "/v1/leases/renew", renewals.RenewLeases, renewals.Renewals,
    "Keep many leases and add to their logs, in one commit. The answer names what was refused.",
    role=Role.RUNNER, needs_key=True, max_body_bytes=renewals.MAX_RENEWAL_BYTES,
)
RELEASE_LEASE = Operation(
    "release_lease", "DELETE", f"{SESSION}/lease", Nothing, subtasks.Queued,
    "Hand work back without using up an attempt.",
    role=Role.RUNNER, needs_key=True,
)
APPEND_LOG = Operation(
    "append_log", "POST", f"{SESSION}/attempt/log", attempts.AppendLog, EventRef,
    "Add to an attempt's output, which `fanboard logs` shows.",
    role=Role.RUNNER, needs_key=True,
)
RECORD_CHECK = Operation(
    "record_check", "POST", f"{SESSION}/attempt/check", attempts.CheckRun, EventRef,
    "Keep a runner's own run of its check, as evidence that a note can cite.",
    role=Role.RUNNER, needs_key=True,
)
GET_LESSONS = Operation(
    "get_lessons", "GET", f"{SESSION}/attempt/lessons", lessons.AskLessons, lessons.Lessons,
    "What other tasks have shown that bears on an attempt: fixes, common failures and an example.",
    role=Role.READ, needs_key=True,
)
DRAW_LESSONS = Operation(
    "draw_lessons", "POST", f"{SESSION}/attempt/lessons", lessons.DrawLessons, lessons.NotesToShare,
    "The notes that an attempt's failure or landing calls for. Its runner shares them like any other.",
    role=Role.RUNNER, needs_key=True,
)
FINISH_ATTEMPT = Operation(
    "finish_attempt", "POST", f"{SESSION}/attempt/finish", attempts.FinishAttempt, attempts.Finished,
    "Say how an attempt ended. Where there is a check, it is done only if the last run passed.",
    role=Role.RUNNER, needs_key=True,
)
GET_ATTEMPT = Operation(
    "get_attempt", "GET", f"{SESSION}/attempt", Nothing, attempts.AttemptDetails,
    "An attempt's check, commit, diff and cost.",
    role=Role.READ, needs_key=True,
)
QUEUE_TO_LAND = Operation(
    "queue_to_land", "POST", f"{SESSION}/landing", landing.QueueToLand, landing.QueuePlace,
    "Join the branch's queue.",
    role=Role.RUNNER, needs_key=True,
)
WATCH_QUEUE = Operation(
    "watch_queue", "GET", f"{SESSION}/landing", landing.WatchQueue, landing.QueuePlace,
    "Wait for a change in what is ahead of an attempt.",
    role=Role.READ, needs_key=True,
)
LEAVE_QUEUE = Operation(
    "leave_queue", "DELETE", f"{SESSION}/landing", Nothing, landing.QueuePlace,
    "Leave the queue, and vouch that nothing of the task has landed or still can.",
    role=Role.RUNNER, needs_key=True,
)
START_LANDING = Operation(
    "start_landing", "POST", f"{SESSION}/landing/start", landing.StartLanding, subtasks.Lease,
    "Ask leave to move the branch. It is given only under a live lease, for the commit that was checked.",
    role=Role.RUNNER, needs_key=True,
)
READ_QUEUE = Operation(
    "read_queue", "GET", "/v1/queue", landing.ReadQueue, landing.QueueState,
    "What waits to land on a branch, and the verdicts that its lander has left.",
    role=Role.RUNNER, needs_key=True,
)
HOLD_QUEUE = Operation(
    "hold_queue", "POST", "/v1/queue/hold", landing.HoldQueue, landing.HeldQueue,
    "Take or renew the sole right to land what waits.",
    role=Role.RUNNER, needs_key=True,
)
START_BATCH = Operation(
    "start_batch", "POST", "/v1/queue/batch", landing.StartBatch, landing.Leave,
    "Ask leave to land a batch. Each attempt must be under a live lease, and have passed its job's checks.",
    role=Role.RUNNER, needs_key=True, max_body_bytes=jobs.MAX_JOB_BYTES,
)
GIVE_VERDICTS = Operation(
    "give_verdicts", "POST", "/v1/queue/verdicts", landing.GiveVerdicts, Nothing,
    "Tell queued attempts what has become of their changes.",
    role=Role.RUNNER, needs_key=True, max_body_bytes=jobs.MAX_JOB_BYTES,
)
RECORD_FLAKY = Operation(
    "record_flaky", "POST", f"{SESSION}/attempt/flaky", attempts.CheckRun, landing.Flakiness,
    "Keep a failed run of the suite, on a commit on which it has also passed.",
    role=Role.RUNNER, needs_key=True, on_any_session=True,
)
ADD_SCHEDULE = Operation(
    "add_schedule", "POST", "/v1/schedules", schedules.NewSchedule, schedules.Schedule,
    "Add or replace a job that starts on a cron line.",
    role=Role.ADMIN, adds_data=True, needs_key=True, max_body_bytes=jobs.MAX_JOB_BYTES,
)
LIST_SCHEDULES = Operation(
    "list_schedules", "GET", "/v1/schedules", Nothing, schedules.Schedules,
    "The tenant's schedules, each with its next times and its last run.",
    role=Role.READ, needs_key=True,
)
REMOVE_SCHEDULE = Operation(
    "remove_schedule", "DELETE", "/v1/schedules", schedules.ScheduleName, schedules.Schedule,
    "Remove a schedule. A run that has started goes on.",
    role=Role.ADMIN, needs_key=True,
)
RUN_SCHEDULE = Operation(
    "run_schedule", "POST", "/v1/schedules/runs", schedules.ScheduleName, jobs.Job,
    "Start a schedule's job now. It is a conflict while the last run is going.",
    role=Role.ADMIN, adds_data=True, needs_key=True,
)
DEFINE_AGENT = Operation(
    "define_agent", "POST", "/v1/agents", agents.Agent, agents.Agent,
    "Add or replace a sub-agent definition.",
    role=Role.ADMIN, adds_data=True, needs_key=True,
)
LIST_AGENTS = Operation(
    "list_agents", "GET", "/v1/agents", Nothing, agents.Agents,
    "The tenant's sub-agent definitions.",
    role=Role.READ, needs_key=True,
)
REMOVE_AGENT = Operation(
    "remove_agent", "DELETE", "/v1/agents", agents.AgentName, agents.Agent,
    "Remove a sub-agent definition.",
    role=Role.ADMIN, needs_key=True,
)
COORDINATION = Operation(
    "coordination", "POST", "/v1/coordination", Envelope, Envelope,
    "One operation of the ledger. A key must be `admin` for one that changes it.",
    role=Role.READ, effect=Effect.DESTROYS,
)

_FOR_THE_DASHBOARD = " It serves the dashboard, and may change with it."
DASHBOARD_HEALTH = Operation(
    "page_health", "GET", "/v1/page/health", Nothing, health.Health,
    "The queues, the verifier, the last sweep and the tenant's bill." + _FOR_THE_DASHBOARD,
    role=Role.READ, needs_key=True,
)
DASHBOARD_FANOUTS = Operation(
    "page_fanouts", "GET", "/v1/page/fanouts", fanouts.ListFanouts, fanouts.Fanouts,
    "The tenant's running or ended fan-outs." + _FOR_THE_DASHBOARD,
    role=Role.READ, needs_key=True,
)
DASHBOARD_BOARD = Operation(
    "page_board", "GET", f"{SESSION}/page/board", board.ShowBoard, board.DashboardBoard,
    "A fan-out's notes, and its rejections by reason." + _FOR_THE_DASHBOARD,
    role=Role.READ, needs_key=True,
)
DASHBOARD_WORK = Operation(
    "page_work", "GET", f"{SESSION}/page/work", work.ShowWork, work.DashboardWork,
    "How a fan-out's work stands, with a page of its tasks." + _FOR_THE_DASHBOARD,
    role=Role.READ, needs_key=True,
)
DASHBOARD_TASK = Operation(
    "page_task", "GET", f"{SESSION}/page/task", tasks.ShowTask, tasks.DashboardTask,
    "One task in full." + _FOR_THE_DASHBOARD,
    role=Role.READ, needs_key=True,
)
DASHBOARD_REVIEW = Operation(
    "page_review", "GET", f"{SESSION}/page/review", tasks.ShowReview, tasks.DashboardReview,
    "One of the doubted changes that wait for a person." + _FOR_THE_DASHBOARD,
    role=Role.READ, needs_key=True,
)
DASHBOARD_SCHEDULES = Operation(
    "page_schedules", "GET", "/v1/page/schedules", Nothing, DashboardSchedules,
    "The tenant's schedules, each with its latest runs." + _FOR_THE_DASHBOARD,
    role=Role.READ, needs_key=True,
)
DASHBOARD_TOPIC = Operation(
    "page_topic", "GET", "/v1/page/topic", board.ShowTopic, board.DashboardTopic,
    "A topic's notes, newest first." + _FOR_THE_DASHBOARD,
    role=Role.READ, needs_key=True,
)
DASHBOARD_REJECTIONS = Operation(
    "page_rejections", "GET", f"{SESSION}/page/rejections", Nothing, board.DashboardRejections,
    "A fan-out's rejections by writer." + _FOR_THE_DASHBOARD,
    role=Role.READ, needs_key=True,
)
DASHBOARD_UNITS = Operation(
    "page_units", "GET", "/v1/page/units", ledger.FindUnits, ledger.DashboardUnits,
    "The ledger's units, each with the reason for its status." + _FOR_THE_DASHBOARD,
    role=Role.READ, needs_key=True,
)
DASHBOARD_UNIT = Operation(
    "page_unit", "GET", "/v1/page/unit", ledger.ShowUnit, ledger.DashboardUnit,
    "One unit, with its history and its bookmarks." + _FOR_THE_DASHBOARD,
    role=Role.READ, needs_key=True,
)
DASHBOARD_ARTIFACTS = Operation(
    "page_artifacts", "GET", "/v1/page/artifacts", ledger.FindArtifacts, ledger.DashboardArtifacts,
    "The ledger's search, with an excerpt at each match." + _FOR_THE_DASHBOARD,
    role=Role.READ, needs_key=True,
)
DASHBOARD_ACT_ON_TASK = Operation(
    "page_act_on_task", "POST", f"{SESSION}/page/task", actions.ActOnTask, actions.Acted,
    "Unblock, cancel, retry, accept or send back a task, unless it changed." + _FOR_THE_DASHBOARD,
    role=Role.ADMIN, needs_key=True,
)
DASHBOARD_ACT_ON_MISSION = Operation(
    "page_act_on_mission", "POST", f"{SESSION}/page/mission", actions.ActOnMission, actions.Acted,
    "Pause, resume or cancel a mission, unless another has started." + _FOR_THE_DASHBOARD,
    role=Role.ADMIN, needs_key=True,
)
DASHBOARD_ACT_ON_JOB = Operation(
    "page_act_on_job", "POST", f"{SESSION}/page/job", actions.ActOnJob, actions.Acted,
    "Pause, resume or cancel a job, unless it has ended." + _FOR_THE_DASHBOARD,
    role=Role.ADMIN, needs_key=True,
)
DASHBOARD_ACT_ON_FAILURES = Operation(
    "page_act_on_failures", "POST", f"{SESSION}/page/failures", actions.ActOnFailures,
    actions.ActedOnFailures,
    "Tell or retry the failed tasks of a search or a cause." + _FOR_THE_DASHBOARD,
    role=Role.ADMIN, needs_key=True,
)
DASHBOARD_DISMISS = Operation(
    "page_dismiss", "POST", f"{SESSION}/page/dismiss", Nothing, actions.Acted,
    "Take a fan-out that ended badly off the overview." + _FOR_THE_DASHBOARD,
    role=Role.ADMIN, needs_key=True,
)
DASHBOARD_FORGET = Operation(
    "page_forget", "POST", "/v1/page/forget", actions.Forget, actions.Acted,
    "Retract a text from a topic and from its boards." + _FOR_THE_DASHBOARD,
    role=Role.ADMIN, needs_key=True,
)
DASHBOARD_RETRACT = Operation(
    "page_retract", "POST", f"{SESSION}/page/retract", sharing.OneNote, actions.Acted,
    "Retract a note, unless it has ended." + _FOR_THE_DASHBOARD,
    role=Role.ADMIN, needs_key=True,
)

SHARE_NOTE = _at(
    routes.SHARE_NOTE, sharing.ShareNote, sharing.Shared,
    "Post notes to the board that your fan-out shares. Each is verified first, and a rejection says how to "
    "mend it. FACT: something reusable, anchored to a file, symbol, endpoint or error. FAIL: a dead end that "
    "you really hit, and what you saw. CLAIM: what you are taking on; one member wins it, and it lapses "
    "unless you post it again. RESULT: `outcome=... | evidence=... | risk=...`, where the evidence is a "
    "check that you ran and what it showed; it replaces your last RESULT.",
    role=Role.RUNNER, offered_to=_members, effect=Effect.ADDS,
)
READ_BOARD = _at(
    routes.READ_BOARD, sharing.ReadBoard, sharing.BoardPage,
    "The board as it is now. Read it before you choose work or an approach, since earlier updates may be "
    "stale. A large board shows only its newest notes, and a query searches them all.",
    role=Role.READ, offered_to=_members, effect=Effect.READS,
)
EXPAND_NOTE = _at(
    routes.EXPAND_NOTE, sharing.OneNote, sharing.Expanded,
    "The evidence behind a note that has a ref, 4,000 characters at most.",
    role=Role.READ, offered_to=_members, effect=Effect.READS,
)
RETRACT_NOTE = _at(
    routes.RETRACT_NOTE, sharing.OneNote, sharing.Retracted,
    "Withdraw a note of yours that proved wrong, or release a claim. The coordinator may retract any note.",
    role=Role.RUNNER, offered_to=_members, effect=Effect.DESTROYS,
)
SPAWN_WORKER = _at(
    routes.SPAWN_WORKER, subtasks.SpawnWorker, subtasks.Spawned,
    "Start a worker and go on at once. It shares a board with you and your other workers.",
    role=Role.ADMIN, adds_data=True, offered_to=_spawners, effect=Effect.SPAWNS,
)
DELEGATE_TASK = _at(
    routes.DELEGATE_TASK, subtasks.DelegateTask, subtasks.Delegated,
    "Start a worker and wait for its result. If it is not done in time, follow it with wait_tasks.",
    role=Role.ADMIN, adds_data=True, offered_to=_spawners, effect=Effect.SPAWNS,
)
SPAWN_TASK = _at(
    routes.SPAWN_TASK, subtasks.SpawnTask, subtasks.Queued,
    "Queue a durable task. It starts when its parents are done, and is retried if an attempt fails.",
    role=Role.ADMIN, adds_data=True, offered_to=_spawners, effect=Effect.SPAWNS,
)
LIST_TASKS = _at(
    routes.LIST_TASKS, subtasks.ListTasks, subtasks.Subtasks,
    "Your tasks and workers, with their results, and your mission if you have one.",
    role=Role.READ, offered_to=_spawners, effect=Effect.READS,
)
WAIT_TASKS = _at(
    routes.WAIT_TASKS, subtasks.WaitTasks, subtasks.Subtasks,
    "Wait until your tasks finish, one needs you, or the mission's round is judged. Then list them.",
    role=Role.READ, offered_to=_spawners, effect=Effect.READS,
)
CANCEL_TASK = _at(
    routes.CANCEL_TASK, subtasks.CancelTask, subtasks.Subtask,
    "Cancel a task or a worker, and whatever it spawned.",
    role=Role.ADMIN, offered_to=_spawners, effect=Effect.DESTROYS,
)
UNBLOCK_TASK = _at(
    routes.UNBLOCK_TASK, subtasks.UnblockTask, subtasks.Unblocked,
    "Resume a blocked task with what it asked for, or let a held one go on without its lost parents.",
    role=Role.ADMIN, offered_to=_spawners, effect=Effect.ADDS,
)
WORKER_CONTEXT = _at(
    routes.WORKER_CONTEXT, subtasks.AskContext, subtasks.WorkerContext,
    "Your task, its parents' results, earlier attempts, your claims and the board. Call it first, and "
    "whenever you lose track.",
    role=Role.READ, offered_to=_spawned, effect=Effect.READS,
)
WORKER_COMPLETE = _at(
    routes.WORKER_COMPLETE, subtasks.WorkerComplete, subtasks.Queued,
    "Finish your task and report to whoever spawned you. Post your notes first: you can write no more after.",
    role=Role.RUNNER, offered_to=_spawned,
)
WORKER_BLOCK = _at(
    routes.WORKER_BLOCK, subtasks.WorkerBlock, subtasks.Queued,
    "Stop until whoever spawned you supplies something that you cannot get yourself.",
    role=Role.RUNNER, offered_to=_spawned,
)
# fmt: on
