"""LangGraph: each invocation of an agent is a worker. The hooks are LangChain's agent middleware."""

from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, TypeAlias

from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse, ToolCallRequest
from langchain_core.messages import (
    AIMessage,
    AnyMessage,
    HumanMessage,
    SystemMessage,
    ToolMessage,
    convert_to_messages,
)
from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda
from langchain_core.runnables.config import merge_configs
from langchain_core.tools import BaseTool, StructuredTool
from langgraph.callbacks import GraphCallbackHandler, GraphInterruptEvent
from langgraph.errors import GraphBubbleUp, ParentCommand
from langgraph.runtime import Runtime
from langgraph.types import Command

from fanboard.adapters.fanout import BaseFanout
from fanboard.adapters.worker import INSTRUCTIONS, PAUSED, TOOLS, Worker
from fanboard.client import Session
from fanboard.client.steps import Steps
from fanboard_domain.sessions.toolsets import Tool
from fanboard_domain.tool_calls import AFTER_RESULTS

__all__ = ["BoardMiddleware", "Fanout"]

_ToolResult: TypeAlias = ToolMessage | Command[Any]


class Fanout(BaseFanout):
    def create_agent(
        self, model: Any, tools: Sequence[Any] = (), *, middleware: Sequence[Any] = (), **options: Any
    ) -> Runnable[Any, Any]:
        """LangChain's `create_agent`, with the board."""
        # First is outermost, so the evidence is what other middleware has made of a tool's output.
        return self.as_worker(create_agent(model, tools, middleware=[_Board(), *middleware], **options))

    def as_worker(self, graph: Runnable[Any, Any]) -> Runnable[Any, Any]:
        """Each invocation of `graph` is a worker. Middleware cannot end one: it never sees a run fail."""
        return _WorkerGraph(self.root, graph)


class _WorkerGraph(RunnableLambda[Any, Any]):
    """It hands on its caller's config as it is, where its base would fill in a recursion limit of 25.

    It has that base because LangGraph looks for subgraphs in a `RunnableLambda`'s `deps`.
    """

    def __init__(self, root: Session, graph: Runnable[Any, Any]) -> None:
        super().__init__(self.invoke, self.ainvoke, name=graph.get_name())
        self._root, self._graph, self.deps = root, graph, [graph]

    def invoke(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> Any:
        with Worker(self._root, _goal(input)) as worker, _jumps_noted(worker):
            return _noted(worker, self._graph.invoke(input, _watched(worker, config), **options))

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> Any:
        async with Worker(self._root, _goal(input)) as worker:
            with _jumps_noted(worker):
                return _noted(worker, await self._graph.ainvoke(input, _watched(worker, config), **options))

    def with_config(self, config: RunnableConfig | None = None, **more: Any) -> Runnable[Any, Any]:
        return _WorkerGraph(self._root, self._graph.with_config(config, **more))

    stream, astream = Runnable.stream, Runnable.astream
    transform, atransform = Runnable.transform, Runnable.atransform


def _board_tool(tool: Tool) -> BaseTool:
    def call(**arguments: Any) -> str:
        worker = Worker.current()
        return worker.run(worker.call_tool(tool.name, arguments))

    async def acall(**arguments: Any) -> str:
        worker = Worker.current()
        return await worker.arun(worker.call_tool(tool.name, arguments))

    return StructuredTool(
        name=tool.name, description=tool.description, args_schema=tool.parameters, func=call, coroutine=acall
    )


class _Board(AgentMiddleware[Any, Any]):
    """It has no `before_model`, which would be a node, and use a step of the recursion limit in each turn."""

    tools = tuple(map(_board_tool, TOOLS.values()))
    instructions = INSTRUCTIONS

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        worker = Worker.current()
        update = worker.run(_update(worker, request.messages))
        response = handler(self._informed(request, update))
        return replace(response, result=[*update, *response.result])

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ModelResponse[Any]:
        worker = Worker.current()
        update = await worker.arun(_update(worker, request.messages))
        response = await handler(self._informed(request, update))
        return replace(response, result=[*update, *response.result])

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], _ToolResult]
    ) -> _ToolResult:
        worker = Worker.current()
        return worker.run(_with_ref(worker, request, handler(request)))

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[_ToolResult]]
    ) -> _ToolResult:
        worker = Worker.current()
        return await worker.arun(_with_ref(worker, request, await handler(request)))

    def _informed(self, request: ModelRequest[Any], update: list[AnyMessage]) -> ModelRequest[Any]:
        system = request.system_message or SystemMessage("")
        system = system.model_copy(update={"content": _extended(system.content, self.instructions)})
        return request.override(system_message=system, messages=[*request.messages, *update])


class BoardMiddleware(_Board):
    """The board's tools, updates and evidence, for a graph of your own that runs under `Fanout.as_worker`."""

    def before_model(self, state: Any, runtime: Runtime[Any]) -> dict[str, Any] | None:
        worker = Worker.current()
        update = worker.run(_update(worker, _messages(state)))
        return {"messages": update} if update else None

    async def abefore_model(self, state: Any, runtime: Runtime[Any]) -> dict[str, Any] | None:
        worker = Worker.current()
        update = await worker.arun(_update(worker, _messages(state)))
        return {"messages": update} if update else None


def _update(worker: Worker, history: Sequence[Any]) -> Steps[list[AnyMessage]]:
    if not (update := (yield from worker.take_update())):
        return []
    follows_result = any(last.type == "tool" for last in convert_to_messages(history[-1:]))
    return [AIMessage(AFTER_RESULTS), HumanMessage(update)] if follows_result else [HumanMessage(update)]


def _with_ref(worker: Worker, request: ToolCallRequest, result: _ToolResult) -> Steps[_ToolResult]:
    """A tool that returns a command has its message among the command's updates."""
    call = request.tool_call
    for message in _messages(result.update) if isinstance(result, Command) else [result]:
        is_answer = isinstance(message, ToolMessage) and message.tool_call_id == call["id"]
        if is_answer and (ref := (yield from worker.record(call["name"], call["args"], message.text))):
            message.content = _extended(message.content, ref)
    return result


def _extended(content: str | list[Any], text: str) -> str | list[Any]:
    if isinstance(content, str):
        return f"{content}\n\n{text}" if content else text
    return [*content, {"type": "text", "text": text}]


def _messages(state: Any) -> list[Any]:
    found = state.get("messages") if isinstance(state, Mapping) else getattr(state, "messages", None)
    return found if isinstance(found, list) else [found] if found else []


def _goal(state: Any) -> str:
    asked = [message.text for message in convert_to_messages(_messages(state)) if message.type == "human"]
    return asked[-1] if asked else ""


class _PauseWatcher(GraphCallbackHandler):
    """`interrupt_before` and `interrupt_after` leave no sign in the output."""

    def __init__(self, worker: Worker) -> None:
        self._worker = worker

    def on_interrupt(self, event: GraphInterruptEvent) -> None:
        self._worker.ending = PAUSED


def _watched(worker: Worker, config: RunnableConfig | None) -> RunnableConfig:
    """Only the callbacks are merged, since a merge drops a recursion limit of 25."""
    callbacks = merge_configs(config, {"callbacks": [_PauseWatcher(worker)]})["callbacks"]
    return {**(config or {}), "callbacks": callbacks}


def _noted(worker: Worker, output: Any) -> Any:
    state = getattr(output, "value", output)  # With `version="v2"` the state comes wrapped.
    members = state if isinstance(state, Mapping) else {}
    last = next(iter(convert_to_messages(_messages(state)[-1:])), None)
    # A graph may also end on a call that it leaves to its caller.
    if worker.ending is PAUSED or getattr(last, "tool_calls", None):
        worker.ending = PAUSED
    elif (structured := members.get("structured_response")) is not None:
        worker.complete(structured)
    else:
        worker.complete(last.text if last else state)
    return output


@contextmanager
def _jumps_noted(worker: Worker) -> Iterator[None]:
    """A subgraph raises to hand over to its parent, or to pause. Neither is a failure."""
    try:
        yield
    except ParentCommand:
        worker.complete("It handed over to the parent graph.")
        raise
    except GraphBubbleUp:
        worker.ending = PAUSED
        raise
