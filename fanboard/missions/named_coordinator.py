"""Claude Code or Codex as a mission's coordinator. A turn is one run, and each resumes the last."""

from contextlib import suppress
from dataclasses import replace

from fanboard.agent.budget import Meter, Spent
from fanboard.agent.resources import User
from fanboard.agent.waiting import SubtaskWaiter
from fanboard.client import AsyncSession
from fanboard.concurrency import uninterrupted
from fanboard.missions.coordinator import Stalled
from fanboard.runner.agents.named import Named
from fanboard.runner.agents.output import Output
from fanboard.runner.process.program import tail
from fanboard.runner.process.sandbox import Sandbox
from fanboard.runner.process.view import View
from fanboard_domain.errors import Conflict
from fanboard_domain.sessions.sessions import COORDINATOR_LABEL
from fanboard_domain.work.attempts import SPENT_EVENT, Ending
from fanboard_domain.work.subtasks import Subtasks
from fanboard_domain.work.usage import Usage

_REASON_CHARS = 2000

# Its bill is taken when it exits, so one that waited inside its run would spend unseen by the budget.
_WAITING = """\
# Waiting

The playbook's tools are those of the MCP server `fanboard`. Where it says to wait, end your turn instead of \
calling `wait_tasks`. You are woken with the news as soon as there is any. No user is there to ask."""
_TAKING_OVER = "You take over from an earlier coordinator. Call `list_tasks` before you spawn anything."


class NamedCoordinator:
    most_fruitless_turns = 5
    wind_up_seconds: float = 40

    def __init__(
        self, agent: Named, root: AsyncSession, sandbox: Sandbox, view: View, meter: Meter, user: User
    ) -> None:
        self._agent, self._root, self._sandbox, self._meter, self._user = agent, root, sandbox, meter, user
        self._view = replace(view, is_writable=False)
        self.waiter = SubtaskWaiter(root)
        self._playbook = self._opening = self._token = ""
        self._news: str | None = ""
        self._conversation: str | None = None
        self._billed = Usage()

    @property
    def awaits_news(self) -> bool:
        return self._news is None

    async def begin(self) -> None:
        root = self._root
        toolset, mission, self._token = await root.tools(), await root.mission(), await root.create_token()
        self._playbook = "\n".join([*(skill.content for skill in toolset.skills), _WAITING])
        self._opening = f"# Goal\n\n{mission.goal}\n\n# Rubric\n\n{mission.rubric}"

    async def hear(self, news: str) -> None:
        self._news = f"# News\n\n{news}"

    async def take_turn(self, listing: Subtasks) -> None:
        start = [] if self._conversation else [self._opening, _TAKING_OVER if listing.tasks else ""]
        update = await self._root.update()
        await self._run("\n\n".join(filter(None, [*start, self._news, update.content if update else ""])))
        self._news = None

    async def _run(self, prompt: str) -> None:
        await self._meter.enforce()
        agent, sandbox, output = self._agent, self._sandbox, self._agent.output(None)
        role = agent.coordinating(self._playbook, self._conversation, is_sandboxed=bool(sandbox.bubblewrap))
        async with sandbox.scratch() as scratch:
            program = agent.program(
                role, prompt, scratch, {"FANBOARD_URL": agent.url, "FANBOARD_TOKEN": self._token}
            )
            try:
                ran = await sandbox.run(program, self._view, agent.grant, scratch, output)
            finally:
                await uninterrupted(self._charge(output))
        report = output.report(ran, sandbox.secrets)
        if report.ending is not Ending.DONE:
            raise Stalled(f"The coordinator stopped. {tail(report.text, _REASON_CHARS)}")
        self._conversation = output.conversation or self._conversation
        self._user.tell(COORDINATOR_LABEL, tail(report.text, _REASON_CHARS))

    async def _charge(self, output: Output) -> None:
        """A conversation that is resumed gives its bill from its start."""
        if usage := await output.usage():
            meter, root = self._meter, self._root
            new, self._billed = usage.beyond(self._billed) if self._conversation else usage, usage
            meter.note(root.id, meter.of(root.id) + Spent.on_runs(1, new, are_over=True))
            with suppress(Conflict):  # Someone has ended the root.
                await root.append_event(SPENT_EVENT, meter.of(root.id).model_dump())
