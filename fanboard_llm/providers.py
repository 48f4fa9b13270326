"""What providers need of a request, where litellm does not see to it."""

import json
import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from fanboard_domain.board.verdicts import GATE_FIRST, SummaryModel
from fanboard_domain.tool_calls import AFTER_RESULTS
from fanboard_llm.catalogue import OLLAMA, look_up
from fanboard_llm.outages import PromptTooLong

Message = Mapping[str, Any]

OLLAMA_CONTEXT = 32_768
"""The same for every call, since Ollama loads a model anew when it changes."""

CALLS_EXTRAS = "calls_extras"
"""A member of a reply's message: by a call's id, the `extra_content` that goes back inside that call."""

_NO_KEY = "no-key"
# English has about four. Code, JSON and Chinese have about three.
_BYTES_A_TOKEN = 3
_THINKING_OPTIONS = {"thinking", "reasoning_effort"}


def request(model: SummaryModel, messages: Sequence[Message], asked: Mapping[str, Any]) -> dict[str, Any]:
    """litellm's arguments. The model's options outweigh what is `asked`, and null takes an argument out."""
    provider, options = look_up(model).provider, {} if model.is_small_gate else model.options
    arguments = {"drop_params": True, "max_retries": 0, **asked, **_credentials(model, provider), **options}
    for ours in ("max_input_tokens", GATE_FIRST):
        arguments.pop(ours, None)
    if "max_completion_tokens" in options:
        del arguments["max_tokens"]
    if provider in OLLAMA:
        arguments.setdefault("num_ctx", OLLAMA_CONTEXT)
        _require_room(model, estimated_tokens(messages, asked.get("tools", ())), asked["max_tokens"])
    return {name: value for name, value in arguments.items() if value is not None} | {
        "model": model.name,
        "api_base": model.api_base,
        "messages": list(map(_with_calls_extras, messages)),
    }


def _with_calls_extras(message: Message) -> dict[str, Any]:
    sent = dict(message)
    if (extras := sent.pop(CALLS_EXTRAS, None)) and "tool_calls" in sent:
        sent["tool_calls"] = [
            call | {"extra_content": extras[call["id"]]} if call["id"] in extras else call
            for call in sent["tool_calls"]
        ]
    return sent


def unreported_limit(model: SummaryModel, arguments: Mapping[str, Any]) -> float:
    """litellm drops Ollama's reason for stopping if it made a call. Only the count of tokens shows a cut."""
    limit = arguments.get("max_completion_tokens") or arguments.get("max_tokens") or 0
    return limit if limit > 0 and look_up(model).provider in OLLAMA else math.inf


def for_judging(model: SummaryModel) -> dict[str, Any]:
    """A verdict should not be a matter of luck. But models that reason refuse a temperature, or loop at 0."""
    return {} if look_up(model).reasons or _THINKING_OPTIONS & model.options.keys() else {"temperature": 0}


def for_conversing(model: SummaryModel) -> dict[str, Any]:
    """Claude caches a prefix only up to a mark. The others need none."""
    is_claude = "claude" in model.name.lower() and look_up(model).provider != "openai"
    marks = [{"location": "message", "role": "system"}, {"location": "message", "index": -1}]
    return {"cache_control_injection_points": marks} if is_claude else {}


def reply_limit(model: SummaryModel) -> int | None:
    """The one that the model's options set, if any."""
    return model.options.get("max_completion_tokens") or model.options.get("max_tokens")


def prompt_limit(model: SummaryModel, max_tokens: int) -> int | None:
    """The tokens that a prompt may have if a reply of `max_tokens` is to follow. None if it is not known."""
    entry, options = look_up(model), model.options
    context = options.get("max_input_tokens", entry.max_input_tokens)
    if entry.provider in OLLAMA:
        held = options.get("num_ctx", OLLAMA_CONTEXT)
        context = min(context or held, held)
    return int(context - min(reply_limit(model) or max_tokens, context // 4)) if context else None


def estimated_tokens(messages: Sequence[Message], tools: Sequence[Any] = ()) -> int:
    texts = [json.dumps(tools)]
    for message in messages:
        texts += [message.get("content") or "", message.get("reasoning_content") or ""]
        texts += [call["function"]["arguments"] for call in message.get("tool_calls", ())]
    return sum(len(text.encode(errors="replace")) for text in texts) // _BYTES_A_TOKEN + 10 * len(messages)


def _require_room(model: SummaryModel, tokens: int, max_tokens: int) -> None:
    """Ollama would not refuse. It would drop the start of the prompt, and answer what is left."""
    if (limit := prompt_limit(model, max_tokens)) and tokens > limit:
        raise PromptTooLong(
            f"The prompt has about {tokens:,} tokens, and {model.name} has room for {limit:,}. "
            "Raise num_ctx in the model's options."
        )


def _credentials(model: SummaryModel, provider: str) -> dict[str, str | None]:
    key = model.api_key.get_secret_value() if model.api_key else None
    if provider.startswith("vertex_ai") and key and key.startswith("{"):
        return {"vertex_credentials": key}
    if key or not model.api_base:
        return {"api_key": key}
    # litellm would fill a missing key in from the environment, and send it to this endpoint. To Bedrock any
    # key but an empty one is a bearer token, which it sends in place of a signature.
    return {"api_key": "" if provider == "bedrock" else _NO_KEY}


@dataclass(frozen=True, slots=True)
class HistoryRule:
    """One that only some servers have, whatever their provider's name. `refusal` is how they say so."""

    refusal: re.Pattern[str]
    obey: Callable[[Sequence[Message]], list[Message]]


def _with_a_turn_after_results(messages: Sequence[Message]) -> list[Message]:
    """The user's message is not joined to the result, where a tool's output could pass for it."""
    turns = list(messages[:1])
    for before, message in pairwise(messages):
        if (before["role"], message["role"]) == ("tool", "user"):
            turns.append({"role": "assistant", "content": AFTER_RESULTS})
        turns.append(message)
    return turns


def _without_reasoning(messages: Sequence[Message]) -> list[Message]:
    return [{name: part for name, part in each.items() if name != "reasoning_content"} for each in messages]


HISTORY_RULES = (
    # Mistral's API, and vLLM with Mistral's tokenizer.
    HistoryRule(re.compile(r"role \W*user\W* after role \W*tool"), _with_a_turn_after_results),
    # Servers that give reasoning out and do not take it back, such as Groq's under the name openai/.
    HistoryRule(
        re.compile(r"reasoning_content.{0,80}(unsupported|not permitted|not allowed)"), _without_reasoning
    ),
)
