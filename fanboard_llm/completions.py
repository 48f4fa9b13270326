"""Asking language models, through litellm.

Calls run on one event loop in a background thread. They share connections, and a call whose time is up
is really cancelled, which a blocking socket's per-read timeout cannot do to a server that dribbles.
"""

import asyncio
import os
import threading
from collections import defaultdict
from collections.abc import Coroutine, Sequence
from dataclasses import dataclass, field
from functools import cache, reduce
from typing import Any, TypeVar

import fanboard_tracing as tracing
from fanboard_domain.board.verdicts import SummaryModel, Usage
from fanboard_domain.tool_calls import ToolCall
from fanboard_llm import providers
from fanboard_llm.catalogue import litellm, look_up
from fanboard_llm.outages import Outage, PromptRefused, explain
from fanboard_llm.providers import HISTORY_RULES, HistoryRule, Message

_T = TypeVar("_T")

# The members for DeepSeek's and others' reasoning, Claude's, OpenAI's and OpenRouter's. litellm keeps the
# signature of a Gemini call in the call's id, unless it came by Gemini's OpenAI-compatible endpoint.
_REASONING = ("reasoning_content", "thinking_blocks", "reasoning_items", "reasoning_details")
# Providers' own reasons for stopping, which litellm turns into "stop" or "tool_calls".
_CUT_OFF = ("MAX_TOKENS", "model_length")
_BROKEN_OFF = ("error", "ERROR", "network_error", "insufficient_system_resource")
# By a model's name and endpoint: the rules that its refusals have shown it to have.
_rules_of: defaultdict[tuple[str, str | None], set[HistoryRule]] = defaultdict(set)


@dataclass(frozen=True, slots=True)
class Completion:
    """`finished` is false for a reply that was filtered, or `cut_off` at the limit of tokens.

    Such a reply has no `tool_calls`, since half a call may still parse. `reasoning` has members to send back
    in the reply's message.
    """

    text: str
    usage: Usage
    finished: bool = True
    cut_off: bool = False
    reasoning: dict[str, Any] = field(default_factory=dict)
    tool_calls: list[ToolCall] = field(default_factory=list)


def complete(
    model: SummaryModel, messages: Sequence[Message], *, timeout: float, max_tokens: int, **options: Any
) -> Completion:
    """Ask once, from any thread. Returns or raises `Outage` within `timeout` seconds.

    `options` are litellm's, such as `tools`. The model's own outweigh them.
    """
    return run(acomplete(model, messages, max_tokens=max_tokens, **options), timeout=timeout)


def run(work: Coroutine[Any, Any, _T], *, timeout: float) -> _T:
    """Run work made of `acomplete` calls. After `timeout` seconds it is cancelled, and `Outage` is raised."""
    with _loop_lock:
        loop = _loop(os.getpid())
    future = asyncio.run_coroutine_threadsafe(work, loop)
    try:
        return future.result(timeout)
    except TimeoutError:
        raise Outage(f"The model did not answer within {timeout:.3g} s. Try again shortly.") from None
    finally:
        future.cancel()


async def acomplete(
    model: SummaryModel, messages: Sequence[Message], *, max_tokens: int, **options: Any
) -> Completion:
    """`complete`, for use inside `run`, which sets the time limit."""
    rules = _rules_of[model.name, model.api_base]
    while True:
        obeyed = set(rules)
        sent = reduce(lambda history, rule: rule.obey(history), obeyed, messages)
        try:
            return await _traced_call(
                model, providers.request(model, sent, {"max_tokens": max_tokens, **options})
            )
        except PromptRefused as refusal:
            broken = {r for r in HISTORY_RULES if r.refusal.search(refusal.said) and r.obey(sent) != sent}
            if not broken - obeyed:
                raise
            rules |= broken


async def _traced_call(model: SummaryModel, arguments: dict[str, Any]) -> Completion:
    about = {"gen_ai.operation.name": "chat", "gen_ai.request.model": model.name}
    with tracing.call(f"chat {model.name}", about) as span:
        reply = await _call(model, arguments)
        read, written = reply.usage.prompt_tokens, reply.usage.completion_tokens
        span.describe({"gen_ai.usage.input_tokens": read, "gen_ai.usage.output_tokens": written})
        return reply


async def _call(model: SummaryModel, arguments: dict[str, Any]) -> Completion:
    try:
        response = await litellm().acompletion(**arguments)
        if not any(_own_reason(choice) in _BROKEN_OFF for choice in response.choices):
            return _completion(response, providers.unreported_limit(model, arguments))
        outage = Outage(f"{model.name} failed in the middle of its reply. Try again shortly.")
    except Exception as error:  # litellm's errors have no common base.
        outage = explain(model, error)
    raise outage  # Outside the handler, so that the provider's text is not attached as its context.


def prepare(model: SummaryModel | None) -> None:
    """Pay the costs of a first call, without making one."""
    litellm()
    import openai.resources.chat  # noqa: F401  The SDK loads this on first use.

    complete(SummaryModel(name="openai/warm-up"), [{"role": "user", "content": "."}], **_REHEARSAL)
    if model is not None:
        look_up(model)


_REHEARSAL: dict[str, Any] = {"timeout": 120, "max_tokens": 1, "mock_response": "."}
_loop_lock = threading.Lock()


@cache
def _loop(pid: int) -> asyncio.AbstractEventLoop:
    """One loop a process: a forked child has the parent's loop, but not the thread that ran it."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="llm", daemon=True).start()
    return loop


def _own_reason(choice: Any) -> object:
    return (getattr(choice, "provider_specific_fields", None) or {}).get("native_finish_reason")


def _reasoning(message: dict[str, Any]) -> dict[str, Any]:
    members = message.get("provider_specific_fields", {}) | message
    calls = message.get("tool_calls", ())
    extras = {call["id"]: call["extra_content"] for call in calls if "extra_content" in call}
    found = {name: members.get(name) for name in _REASONING} | {providers.CALLS_EXTRAS: extras}
    return {name: part for name, part in found.items() if part}


def _completion(response: Any, unreported_limit: float) -> Completion:
    tokens = getattr(response, "usage", None)
    usage = Usage(
        calls=1,
        prompt_tokens=getattr(tokens, "prompt_tokens", 0) or 0,
        completion_tokens=getattr(tokens, "completion_tokens", 0) or 0,
        cost=response._hidden_params.get("response_cost") or 0.0,
    )
    if not response.choices:
        return Completion("", usage, finished=False)
    choice = response.choices[0]
    calls = choice.message.tool_calls or ()
    is_at_limit = bool(calls) and usage.completion_tokens >= unreported_limit
    cut_off = choice.finish_reason == "length" or _own_reason(choice) in _CUT_OFF or is_at_limit
    finished = choice.finish_reason in ("stop", "tool_calls") and not cut_off
    return Completion(
        text=choice.message.content or "",
        usage=usage,
        finished=finished,
        cut_off=cut_off,
        reasoning=_reasoning(choice.message.model_dump(mode="json", exclude_none=True)),
        tool_calls=[
            ToolCall(call.id, call.function.name or "", call.function.arguments or "")
            for call in calls
            if finished
        ],
    )
