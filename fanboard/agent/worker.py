"""One attempt at one subtask."""

from contextlib import nullcontext

from fanboard.agent.conversation import Conversation, Ended, Idle
from fanboard.agent.history import History
from fanboard.agent.model import NoAnswer
from fanboard.agent.model_calls import ModelCaller, read_spending
from fanboard.agent.resources import Resources
from fanboard.agent.tools import kept_by
from fanboard.agent.tools.tool import AgentContext, LocalTool
from fanboard.client import AsyncSession
from fanboard_domain.arguments import Arguments, Prose
from fanboard_domain.board.evidence import excerpt
from fanboard_domain.work.subtasks import SubtaskStatus, WorkerContext

MAX_TURNS = 100
MAX_SILENT_TURNS = 3

_INSTRUCTIONS = """\
You are one worker among several, with one task. Act by calling tools. Your working folder is {folder}, \
and other workers may be in it too."""
_NUDGE = "No one reads that. Call a tool: go on with the task, or end it with worker_complete or give_up."


class GiveUp(Arguments):
    reason: Prose


async def _give_up(agent: AgentContext, asked: GiveUp) -> str:
    await agent.session.end("failed", agent.resources.secrets.mask(asked.reason))
    raise Ended(SubtaskStatus.FAILED)


_GIVE_UP = LocalTool("give_up", GiveUp, _give_up, "End this attempt as failed. A fresh one may follow.")


async def work(
    resources: Resources,
    session: AsyncSession,
    task: WorkerContext,
    prompt: str,
    history: History,
    idle: Idle = nullcontext,
) -> SubtaskStatus:
    """It goes on from its history. Gives done, blocked or failed, or running if its word is only a report.

    Raises `NoAnswer` if the model does not end its task, and `Conflict` if someone else ended the attempt.
    """
    await read_spending(resources.meter, session)
    model_caller = ModelCaller(resources, session, task.label, task.agent.model if task.agent else None)
    tools = [*kept_by(task.host_tools, read_only=resources.read_only), _GIVE_UP]
    talk = Conversation(AgentContext(resources, session, task.label, model_caller), history, tools, idle)
    try:
        await talk.begin(_INSTRUCTIONS.format(folder=resources.folder.root), prompt)
        silent = 0
        for _ in range(MAX_TURNS):
            silent = 0 if await talk.take_turn() else silent + 1
            if silent == MAX_SILENT_TURNS:
                said = excerpt(history.stored[-1]["content"])
                raise NoAnswer(f"The model stopped calling tools. It said: {said}")
            if silent:
                await history.add("user", _NUDGE)
    except Ended as ending:
        return SubtaskStatus(str(ending))
    raise NoAnswer(f"The task was not finished in {MAX_TURNS} turns.")
