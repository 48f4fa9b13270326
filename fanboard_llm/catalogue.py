"""litellm, which is imported here only and only when first needed, and what it knows of a model."""

import logging
import os
import warnings
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any

from fanboard_domain.board.verdicts import SummaryModel, require_supported
from fanboard_llm.outages import Refused

OLLAMA = ("ollama", "ollama_chat")


@dataclass(frozen=True, slots=True)
class Entry:
    """The limits are None for a model that litellm does not list."""

    provider: str
    max_input_tokens: int | None = None
    max_output_tokens: int | None = None
    reasons: bool = False


@cache
def litellm() -> Any:
    # Without these, importing litellm fetches files from the network and loads a .env file.
    os.environ.update(
        LITELLM_OFFLINE_MODE="true", LITELLM_LOCAL_MODEL_COST_MAP="True", LITELLM_MODE="PRODUCTION"
    )
    import litellm

    from fanboard_llm.gate.provider import GateProvider

    litellm.custom_provider_map.append({"provider": "local", "custom_handler": GateProvider()})
    litellm.utils.custom_llm_setup()  # type: ignore[no-untyped-call]
    litellm.suppress_debug_info = True
    for name in ("LiteLLM", "openai"):  # At some levels both log whole requests.
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)
    ignore_calls_never_sent()
    return litellm


def ignore_calls_never_sent() -> None:
    """litellm makes a call's coroutine in a thread, and drops it if the call's time runs out meanwhile."""
    dropped = r"coroutine '\w+\.(a|async_)completion\w*' was never awaited"
    warnings.filterwarnings("ignore", dropped, RuntimeWarning)


def look_up(model: SummaryModel) -> Entry:
    return _look_up(model.name, model.api_base)


@cache
def _look_up(name: str, api_base: str | None) -> Entry:
    require_supported(name, Refused)
    provider = _provider(name, api_base)
    if provider in OLLAMA:
        # To price a model that it does not list, litellm would ask an Ollama, and block every other call.
        free = {"input_cost_per_token": 0.0, "output_cost_per_token": 0.0}
        litellm().model_cost.setdefault(name, {"litellm_provider": provider, "mode": "chat", **free})
    elif provider != "local":
        with suppress(Exception):  # Its error for an unlisted model has no class of its own.
            info = litellm().get_model_info(name)
            limits = info.get("max_input_tokens"), info.get("max_output_tokens")
            return Entry(provider, *limits, reasons=bool(info.get("supports_reasoning")))
    return Entry(provider)


def _provider(name: str, api_base: str | None) -> str:
    key = "its-own" if api_base else None
    with suppress(litellm().BadRequestError):
        _, provider, found_key, _ = litellm().get_llm_provider(name, api_base=api_base, api_key=key)
        if key is None or found_key in (None, key):  # Guessing a provider from the endpoint swaps the key.
            return str(provider)
    raise Refused(
        f"The model name {name!r} does not say which provider to use. Write it as provider/model, "
        "such as openai/NAME for any OpenAI-compatible endpoint."
    )
