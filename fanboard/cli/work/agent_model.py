"""Which model the built-in agent uses, and the callable through which it does."""

import hashlib
import os
from collections.abc import Sequence
from typing import Any

from pydantic import SecretStr

from fanboard.agent.budget import Spent
from fanboard.agent.model import LoginRefused, Message, Model, NoAnswer, TooLong, Turn
from fanboard.environment import setting
from fanboard_domain.board.verdicts import OLLAMA_ADVICE, SMALL_GATE, SummaryModel, require_supported
from fanboard_domain.errors import Invalid
from fanboard_domain.model_options import read_options
from fanboard_domain.operations import SHARE_NOTE
from fanboard_domain.settings import Settings
from fanboard_llm import completions, providers
from fanboard_llm.catalogue import look_up
from fanboard_llm.outages import PromptRefused, PromptTooLong, Refused

_TIMEOUT_SECONDS = 600
_MAX_TOKENS = 16_384
_UNLISTED_MAX_TOKENS = 8192
# Some models take a million, and every call is charged for them all.
_HISTORY_TOKENS = 200_000


def choose(name: str | None, api_base: str | None, remedy: str | None = None) -> SummaryModel:
    """The summary model's key goes only to the provider and endpoint that were set with it."""
    summary = Settings.read(os.environ).default_model
    summary = None if summary and summary.is_small_gate else summary
    if name == SMALL_GATE:
        raise Invalid(f"{SMALL_GATE} verifies notes, and cannot work as an agent. Give another --model.")
    if name is None:
        if summary is None and api_base:
            raise Invalid("--api-base needs --model, such as openai/NAME for an OpenAI-compatible endpoint.")
        if summary is None:
            remedy = remedy or "Give --model with a litellm name."
            raise Invalid(f"The built-in agent needs a model. {remedy} {OLLAMA_ADVICE}")
        name, api_base = summary.name, api_base or summary.api_base
    require_supported(name)
    chosen = SummaryModel(name=name, api_base=api_base)
    if options := setting("FANBOARD_AGENT_OPTIONS"):
        chosen = chosen.model_copy(update={"options": read_options(options, "FANBOARD_AGENT_OPTIONS")})
    elif summary and (summary.name, summary.api_base) == (name, api_base):
        chosen = chosen.model_copy(update={"options": summary.options})
    if key := setting("FANBOARD_AGENT_API_KEY"):
        return chosen.model_copy(update={"api_key": SecretStr(key)})
    if summary and (_provider(summary), summary.api_base) == (_provider(chosen), api_base):
        return chosen.model_copy(update={"api_key": summary.api_key})
    return chosen


def endpoint_digest(api_base: str | None) -> str | None:
    return hashlib.sha256(api_base.rstrip("/").encode()).hexdigest() if api_base else None


def choose_again(name: str, endpoint: str | None, api_base: str | None) -> SummaryModel:
    """A resumed mission's model. Its endpoint is only recognised: the service never says where a key goes."""
    summary = Settings.read(os.environ).default_model
    if endpoint and not api_base:
        api_base = summary.api_base if summary else None
        if endpoint_digest(api_base) != endpoint:
            raise Invalid(
                f"This mission ran on {name!r} with an --api-base. Give that again, or a new --model."
            )
    return choose(name, api_base)


def for_definition(default: SummaryModel, named: str | None) -> SummaryModel:
    """Only `provider/model` counts. Claude Code's `sonnet` or `inherit` must not pick a hosted provider."""
    if named is None or "/" not in named:
        return default
    wanted = SummaryModel(name=named)
    return default.model_copy(update={"name": named}) if _provider(wanted) == _provider(default) else wanted


def connect(default: SummaryModel) -> Model:
    """litellm is loaded now: importing it later would hold up the renewal of leases."""
    completions.prepare(default)

    def ask(named: str | None, messages: Sequence[Message], tools: Sequence[dict[str, Any]]) -> Turn:
        model = for_definition(default, named)
        try:
            reply = _complete(model, messages, tools)
        except PromptTooLong as refusal:
            raise TooLong(refusal.detail) from None
        except PromptRefused as refusal:
            raise NoAnswer(refusal.detail if _holds_notes(messages) else refusal.quoting()) from None
        except Refused as refusal:
            raise (LoginRefused if model is default else NoAnswer)(refusal.detail) from None
        spent = Spent(
            calls=1,
            tokens=reply.usage.prompt_tokens + reply.usage.completion_tokens,
            dollars=reply.usage.cost,
            unpriced_calls=int(not reply.usage.cost),
        )
        return Turn(reply.text, reply.tool_calls, spent, reply.reasoning, reply.cut_off)

    return ask


def _complete(
    model: SummaryModel, messages: Sequence[Message], tools: Sequence[dict[str, Any]]
) -> completions.Completion:
    max_tokens = min(look_up(model).max_output_tokens or _UNLISTED_MAX_TOKENS, _MAX_TOKENS)
    limit = providers.prompt_limit(model, max_tokens) or _HISTORY_TOKENS
    limit = limit if "max_input_tokens" in model.options else min(limit, _HISTORY_TOKENS)
    # This is only an estimate, so a history that compacting cannot shorten is left for the provider to judge.
    can_shrink = any(message["role"] == "assistant" for message in messages)
    if can_shrink and providers.estimated_tokens(messages, tools) > limit:
        raise TooLong(f"The history has grown past {limit:,} tokens.")
    options = {"tools": list(tools), **providers.for_conversing(model)} if tools else {}
    return completions.complete(model, messages, timeout=_TIMEOUT_SECONDS, max_tokens=max_tokens, **options)


def _holds_notes(messages: Sequence[Message]) -> bool:
    """A provider's error may quote one that was rejected, and a reason for failure is stored."""
    calls = (call for message in messages for call in message.get("tool_calls", ()))
    return any(call["function"]["name"] == SHARE_NOTE.name for call in calls)


def _provider(model: SummaryModel) -> str:
    return model.name.partition("/")[0]
