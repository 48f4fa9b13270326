"""Where the service has no model for rounds, a fresh run of the mission's own agent judges each."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NoReturn

from fanboard.agent.budget import Meter, Spent
from fanboard.client import AsyncClient, AsyncSession
from fanboard.missions.coordinator import Stalled
from fanboard.runner.agents.agent import Judge, last_object
from fanboard.runner.lease import perform
from fanboard.runner.options import DEFAULT_TIMEOUT_SECONDS
from fanboard.runner.site import Site
from fanboard.runner.workspace.clone import Clone
from fanboard_domain import operations
from fanboard_domain.errors import Conflict
from fanboard_domain.missions.judging import INSTRUCTIONS, read_evaluation
from fanboard_domain.missions.missions import Evaluation, OwnVerdict
from fanboard_domain.work.attempts import SPENT_EVENT, Ending

_LOOK_SECONDS = 0.5
_TRIES = 3


@dataclass(frozen=True, slots=True)
class OwnJudge:
    client: AsyncClient
    root: AsyncSession
    site: Site
    agent: Judge
    meter: Meter

    async def run(self) -> NoReturn:
        while True:
            asked = await perform(self.client, operations.GET_OPEN_ROUND, self.root.id, operations.Nothing())
            if asked.task_id and asked.question:
                verdict = OwnVerdict(task_id=asked.task_id, **dict(await self._evaluate(asked.question)))
                with suppress(Conflict):  # The mission has been paused or has ended.
                    await perform(self.client, operations.RECORD_OWN_VERDICT, self.root.id, verdict)
            await asyncio.sleep(_LOOK_SECONDS)

    async def _evaluate(self, question: str) -> Evaluation:
        site, prompt = self.site, f"# Your role\n\n{INSTRUCTIONS}\n\n# The round\n\n{question}\n"
        for _ in range(_TRIES):
            async with site.workspace() as workspace:
                if site.branch and isinstance(workspace, Clone):
                    await workspace.check_out(await site.branch.tip())
                view = replace(await workspace.view(), is_writable=False)
                report = await self.agent.judge(prompt, site.sandbox, view, DEFAULT_TIMEOUT_SECONDS, None)
            if report.usage:
                root, meter = self.root, self.meter
                meter.note(root.id, meter.of(root.id) + Spent.on_runs(1, report.usage, are_over=True))
                await root.append_event(SPENT_EVENT, meter.of(root.id).model_dump())
            if report.ending is Ending.DONE and (evaluation := read_evaluation(last_object(report.text))):
                return evaluation
        raise Stalled(f"The round's judge gave no verdict in {_TRIES} runs. It said: {report.text[-500:]}")
