"""A mission on Claude Code or Codex: one conversation coordinates, and a runner starts the workers."""

import asyncio
import os
from contextlib import suppress
from functools import partial
from pathlib import Path
from uuid import UUID

from fanboard.client import AsyncSession
from fanboard.harness.agent.budget import Meter, Spent, workers_account
from fanboard.harness.agent.coordinator import NUDGE, Stalled
from fanboard.harness.agent.resources import User
from fanboard.harness.agent.team import Members
from fanboard.harness.agent.waiting import Standing, SubtaskWaiter, is_under_way, standing
from fanboard.harness.named_agents.choice import AgentChoice
from fanboard.harness.runner import agent_output
from fanboard.harness.runner.guard import Guard
from fanboard.harness.runner.launch import without_keys, write_private
from fanboard.harness.runner.program import Launch, run_program, tail
from fanboard.harness.runner.runner import Runner
from fanboard_domain.errors import Conflict, Invalid
from fanboard_domain.missions.missions import MissionStatus
from fanboard_domain.sessions.sessions import COORDINATOR_LABEL
from fanboard_domain.work.attempts import SPENT_EVENT, AgentUsage

MAX_FRUITLESS_RUNS = 5
_PAUSED_SECONDS = 1
_REASON_CHARS = 2000

# A program gives its bill when it exits, so one that waited inside its run would spend unseen by the budget.
_WAITING = """\
# Waiting

The playbook's tools are those of the MCP server `fanboard`. Where it says to wait, end your turn instead of \
calling `wait_tasks`. You are woken with the news as soon as there is any. No user is there to ask."""
_TAKING_OVER = "You take over from an earlier coordinator. Call `list_tasks` before you spawn anything."


class NamedAgentTeam:
    # For the programs' last words, which hold their bills.
    wind_up_seconds: float = 40

    def __init__(
        self,
        url: str,
        root: AsyncSession,
        agent: AgentChoice,
        runner: Runner | None,
        folder: Path,
        meter: Meter,
        user: User,
        guard: Guard,
    ) -> None:
        self._url, self._root, self._agent, self._runner = url, root, agent, runner
        self._folder, self._meter, self._user, self._guard = folder, meter, user, guard
        self._conversation: str | None = None
        self._billed = AgentUsage()
        self._in_order = asyncio.Lock()

    @property
    def held(self) -> set[UUID]:
        return set()  # A runner hands back its own.

    async def work(self, running: set[UUID]) -> None:
        if self._runner is None:
            await asyncio.Event().wait()
            return
        self._runner.group_id = self._root.id
        self._runner.on_usage = partial(self._charge, workers_account(self._root.id))
        working = asyncio.create_task(self._runner.run())
        try:
            await asyncio.shield(working)
        except Invalid as fault:
            raise Stalled(f"The runner stopped: {fault.detail}") from None
        finally:
            self._runner.stop()
            await asyncio.wait([working])

    async def coordinate(self, members: Members) -> None:
        root, waiter = self._root, SubtaskWaiter(self._root)
        toolset, mission, token = await root.tools(), await root.mission(), await root.create_token()
        playbook = "\n".join([*(skill.content for skill in toolset.skills), _WAITING])
        opening = f"# Goal\n\n{mission.goal}\n\n# Rubric\n\n{mission.rubric}"

        news: str | None = ""
        before, fruitless = list[Standing](), 0
        while (listing := await root.list_tasks()).mission and listing.mission.status.is_open:
            if listing.mission.status is MissionStatus.PAUSED:
                await asyncio.sleep(_PAUSED_SECONDS)
            elif news is None:
                news = f"# News\n\n{await waiter.wait() if is_under_way(listing) else NUDGE}"
            else:
                now = [standing(task) for task in listing.tasks]
                before, fruitless = now, fruitless + 1 if now == before else 1
                if fruitless > MAX_FRUITLESS_RUNS:
                    raise Stalled(f"The coordinator ran {MAX_FRUITLESS_RUNS} times, and no task moved.")
                start = [] if self._conversation else [opening, _TAKING_OVER if listing.tasks else ""]
                update = await root.update()
                prompt = "\n\n".join(filter(None, [*start, news, update.content if update else ""]))
                await self._run_coordinator(playbook, prompt, token)
                news = None
        if self._runner:
            await self._runner.settle()

    async def _run_coordinator(self, playbook: str, prompt: str, token: str) -> None:
        await self._meter.enforce()
        async with self._guard.scratch() as scratch:
            arguments = [
                self._agent.program,
                *self._agent.for_coordinator(playbook, self._conversation, scratch),
            ]
            session = {"FANBOARD_URL": self._url, "FANBOARD_TOKEN": token, "FANBOARD_HOME": str(scratch)}
            source = write_private(scratch / "prompt.md", prompt)
            launch = Launch(arguments, self._folder, without_keys(os.environ) | session, None, source)
            ran = await run_program(launch, self._guard)
        if usage := agent_output.usage_of(ran.output, ran.errors):
            await self._charge(self._root.id, _beyond(usage, self._billed) if self._conversation else usage)
            self._billed = usage
        if ran.status != 0:
            why = agent_output.quota_message(ran.output, ran.errors) or agent_output.reason_for(
                ran, _REASON_CHARS
            )
            raise Stalled(f"The coordinator stopped. {why}")
        self._conversation = agent_output.conversation_of(ran.output) or self._conversation
        self._user.tell(COORDINATOR_LABEL, tail(agent_output.summary_of(ran.output), _REASON_CHARS))

    async def _charge(self, account: UUID, usage: AgentUsage) -> None:
        """A worker's session may end before its program does, so the root records both accounts.

        They stay apart, because a report adds each attempt's bill to the root's own.
        """
        meter, root = self._meter, self._root
        is_unpriced = usage.cost is None
        spent = Spent(runs=1, tokens=usage.tokens or 0, dollars=usage.cost or 0, unpriced_calls=is_unpriced)
        meter.note(account, meter.of(account) + spent)
        async with self._in_order:
            own, workers = meter.of(root.id).model_dump(), meter.of(workers_account(root.id)).model_dump()
            with suppress(Conflict):  # Someone has ended the root.
                await root.append_event(SPENT_EVENT, own | {"workers": workers})


def _beyond(total: AgentUsage, earlier: AgentUsage) -> AgentUsage:
    """A conversation that is resumed gives its bill from its start."""
    return AgentUsage(
        tokens=max((total.tokens or 0) - (earlier.tokens or 0), 0),
        cost=None if total.cost is None else max(total.cost - (earlier.cost or 0), 0),
    )
