"""Pydantic AI: each run is a worker. The hooks are those of a capability."""

from dataclasses import replace
from typing import Any

from pydantic_ai import AgentRunResult, DeferredToolRequests, FunctionToolset, RunContext, Tool
from pydantic_ai.capabilities import AbstractCapability, WrapRunHandler
from pydantic_ai.messages import (
    ModelMessage,
    ModelRequest,
    ModelRequestPart,
    ModelResponse,
    RetryPromptPart,
    TextPart,
    ToolReturnPart,
    UserPromptPart,
)

from fanboard.adapters.fanout import BaseFanout
from fanboard.adapters.worker import INSTRUCTIONS, PAUSED, TOOLS, ToolOutput, Worker
from fanboard.client import Session
from fanboard_domain.tool_calls import AFTER_RESULTS

__all__ = ["Fanout"]


class Fanout(BaseFanout):
    def capability(self) -> AbstractCapability[Any]:
        """For the `capabilities` of an agent, or of one run."""
        return _Board(self.root)


class _Board(AbstractCapability[Any]):
    """Each run has a copy of its own, with that run's worker."""

    _worker: Worker

    def __init__(self, root: Session) -> None:
        self._root = root

    @classmethod
    def get_serialization_name(cls) -> None:
        """It holds a connection, so no agent's spec can describe it."""

    async def for_run(self, ctx: RunContext[Any]) -> "_Board":
        return _Board(self._root)

    def get_instructions(self) -> str:
        return INSTRUCTIONS

    def get_toolset(self) -> FunctionToolset[Any]:
        return FunctionToolset(list(map(self._board_tool, TOOLS)))

    async def wrap_run(self, ctx: RunContext[Any], *, handler: WrapRunHandler) -> AgentRunResult[Any]:
        async with Worker(self._root, _goal(ctx)) as self._worker:
            result = await handler()
            if isinstance(result.output, DeferredToolRequests):
                self._worker.ending = PAUSED
            else:
                self._worker.complete(result.output)
            return result

    async def process_history(self, ctx: RunContext[Any], messages: list[ModelMessage]) -> list[ModelMessage]:
        """It runs before each request, and what it adds stays in the history."""
        *earlier, request = messages
        if not isinstance(request, ModelRequest):
            return messages
        reply = next((message for message in reversed(earlier) if isinstance(message, ModelResponse)), None)
        arguments = {call.tool_call_id: call.args for call in reply.tool_calls} if reply else {}
        outputs = {
            place: ToolOutput(
                part.tool_name, arguments.get(part.tool_call_id) or "", part.model_response_str()
            )
            for place, part in enumerate(request.parts)
            if type(part) is ToolReturnPart  # Its subclasses are the framework's own, with fixed contents.
        }
        refs, update = await self._worker.arun(self._worker.take_turn(outputs))
        parts = [_with_ref(part, refs.get(place)) for place, part in enumerate(request.parts)]
        if update and _ends_with_results(parts):
            between = ModelResponse([TextPart(AFTER_RESULTS)])
            return [*earlier, replace(request, parts=parts), between, ModelRequest([UserPromptPart(update)])]
        if update:
            parts.append(UserPromptPart(update))
        return [*earlier, replace(request, parts=parts)]

    def _board_tool(self, name: str) -> Tool[Any]:
        async def call(**arguments: Any) -> str:
            return await self._worker.arun(self._worker.call_tool(name, arguments))

        tool = Tool.from_schema(call, name, TOOLS[name].description, TOOLS[name].parameters)
        tool.strict = False  # A strict schema would make the model fill in every optional argument.
        return tool


def _ends_with_results(parts: list[ModelRequestPart]) -> bool:
    """A request to retry is a tool's message if it names a tool, and otherwise a user's."""
    said = [part for part in parts if isinstance(part, ToolReturnPart | RetryPromptPart | UserPromptPart)]
    return any(getattr(last, "tool_name", None) for last in said[-1:])


def _with_ref(part: ModelRequestPart, ref: str | None) -> ModelRequestPart:
    if ref is None or not isinstance(part, ToolReturnPart):
        return part
    if isinstance(part.content, str):
        return replace(part, content=f"{part.content}\n\n{ref}")
    return replace(part, content=[*part.content_items(), ref] if part.files else [part.content, ref])


def _goal(ctx: RunContext[Any]) -> str:
    parts = [ctx.prompt] if isinstance(ctx.prompt, str) else ctx.prompt or []
    return "\n".join(part for part in parts if isinstance(part, str))
