"""The loop itself: take the board's update, ask the model, and carry out the tools that it calls."""

import json
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any

from fanboard.agent.compaction import compact
from fanboard.agent.history import History, arguments_of
from fanboard.agent.model import NoAnswer, TooLong, Turn
from fanboard.agent.tools.tool import AgentContext, LocalTool
from fanboard.agent.waiting import SubtaskWaiter
from fanboard.for_model import answer_for_model, arguments_for_model
from fanboard_domain import operations as ops
from fanboard_domain.board.evidence import excerpt
from fanboard_domain.errors import Busy, FanboardError, NotFound, Unauthorized, Unavailable
from fanboard_domain.sessions.toolsets import Toolset
from fanboard_domain.tool_calls import ToolCall
from fanboard_domain.work.subtasks import Delegated

Idle = Callable[[], AbstractContextManager[None]]
"""Entered while an agent only waits for what it spawned."""

_RESULT_CHARS = 40_000
_TOLD_CHARS = 160
_INTERRUPTED = (
    "You were restarted, and this call may or may not have taken effect. Check before repeating it."
)
_MAX_CUT_OFFS = 3
_CUT_OFF = (
    "Your last reply reached the limit on its length. It was discarded, and none of its calls were made. "
    "Do less in one reply: write a long file in parts, for example."
)


class Ended(Exception):
    """The agent has ended its own session. The message says how."""


class Conversation:
    def __init__(
        self,
        agent: AgentContext,
        history: History,
        tools: Iterable[LocalTool[AgentContext, Any]],
        idle: Idle = nullcontext,
    ) -> None:
        self._agent, self._session, self._idle = agent, agent.session, idle
        self._local = {tool.name: tool for tool in tools}
        self.history = history
        self.waiter = SubtaskWaiter(agent.session)

    async def begin(self, instructions: str, assignment: str) -> None:
        """Write the opening, or pick up where a process that was killed left off."""
        for role, content in [("system", instructions), ("user", assignment)][len(self.history.messages) :]:
            await self.history.add(role, content)
        for position, call in enumerate(self.history.unanswered):
            # Calls run in order, so only the first can have started. A note's text was never stored.
            tool = self._local.get(call.name)
            if call.name == ops.SHARE_NOTE.name or (position == 0 and tool and not tool.repeatable):
                await self.history.add_result(call, _INTERRUPTED)
            else:
                await self._answer(call)

    async def take_turn(self) -> bool:
        """False if the model called no tool."""
        with suppress(NotFound):  # There is no board before the first spawn.
            if update := await self._session.update(after=self.history.last_update_id):
                await self.history.add_update(update.event_id, update.content)
        served = [tool for tool in (await self._session.tools()).tools if tool.name in ops.TOOLS]
        tools = Toolset(tools=served + [tool.declared for tool in self._local.values()], skills=[])
        turn = await self._whole_reply(tools.for_openai())
        if turn.text.strip():
            self._tell(turn.text)
        for call in turn.calls:
            await self._answer(call)
        return bool(turn.calls)

    async def _whole_reply(self, tools: list[dict[str, Any]]) -> Turn:
        for _ in range(_MAX_CUT_OFFS):
            if not (turn := await self._reply(tools)).cut_off:
                return turn
            self._tell("A reply was cut off, and discarded.")
        raise NoAnswer(
            f"{_MAX_CUT_OFFS} replies in a row were cut off. Raise max_tokens in FANBOARD_AGENT_OPTIONS."
        )

    async def _reply(self, tools: list[dict[str, Any]]) -> Turn:
        history, model_caller = self.history, self._agent.model_caller
        try:
            if not history.lost_reasoning:
                return await model_caller.ask(history.messages, tools, self._keep)
        except TooLong:
            if not history.has_replies:
                raise
        self._tell("Compacting its history.")
        await compact(history, self._session, model_caller)
        return await model_caller.ask(history.messages, tools, self._keep)

    async def _keep(self, turn: Turn) -> None:
        """A call that was cut off may still parse, as half a file or half a command."""
        await (self.history.add("user", _CUT_OFF) if turn.cut_off else self.history.add_reply(turn))

    async def _answer(self, call: ToolCall) -> None:
        self._tell(call.name if call.name == ops.SHARE_NOTE.name else f"{call.name} {call.arguments}")
        try:
            result = await self._carry_out(call.name, arguments_of(call))
        except (Busy, Unavailable, Unauthorized):
            raise  # The model can do nothing about these, and asking again under a new id might spawn twice.
        except FanboardError as refusal:
            result = f"Error: {excerpt(refusal.detail, _RESULT_CHARS)}"
        await self.history.add_result(call, result)

    async def _carry_out(self, name: str, arguments: dict[str, Any]) -> str:
        if tool := self._local.get(name):
            return excerpt(await tool.call(self._agent, arguments), _RESULT_CHARS)
        if name == ops.WAIT_TASKS.name:
            task_ids = ops.WAIT_TASKS.parse(arguments).task_ids
            with self._idle():
                return await self.waiter.wait(task_ids)
        if name == ops.DELEGATE_TASK.name:
            child = Delegated.model_validate(await self._served(name, arguments | {"wait_seconds": 0}))
            with self._idle():
                return await self.waiter.wait([child.worker_id])
        result = await self._served(name, arguments)
        if name in (ops.WORKER_COMPLETE.name, ops.WORKER_BLOCK.name):
            raise Ended(result["status"])
        return excerpt(json.dumps(answer_for_model(result), ensure_ascii=False), _RESULT_CHARS)

    async def _served(self, name: str, arguments: dict[str, Any]) -> dict[str, Any]:
        arguments = arguments_for_model(name, arguments, str(self._agent.resources.folder.root))
        return await self._session.call_tool(name, arguments, request_id=self.history.next_request_id)

    def _tell(self, text: str) -> None:
        line = " ".join(text.split())
        self._agent.resources.user.tell(
            self._agent.label, line[:_TOLD_CHARS] + "..." * (len(line) > _TOLD_CHARS)
        )
