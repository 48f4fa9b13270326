"""Following a job until nothing in it can move. It reads counts and the root's new events, not every task."""

import asyncio
import time
from datetime import timedelta
from typing import Protocol
from uuid import UUID

from fanboard.client import AsyncClient
from fanboard.jobs.task_lines import clock, counted, one_line, proof, span, tally, under_test
from fanboard.runner.lease import through_outages
from fanboard.runner.runner import Runner
from fanboard_domain.sessions.sessions import Event
from fanboard_domain.work.subtasks import SubtaskStatus
from fanboard_domain.work.watching import FanoutDetails, SubtaskSummary

_PAUSE_SECONDS = 0.4
# The service counts a job's tasks at each look, so a large job is looked at less often.
_PAUSE_SECONDS_A_TASK = 0.0008
# While its own runner is at work the job cannot end, and a log has that runner's lines at once.
_BUSY_SECONDS, _BUSY_SECONDS_IN_A_LOG = 0.6, 4
_UNTAKEN_SECONDS = 10
_REMINDER_SECONDS = 60
_ENDED_FOR_AN_ESTIMATE = 3

_NEWS = {
    "worker.complete": "is done",
    "worker.failed": "has failed",
    "worker.cancelled": "is cancelled",
    "task.blocked": "is blocked",
    "task.held": "is held by a task that failed or was cancelled",
    "task.accepted": "is accepted",
    "task.reopened": "is reopened",
    "task.retrying": "will be tried again",
    "task.conflict": "conflicted, and will be tried again",
    "task.postponed": "is postponed",
}
_LOGGED_BY_RUNNERS = {"worker.complete", "task.retrying", "task.conflict"}


class JobView(Protocol):
    @property
    def room(self) -> int:
        """How many of the running tasks it wants to be shown."""

    def say(self, line: str) -> None: ...

    def show(self, job: FanoutDetails, running: list[SubtaskSummary], notices: list[str]) -> None: ...


class JobFollower:
    def __init__(
        self,
        client: AsyncClient,
        job: FanoutDetails,
        tasks: list[SubtaskSummary],
        view: JobView,
        runner: Runner | None,
    ) -> None:
        self._root, self._view = client.session(job.group_id), view
        self._runner = runner
        self._names = {str(task.task_id): task.shown_name for task in tasks}
        self._last_event_id = job.last_event_id
        self._waiting: str | None = None
        self._said_at = self._busy_at = self._began_at = self._moved_at = time.monotonic()
        self._left = self._left_at_first = _open_tasks(job)

    async def follow(self) -> None:
        while True:
            job = await through_outages(self._look, self._view.say)
            if not job.can_move:
                return
            await asyncio.sleep(_PAUSE_SECONDS + job.total * _PAUSE_SECONDS_A_TASK)
            if self._runner and (under_way := self._runner.under_way):
                await asyncio.wait(
                    under_way, timeout=_BUSY_SECONDS if self._view.room else _BUSY_SECONDS_IN_A_LOG
                )

    async def _look(self) -> FanoutDetails:
        job = await self._root.fanout()
        if job.last_event_id > self._last_event_id or not job.can_move:
            for event in await self._root.events(after=self._last_event_id):
                self._last_event_id, self._busy_at = event.id, time.monotonic()
                if event.type in _NEWS and not self._is_in_runners_log(event):
                    self._say(self._news(event))
        waiting, outlook = self._why_waiting(job), [under_test(job), self._time_left(job)]
        if waiting and waiting != self._waiting:
            self._say(waiting)
        elif time.monotonic() - self._said_at > _REMINDER_SECONDS:
            self._say(" ".join(filter(None, [f"{tally(job)}.", waiting, *outlook])))
        self._waiting = waiting
        notices = [each for each in (self._runner_waiting() or waiting, *outlook) if each]
        self._view.show(job, await self._running(), notices)
        return job

    def _time_left(self, job: FanoutDetails) -> str | None:
        """At the pace since it began to follow, as of the last task that ended, since they end in batches."""
        now, left = time.monotonic(), _open_tasks(job)
        if left != self._left:
            self._left, self._moved_at = left, now
        if (ended := self._left_at_first - left) < _ENDED_FOR_AN_ESTIMATE or not left or job.paused:
            return None
        seconds = (self._moved_at - self._began_at) / ended * left - (now - self._moved_at)
        return f"About {span(seconds)} left." if seconds > 1 else None

    def _runner_waiting(self) -> str | None:
        return self._runner.waiting if self._runner else None

    def _is_in_runners_log(self, event: Event) -> bool:
        if self._runner is None or event.type not in _LOGGED_BY_RUNNERS:
            return False
        return UUID(event.data["worker_id"]) in self._runner.attempt_ids

    async def _running(self) -> list[SubtaskSummary]:
        if not self._view.room:
            return []
        return (
            await self._root.task_page(status=SubtaskStatus.RUNNING, at_work=True, limit=self._view.room)
        ).items

    def _why_waiting(self, job: FanoutDetails) -> str | None:
        due = job.in_pilot if job.paused else job.count(SubtaskStatus.READY) - job.delayed
        if job.count(SubtaskStatus.RUNNING) or not due or self._runner_waiting():
            self._busy_at = time.monotonic()
        if job.awaits_fix_from and due and not job.paused:
            self._busy_at = time.monotonic()
            return f"New tasks wait for {job.awaits_fix_from} to mend a failure that they would meet too."
        if job.count(SubtaskStatus.RUNNING):
            return job.paused and f"{job.paused} The attempts under way go on."
        if due and time.monotonic() - self._busy_at > _UNTAKEN_SECONDS:
            needs = ["its own --check"] * job.needs_check + [f"--merge-into {job.merge_into}"] * bool(
                job.merge_into
            )
            needs += ["--remote"] * job.needs_remote
            able = f" with {' and '.join(needs)}" if needs else ""
            able += " in the job's own repository" * bool(job.repository)
            return f"Waiting for a runner{able}: none has taken the {counted(due, 'ready task')}."
        if job.awaits_audit and not (job.count(SubtaskStatus.READY) or self._runner):
            return "Waiting for a runner to check the done tasks again, on the branch's tip."
        if job.delayed_until and not due:
            delayed = counted(job.delayed, "task")
            return f"Waiting until {clock(job.delayed_until)}, with {delayed} backing off or postponed."
        return None

    def _news(self, event: Event) -> str:
        data = event.data
        line = f"{self._names.get(data['task_id'], data['task_id'])} {_NEWS[event.type]}"
        if wait := data.get("retry_in_seconds"):
            line += f" until {clock(event.created_at + timedelta(seconds=wait))}"
        line = ", ".join([line, *proof(data.get("checked", False), data.get("commit"))])
        return f"{line}: {one_line(data['reason'])}" if data.get("reason") else f"{line}."

    def _say(self, line: str) -> None:
        self._said_at = time.monotonic()
        self._view.say(line)


def _open_tasks(job: FanoutDetails) -> int:
    return sum(map(job.count, (SubtaskStatus.TODO, SubtaskStatus.READY, SubtaskStatus.RUNNING))) - job.held
