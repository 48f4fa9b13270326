"""A short way to an OpenAI-compatible server of one's own, such as vLLM.

litellm spends fifteen times the CPU of the HTTP request on translating and pricing a call. So every model is
first asked through litellm, and one that proves to need neither is asked from here for a while.
Only plain answers are understood here. Anything odd goes back to litellm, which knows the dialects.
"""

import asyncio
import atexit
import logging
import os
from collections.abc import Sequence
from functools import cache
from typing import Any, Literal
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
from cachetools import TTLCache
from pydantic import BaseModel, ValidationError

from fanboard_domain.board.verdicts import SummaryModel, Usage
from fanboard_llm import completions

_log = logging.getLogger(__name__)

_BUSY = (429, 502, 503, 504)
_HEADER_SETTINGS = ("OPENAI_CUSTOM_HEADERS", "OPENAI_ORGANIZATION", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID")

# Decided afresh every ten minutes, since a fault may pass and a gateway may start to give prices.
_goes_direct: TTLCache[SummaryModel, bool] = TTLCache(maxsize=10_000, ttl=600)


class _Message(BaseModel):
    content: str | None = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: Literal["stop", "length", "content_filter"]


class _Tokens(BaseModel):
    prompt_tokens: int
    completion_tokens: int


class _Completion(BaseModel):
    choices: tuple[_Choice]
    usage: _Tokens
    error: None = None


def serves(model: SummaryModel) -> bool:
    return _goes_direct.get(model, False)


async def acomplete(
    model: SummaryModel, messages: Sequence[completions.Message], *, max_tokens: int, **options: Any
) -> completions.Reply:
    """`llm.acomplete`, by the shortest way that gives the same reply."""
    if serves(model) and not options:
        if reply := await _post(model, messages, max_tokens):
            return reply
        _goes_direct[model] = False
        _log.warning("A direct call to %s went wrong, so it is asked through litellm for now.", model.name)
    reply = await completions.acomplete(model, messages, max_tokens=max_tokens, **options)
    if model not in _goes_direct:
        _goes_direct[model] = (
            not reply.usage.cost and completions.is_untranslated(model) and not _has_detour(model)
        )
    return reply


async def _post(
    model: SummaryModel, messages: Sequence[completions.Message], max_tokens: int
) -> completions.Reply | None:
    """Raises `Outage` for a server that is busy or away. Gives None for all else but a plain answer."""
    assert model.api_base is not None
    name = model.name.removeprefix("openai/")
    try:
        async with _session(asyncio.get_running_loop()).post(
            f"{model.api_base.rstrip('/')}/chat/completions",
            headers={"Authorization": f"Bearer {completions.key_of(model)}"},
            json={"model": name, "messages": messages, "temperature": 0, "max_tokens": max_tokens},
        ) as response:
            body = await response.read()
    except aiohttp.ClientSSLError:
        return None
    except aiohttp.ClientError as error:
        raise completions.failed_call(model, type(error).__name__) from None
    if not response.ok and (response.status in _BUSY or "Retry-After" in response.headers):
        raise completions.failed_call(model, f"HTTP {response.status}", response.headers)
    return _read(body) if response.ok else None


def _read(body: bytes) -> completions.Reply | None:
    try:
        answer = _Completion.model_validate_json(body)
    except ValidationError:
        return None
    (choice,) = answer.choices
    usage = Usage(calls=1, **dict(answer.usage))
    return completions.Reply(choice.message.content or "", usage, finished=choice.finish_reason == "stop")


@cache
def _session(loop: asyncio.AbstractEventLoop) -> aiohttp.ClientSession:
    """Tenants share it, so it keeps no cookies. `llm.run` limits the time, and the bulkhead the batches."""
    session = aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0),
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(),
    )
    closing = atexit.register(lambda: completions.run(session.close(), timeout=5))
    os.register_at_fork(after_in_child=lambda: atexit.unregister(closing))
    return session


def _has_detour(model: SummaryModel) -> bool:
    """Whether the environment asks for a proxy or for headers, which only litellm's client heeds."""
    url = urlsplit(model.api_base or "")
    is_proxied = bool(getproxies().keys() & {url.scheme, "all"}) and not proxy_bypass(url.hostname or "")
    return is_proxied or any(map(os.environ.get, _HEADER_SETTINGS))
