"""Following a whole fan-out from outside: its tree, its board, and what its agents have spent."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from uuid import UUID, uuid5

from fanboard.agent.budget import Meter, Spent
from fanboard.agent.model_calls import read_spending
from fanboard.client import AsyncClient, AsyncSession
from fanboard_domain.board.sharing import BoardChange
from fanboard_domain.errors import NotFound
from fanboard_domain.missions.missions import Mission
from fanboard_domain.work.subtasks import OVER, Subtask, SubtaskKind, SubtaskStatus
from fanboard_domain.work.watching import SubtaskSummary


@dataclass(frozen=True, slots=True)
class TreeNode:
    task: Subtask
    depth: int
    label: str | None


@dataclass(frozen=True, slots=True)
class MissionProgress:
    """`branches` are in reading order: each task, and then what it spawned."""

    mission: Mission
    branches: list[TreeNode]
    notes: list[BoardChange]
    spent: Spent

    @property
    def running(self) -> set[UUID]:
        tasks = (branch.task for branch in self.branches)
        return {task.session_id for task in tasks if task.session_id and task.status is SubtaskStatus.RUNNING}


@dataclass(slots=True)
class _Attempt:
    label: str
    after: int = 0
    read_to_end: bool = False
    spawned: list[Subtask] = field(default_factory=list)


class ProgressReader:
    """Spending is read from the service, so it takes in agents on any machine."""

    def __init__(self, client: AsyncClient, root: AsyncSession, meter: Meter) -> None:
        self._client, self._root, self._meter = client, root, meter
        self._attempts: dict[UUID, _Attempt] = {}
        self._of_task: dict[UUID, list[UUID]] = {}
        self._root_after = 0

    def sessions(self) -> Iterator[AsyncSession]:
        return map(self._client.session, list(self._attempts))

    async def read(self) -> MissionProgress:
        totals = await self._root.all_tasks()  # First, so that they count no attempt that the listing lacks.
        listing = await self._root.list_tasks()
        mission = listing.mission or await self._root.mission()
        self._root_after = await read_spending(self._meter, self._root, self._root_after)
        branches = await self._branches(listing.tasks, 0)
        for task in totals:
            self._note_programs(task)
        notes = (await self._root.changes()).changes if listing.tasks else []
        return MissionProgress(mission, branches, notes, self._meter.total)

    def _note_programs(self, task: SubtaskSummary) -> None:
        """What its total has beyond the built-in agent's calls, which were read after it."""
        calls = sum(map(self._meter.of, self._of_task.get(task.task_id, ())), Spent())
        if task.task_id in self._of_task and (
            (rest := task.beyond(calls.usage)).tokens or (rest.cost and not calls.calls)
        ):
            runs = Spent.on_runs(task.runs, rest, are_over=task.status in OVER)
            self._meter.note(uuid5(task.task_id, "programs"), runs)

    async def _branches(self, tasks: list[Subtask], depth: int) -> list[TreeNode]:
        branches = []
        for task in tasks:
            with suppress(NotFound):  # Someone deleted one of its sessions.
                await self._catch_up(task)
            attempts = [self._attempts[session_id] for session_id in self._of_task.get(task.task_id, ())]
            branches.append(TreeNode(task, depth, attempts[-1].label if attempts else None))
            for attempt in attempts:
                branches += await self._branches(attempt.spawned, depth + 1)
        return branches

    async def _catch_up(self, task: Subtask) -> None:
        if task.session_id and task.session_id not in self._attempts:
            latest = await self._client.session(task.session_id).worker_context()
            labels = {earlier.session_id: earlier.label for earlier in latest.earlier_attempts}
            labels[latest.session_id] = latest.label
            self._attempts = {each: _Attempt(label) for each, label in labels.items()} | self._attempts
            self._of_task[task.task_id] = list(labels)
        for session_id in self._of_task.get(task.task_id, ()):
            attempt, session = self._attempts[session_id], self._client.session(session_id)
            if not attempt.read_to_end:
                state = await session.get()
                attempt.after = await read_spending(self._meter, session, attempt.after)
                if task.kind is SubtaskKind.DELEGATE and state.config.coordinator:
                    attempt.spawned = (await session.list_tasks()).tasks
                attempt.read_to_end = state.ended_at is not None and all(map(_is_over, attempt.spawned))


def _is_over(task: Subtask) -> bool:
    return task.status in OVER
