"""The OpenAI Agents SDK: each run is a worker. The hook is `RunConfig.call_model_input_filter`."""

import inspect
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import Any

from agents import Agent, FunctionTool, RunConfig, Runner, RunResult, RunResultStreaming
from agents.run import CallModelData, ModelInputData
from agents.tool_context import ToolContext

from fanboard.adapters.fanout import BaseFanout
from fanboard.adapters.worker import INSTRUCTIONS, PAUSED, TOOLS, Ending, ToolOutput, Worker, ending_of
from fanboard_domain.sessions.toolsets import Tool
from fanboard_domain.tool_calls import AFTER_RESULTS

__all__ = ["BOARD_TOOLS", "Fanout"]

_Item = dict[str, Any]


class Fanout(BaseFanout):
    async def run(self, agent: Agent[Any], input: Any, **options: Any) -> RunResult:
        """`Runner.run`, with the board."""
        async with Worker(self.root, _goal(input)) as worker:
            result = await Runner.run(_equipped(agent), input, **_hooked(worker, options))
            _note_ending(worker, result)
            return result

    @asynccontextmanager
    async def run_streamed(
        self, agent: Agent[Any], input: Any, **options: Any
    ) -> AsyncIterator[RunResultStreaming]:
        """`Runner.run_streamed`, with the board. Leaving the block cancels a run that is not complete."""
        async with Worker(self.root, _goal(input)) as worker:
            result = Runner.run_streamed(_equipped(agent), input, **_hooked(worker, options))
            try:
                yield result
            finally:
                if not result.is_complete:
                    result.cancel()
            if error := result.run_loop_exception:
                worker.ending = ending_of(error)
            elif result.final_output is None and not result.interruptions:
                worker.ending = Ending("cancelled", "The stream was left before the run's end.")
            else:
                _note_ending(worker, result)


def _board_tool(tool: Tool) -> FunctionTool:
    async def call(_: ToolContext[Any], arguments: str) -> str:
        worker = Worker.current()
        return await worker.arun(worker.call_tool(tool.name, arguments))

    # A strict schema would make the model fill in every optional argument.
    return FunctionTool(tool.name, tool.description, tool.parameters, call, strict_json_schema=False)


BOARD_TOOLS = tuple(map(_board_tool, TOOLS.values()))
"""A run's first agent is given them. Give them to any agent that it hands off to."""


class _InputFilter:
    """The SDK keeps nothing that a filter adds, so each call gets all the earlier updates and refs again.

    They keep their places, and a provider's cache of the prompt stays good.
    """

    def __init__(self, worker: Worker, users_filter: Any) -> None:
        self._worker, self._users_filter = worker, users_filter
        self._refs: dict[str, str | None] = {}
        self._updates: list[tuple[int, list[_Item], str]] = []

    async def __call__(self, data: CallModelData[Any]) -> ModelInputData:
        items: list[Any] = data.model_data.input
        refs, update = await self._worker.arun(self._worker.take_turn(self._new_outputs(items)))
        self._refs |= refs
        if update:
            self._updates.append((len(items), items[-1:], update))
        shown: list[Any] = list(map(self._with_ref, items))
        for place, before, update in reversed(self._updates):
            # It goes when the item before it does: a handoff dropped that, or the provider holds it.
            if items[place - 1 : place] == before:
                shown.insert(place, {"role": "user", "content": update})
                if any(map(_is_output, before)):
                    shown.insert(place, {"role": "assistant", "content": AFTER_RESULTS})
        instructions = data.model_data.instructions
        if _has_board(data.agent):
            instructions = "\n\n".join(filter(None, [instructions, INSTRUCTIONS]))
        filtered = ModelInputData(shown, instructions)
        if self._users_filter is None:
            return filtered
        theirs = self._users_filter(replace(data, model_data=filtered))
        result: ModelInputData = await theirs if inspect.isawaitable(theirs) else theirs
        return result

    def _new_outputs(self, items: list[_Item]) -> dict[str, ToolOutput]:
        """Those before the latest prompt belong to earlier runs."""
        start = max((place for place, item in enumerate(items) if item.get("role") == "user"), default=0)
        calls = {item["call_id"]: item for item in items if item.get("type") == "function_call"}
        outputs = {}
        for item in filter(_is_output, items[start:]):
            if (call_id := item["call_id"]) not in self._refs:
                # Where the provider holds the conversation, the call is not among the items.
                call = calls.get(call_id, {"name": "tool", "arguments": ""})
                outputs[call_id] = ToolOutput(call["name"], call["arguments"], _text(item["output"]))
        return outputs

    def _with_ref(self, item: _Item) -> _Item:
        if not (_is_output(item) and (ref := self._refs.get(item["call_id"]))):
            return item
        if isinstance(item["output"], str):
            return item | {"output": f"{item['output']}\n\n{ref}"}
        return item | {"output": [*item["output"], {"type": "input_text", "text": ref}]}


def _is_output(item: _Item) -> bool:
    return item.get("type") == "function_call_output"


def _has_board(agent: Agent[Any]) -> bool:
    return any(tool.name in TOOLS for tool in agent.tools)


def _equipped(agent: Agent[Any]) -> Agent[Any]:
    return agent if _has_board(agent) else agent.clone(tools=[*agent.tools, *BOARD_TOOLS])


def _hooked(worker: Worker, options: dict[str, Any]) -> dict[str, Any]:
    given = options.get("run_config") or {}
    config = RunConfig(**given) if isinstance(given, dict) else given
    hook = _InputFilter(worker, config.call_model_input_filter)
    return options | {"run_config": replace(config, call_model_input_filter=hook)}


def _note_ending(worker: Worker, result: RunResult | RunResultStreaming) -> None:
    if result.interruptions:
        worker.ending = PAUSED
    else:
        worker.complete(result.final_output)


def _goal(input: Any) -> str:
    if not isinstance(input, list):
        return input if isinstance(input, str) else ""
    return next((_text(item["content"]) for item in reversed(input) if item.get("role") == "user"), "")


def _text(content: str | list[_Item]) -> str:
    return (
        content if isinstance(content, str) else "\n".join(part["text"] for part in content if "text" in part)
    )
