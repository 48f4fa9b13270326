"""A short way to an OpenAI-compatible server of one's own, such as vLLM.

litellm spends fifteen times the CPU of the HTTP request on translating and pricing a call. So every model is
first asked through litellm, and one that proves to need neither is asked from here after that.
"""

import asyncio
import atexit
import logging
from collections.abc import Sequence
from functools import cache
from http import HTTPStatus
from typing import Any, Literal
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
from pydantic import BaseModel, ValidationError

from fanboard_domain.verdicts import SummaryModel, Usage
from verifier import llm

_log = logging.getLogger(__name__)

_goes_direct: dict[SummaryModel, bool] = {}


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


def serves(model: SummaryModel) -> bool:
    return _goes_direct.get(model, False)


async def acomplete(
    model: SummaryModel, messages: Sequence[llm.Message], *, max_tokens: int, **options: Any
) -> llm.Reply:
    """`llm.acomplete`, by the shortest way that gives the same reply."""
    if serves(model) and not options:
        try:
            return await _post(model, messages, max_tokens)
        except (ValidationError, aiohttp.ClientSSLError) as error:
            _goes_direct[model] = False  # litellm knows more dialects, and has TLS settings of its own.
            _log.warning("%s is asked through litellm from now on: %s.", model.name, type(error).__name__)
    reply = await llm.acomplete(model, messages, max_tokens=max_tokens, **options)
    if model not in _goes_direct:
        _goes_direct[model] = not reply.usage.cost and llm.is_untranslated(model) and not _is_proxied(model)
    return reply


async def _post(model: SummaryModel, messages: Sequence[llm.Message], max_tokens: int) -> llm.Reply:
    assert model.api_base is not None
    request = _session(asyncio.get_running_loop()).post(
        f"{model.api_base.rstrip('/')}/chat/completions",
        headers={"Authorization": f"Bearer {llm.key_of(model)}"},
        json={
            "model": model.name.removeprefix("openai/"),
            "messages": messages,
            "temperature": 0,
            "max_tokens": max_tokens,
        },
    )
    try:
        async with request as response:
            body = await response.read()
    except aiohttp.ClientSSLError:
        raise
    except aiohttp.ClientError as error:
        raise llm.failed_call(model, type(error).__name__) from None
    if not response.ok:
        refused = response.status in (HTTPStatus.BAD_REQUEST, HTTPStatus.UNPROCESSABLE_ENTITY)
        raise llm.failed_call(model, f"HTTP {response.status}", response.headers, prompt_refused=refused)
    answer = _Completion.model_validate_json(body)
    (choice,) = answer.choices
    usage = Usage(calls=1, **dict(answer.usage))
    return llm.Reply(choice.message.content or "", usage, finished=choice.finish_reason == "stop")


@cache
def _session(loop: asyncio.AbstractEventLoop) -> aiohttp.ClientSession:
    """Tenants share it, so it keeps no cookies. `llm.run` limits the time, and the bulkhead the calls."""
    session = aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0),
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(),
    )
    atexit.register(lambda: llm.run(session.close(), timeout=5))
    return session


def _is_proxied(model: SummaryModel) -> bool:
    url = urlsplit(model.api_base or "")
    return bool(getproxies().keys() & {url.scheme, "all"}) and not proxy_bypass(url.hostname or "")
