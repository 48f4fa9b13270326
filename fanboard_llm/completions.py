"""Asking language models through litellm, which is imported here only, and only when first needed.

Calls run on one event loop in a background thread. They share connections, and a call whose time is up
is really cancelled, which a blocking socket's per-read timeout cannot do to a server that dribbles.
"""

import asyncio
import logging
import math
import os
import threading
from collections.abc import Coroutine, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from functools import cache
from time import time
from typing import Any, TypeVar

from fanboard_domain.board.verdicts import SummaryModel, Usage
from fanboard_domain.errors import Unavailable
from fanboard_domain.tool_calls import ToolCall
from fanboard_llm.local.wire import LocalFailure

Message = Mapping[str, Any]
_T = TypeVar("_T")

_NO_KEY = "no-key"
_LONGEST_RETRY_AFTER = 3600


class Outage(Unavailable):
    """The model gave no answer. The message never quotes the provider, whose errors echo prompts and keys."""


class PromptRefused(Outage):
    """The provider is up, but answered 400 or 422: its content filter may have objected to the prompt."""


@dataclass(frozen=True, slots=True)
class Completion:
    """`finished` is false for a reply that was cut off or filtered. `logprobs` is for the first token."""

    text: str
    usage: Usage
    finished: bool = True
    tool_calls: list[ToolCall] = field(default_factory=list)
    logprobs: dict[str, float] = field(default_factory=dict)


def complete(
    model: SummaryModel, messages: Sequence[Message], *, timeout: float, max_tokens: int, **options: Any
) -> Completion:
    """Ask once, from any thread. Returns or raises `Outage` within `timeout` seconds.

    `options` are litellm's, such as `tools`. Those that the model does not take are dropped.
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
    try:
        response = await _litellm().acompletion(
            messages=[dict(message) for message in messages],
            max_tokens=max_tokens,
            **_route(model),
            **{"temperature": 0, "drop_params": True, "max_retries": 0, **options},
        )
        return _completion(response)
    except Outage:
        raise
    except Exception as error:  # litellm's errors have no common base.
        outage = _outage(model, error)
    raise outage  # Outside the handler, so that the provider's text is not attached as its context.


def prepare(model: SummaryModel | None) -> None:
    """Pay the costs of a first call, without making one."""
    _litellm()
    import openai.resources.chat  # noqa: F401  The SDK loads this on first use.

    complete(SummaryModel(name="openai/warm-up"), [{"role": "user", "content": "."}], **_REHEARSAL)
    if model is not None:
        _route(model)


_REHEARSAL: dict[str, Any] = {"timeout": 120, "max_tokens": 1, "mock_response": "."}
_loop_lock = threading.Lock()


@cache
def _loop(pid: int) -> asyncio.AbstractEventLoop:
    """One loop a process: a forked child has the parent's loop, but not the thread that ran it."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="llm", daemon=True).start()
    return loop


@cache
def _litellm() -> Any:
    # Without these, importing litellm fetches files from the network and loads a .env file.
    os.environ.update(
        LITELLM_OFFLINE_MODE="true", LITELLM_LOCAL_MODEL_COST_MAP="True", LITELLM_MODE="PRODUCTION"
    )
    import litellm

    from fanboard_llm.local.provider import LocalProvider

    litellm.custom_provider_map.append({"provider": "local", "custom_handler": LocalProvider()})
    litellm.utils.custom_llm_setup()  # type: ignore[no-untyped-call]
    litellm.suppress_debug_info = True
    for name in ("LiteLLM", "openai"):  # At some levels both log whole requests.
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)
    return litellm


@cache
def _route(model: SummaryModel) -> dict[str, str | None]:
    """Where a call goes, and with which key."""
    # litellm fills a missing key in from the environment, so a model with an endpoint of its own always has
    # one, if only a placeholder.
    key = model.api_key.get_secret_value() if model.api_key else _NO_KEY if model.api_base else None
    with suppress(_litellm().BadRequestError):
        _, _, found_key, _ = _litellm().get_llm_provider(model.name, api_base=model.api_base, api_key=key)
        if key is None or found_key in (None, key):  # Guessing a provider from the endpoint swaps the key.
            return {"model": model.name, "api_base": model.api_base, "api_key": key}
    raise Outage(
        f"The model name {model.name!r} does not say which provider to use. Write it as provider/model, "
        "such as openai/NAME for any OpenAI-compatible endpoint."
    )


def _completion(response: Any) -> Completion:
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
    scored = getattr(getattr(choice, "logprobs", None), "content", None)
    return Completion(
        text=choice.message.content or "",
        usage=usage,
        finished=choice.finish_reason in ("stop", "tool_calls"),
        tool_calls=[
            ToolCall(call.id, call.function.name or "", call.function.arguments or "")
            for call in choice.message.tool_calls or ()
        ],
        logprobs={top.token: top.logprob for top in scored[0].top_logprobs} if scored else {},
    )


def _outage(model: SummaryModel, error: Exception) -> Outage:
    cause: BaseException | None = error
    while cause is not None:  # litellm wraps what a provider raises.
        if isinstance(cause, LocalFailure):
            return Outage(f"{model.name} gave no answer. {cause}")
        cause = cause.__context__
    headers = getattr(error, "litellm_response_headers", None) or {}
    # litellm tells a content filter's 400 from the rest by its wording, and knows only some providers'.
    refused = isinstance(error, _litellm().BadRequestError)
    return (PromptRefused if refused else Outage)(
        f"The call to {model.name} failed with {type(error).__name__}. "
        "If that lasts, check the model's name, endpoint and key.",
        retry_after=_retry_after(headers.get("retry-after") or ""),
    )


def _retry_after(header: str) -> int | None:
    """The header holds either seconds or a date."""
    for seconds in (float, lambda date: parsedate_to_datetime(date).timestamp() - time()):
        with suppress(ValueError, OverflowError):
            return min(max(math.ceil(seconds(header)), 0), _LONGEST_RETRY_AFTER)
    return None
