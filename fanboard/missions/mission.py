"""Running a whole mission: its coordinator, this process's workers, and a watch on both."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from uuid import UUID

from pydantic import BaseModel

from fanboard.agent.budget import Meter, OverBudget
from fanboard.agent.model import NoAnswer
from fanboard.agent.resources import User
from fanboard.agent.tools import LOCAL_TOOLS
from fanboard.agent.waiting import is_moving
from fanboard.client import AsyncClient, AsyncSession
from fanboard.concurrency import first_of
from fanboard.missions.builtin_coordinator import BuiltinCoordinator
from fanboard.missions.coordinator import Coordinator, Stalled, coordinate
from fanboard.missions.named_coordinator import NamedCoordinator
from fanboard.missions.own_judge import OwnJudge
from fanboard.missions.progress import MissionProgress, ProgressReader
from fanboard.missions.round_checks import MissionCheck, RoundChecks
from fanboard.missions.workers import Workers
from fanboard.runner.agents.builtin import Builtin, SandboxedShell
from fanboard.runner.agents.named import Named
from fanboard.runner.halt import Halt
from fanboard.runner.site import Site
from fanboard_domain.arguments import made_storable
from fanboard_domain.board.evidence import excerpt
from fanboard_domain.errors import Conflict, Invalid
from fanboard_domain.missions.missions import MissionStatus, Start, read_command
from fanboard_domain.work.usage import Budget

_SAVED_OPTIONS_EVENT = "agent.terms"
_LOOK_SECONDS = 0.5
_TITLE_CHARS = 120
_REASON_CHARS = 2000


class SavedOptions(BaseModel):
    """What a resumed run must not forget. `endpoint` is a digest, since a URL may hold a password."""

    folder: str
    budget: Budget | None
    agent: str = "builtin"
    model: str | None
    endpoint: str | None
    merge_into: str | None = None
    protect: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class MissionOutcome:
    """`stopped` says why this process left a mission that is still open."""

    progress: MissionProgress
    stopped: str | None


async def start(
    client: AsyncClient,
    command: str,
    max_rounds: int,
    *,
    needs_check: bool,
    has_own_judge: bool,
    topic: str | None = None,
) -> AsyncSession:
    """Every local tool is declared. The service decides which of them the coordinator keeps."""
    wanted = read_command(command)
    assert isinstance(wanted, Start)
    tools = [tool.declared.model_dump() for tool in LOCAL_TOOLS.values()]
    title = wanted.goal.splitlines()[0][:_TITLE_CHARS]
    root = await client.create_session(title, tools=tools, board={"mode": "rolling", "topic": topic})
    await root.command(command, max_rounds=max_rounds, needs_check=needs_check, has_own_judge=has_own_judge)
    return root


async def last_saved_options(root: AsyncSession) -> SavedOptions:
    await root.mission()
    if not (events := await root.events(type=_SAVED_OPTIONS_EVENT)):
        raise Invalid(f"Another program coordinates mission {root.id}, so there is no history to resume.")
    return SavedOptions.model_validate(events[-1].data)


class MissionRun:
    def __init__(
        self,
        client: AsyncClient,
        root: AsyncSession,
        site: Site,
        agent: Builtin | Named,
        slots: int,
        meter: Meter,
        user: User,
        show: Callable[[MissionProgress], None],
        check: MissionCheck | None = None,
    ) -> None:
        self._client, self._root, self._site, self._agent = client, root, site, agent
        self._meter, self._user, self._show = meter, user, show
        self._workers = (
            Workers(client, root, site, agent, slots, partial(user.tell, "Workers")) if slots else None
        )
        self._progress_reader = ProgressReader(client, root, meter)
        self._check, self._round_checks = check, RoundChecks(root, user.tell)

    async def run(self, saved: SavedOptions, interrupted: asyncio.Event) -> MissionOutcome:
        """Until the mission ends. If this process must stop sooner, it leaves the mission paused."""
        progress, stopped = await self._show_progress(), None
        if progress.mission.status.is_open:
            stopped = await self._drive(progress, saved, interrupted)
            progress = await self._show_progress()
        if progress.mission.status.is_open:
            return MissionOutcome(progress, stopped)
        with suppress(Conflict):  # A board is purged only once its root has ended.
            await self._root.end(
                "completed" if progress.mission.status is MissionStatus.SATISFIED else "failed"
            )
        return MissionOutcome(progress, None)

    async def _drive(self, progress: MissionProgress, saved: SavedOptions, interrupted: asyncio.Event) -> str:
        root = self._root
        self._meter.excuse_unpriced_calls()
        await root.append_event(_SAVED_OPTIONS_EVENT, saved.model_dump(mode="json"))
        await root.command("/mission resume")
        try:
            await self._run_all(progress, interrupted)
            why = "Interrupted."
        except OverBudget as limit:
            await self._pause(str(limit))
            progress = await self._progress_reader.read()
            await self._hand_back(progress.running)  # Other runners' agents spend it too.
            return str(limit)
        except (Stalled, NoAnswer) as trouble:
            why = str(trouble)
        except Halt as halt:
            why = halt.detail
        await self._pause(why)
        return why

    async def _run_all(self, progress: MissionProgress, interrupted: asyncio.Event) -> None:
        async with self._site.sandbox.scratch() as scratch:
            coordinator = await self._coordinator(scratch)
            judge = OwnJudge(self._client, self._root, self._site, self._agent, self._meter)
            try:
                await first_of(
                    self._watch(coordinator.wind_up_seconds),
                    self._coordinate(coordinator),
                    interrupted.wait(),
                    *([judge.run()] if progress.mission.has_own_judge else []),
                    *([self._workers.work(progress.running)] if self._workers else []),
                    *([self._round_checks.run(self._check)] if self._check else []),
                )
            except Halt:
                await self._meter.enforce()  # That may be why.
                raise

    async def _coordinator(self, scratch: Path) -> Coordinator:
        agent, sandbox, view = self._agent, self._site.sandbox, await self._site.own_folder()
        if isinstance(agent, Named):
            return NamedCoordinator(agent, self._root, sandbox, view, self._meter, self._user)
        resources = agent.resources(SandboxedShell(sandbox, view, scratch, {}))
        return BuiltinCoordinator(resources, self._root, self._progress_reader.sessions)

    async def _coordinate(self, coordinator: Coordinator) -> None:
        await coordinate(self._root, coordinator)
        if self._workers:
            await self._workers.settle()

    async def _watch(self, wind_up_seconds: float) -> None:
        while (progress := await self._show_progress()).mission.status.is_open:
            self._round_checks.notice(progress.mission)
            # With no work left nothing more is spent, and a verdict may be on its way.
            if any(is_moving(branch.task) for branch in progress.branches):
                await self._meter.enforce()
            await asyncio.sleep(_LOOK_SECONDS)
        await asyncio.sleep(wind_up_seconds)

    async def _show_progress(self) -> MissionProgress:
        progress = await self._progress_reader.read()
        self._show(progress)
        return progress

    async def _pause(self, why: str) -> None:
        with suppress(Conflict):  # It has ended.
            await self._root.command(
                "/mission pause", reason=excerpt(made_storable(why), _REASON_CHARS).strip() or None
            )

    async def _hand_back(self, attempts: set[UUID]) -> None:
        for session_id in attempts:
            with suppress(Conflict):
                await self._client.session(session_id).release_lease()
