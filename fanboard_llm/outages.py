"""Why a model gave no answer, in words that are safe to show. Providers' own errors echo prompts and keys."""

import json
import re
from collections.abc import Iterator
from typing import Any

from fanboard_domain.board.verdicts import SummaryModel
from fanboard_domain.errors import Unavailable
from fanboard_domain.retry_after import seconds_asked
from fanboard_llm.gate.wire import GateFailure
from fanboard_secrets.masking import MASK, mask_secrets

_QUOTED_CHARS = 300
_SHORTEST_CREDENTIAL = 8

# litellm knows only some providers' wording for this.
_TOO_LONG = re.compile(
    r"context (length|window|size)|(prompt|input) is too long|too many (input )?tokens",
    re.IGNORECASE,
)
_GEMINI_DELAY = re.compile(r"retryDelay\W+([\d.]+)s")
_LASTING_STATUSES = {
    401: "The provider does not accept its key.",
    402: "The account is out of credit.",
    403: "Its key may not use this model.",
    404: "The provider knows no such model or endpoint.",
    413: "The request is larger than the provider takes.",
}


class Outage(Unavailable):
    """The model gave no answer. The message does not quote the provider."""


class RateLimited(Outage):
    """A 429."""


class Refused(Outage):
    """The same call would fail again."""


class PromptRefused(Refused):
    """A 400 or 422. `said` is the provider's text less credentials, and may still quote the prompt."""

    said = ""

    def quoting(self) -> str:
        """Only for a prompt that holds no note."""
        return f"{self.detail} It said: {self.said[:_QUOTED_CHARS]}" if self.said else self.detail


class PromptTooLong(PromptRefused):
    """It does not fit the model's context."""


def explain(model: SummaryModel, error: Exception) -> Outage:
    """`error` is litellm's."""
    failed, text = f"The call to {model.name} failed with {type(error).__name__}.", str(error)
    if failure := next((cause for cause in _causes(error) if isinstance(cause, GateFailure)), None):
        return Outage(f"{model.name} gave no answer. {failure}")
    status, retry_after = getattr(error, "status_code", None), _retry_after(error)
    if status in _LASTING_STATUSES:
        return Refused(f"{failed} {_LASTING_STATUSES[status]}", retry_after=retry_after)
    if status == 429:
        advice = "The provider limits its key. If that lasts, raise the account's limit or quota."
        return RateLimited(f"{failed} {advice}", retry_after=retry_after)
    if status not in (400, 422):
        advice = "If that lasts, check the model's name, endpoint and key."
        return Outage(f"{failed} {advice}", retry_after=retry_after)
    if type(error).__name__ == "ContextWindowExceededError" or _TOO_LONG.search(text):
        refusal: PromptRefused = PromptTooLong(f"{failed} The prompt does not fit the model's context.")
    else:
        refusal = PromptRefused(f"{failed} The provider refused the request.", retry_after=retry_after)
    refusal.said = _without_credentials(model, text)
    return refusal


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    """litellm wraps what a provider raises."""
    while error is not None:
        yield error
        error = error.__context__


def _without_credentials(model: SummaryModel, text: str) -> str:
    key = model.api_key.get_secret_value() if model.api_key else ""
    given = [value for value in _texts(model.options) if len(value) >= _SHORTEST_CREDENTIAL]
    for value in filter(None, [key, model.api_base, *given]):
        text = text.replace(value, MASK).replace(json.dumps(value)[1:-1], MASK)
    # What comes before the dash is litellm's name for the error.
    words = re.sub(r"^litellm\..{0,120}?Exception.{0,20}? - ", "", text)[: 10 * _QUOTED_CHARS].split()
    return mask_secrets("".join(filter(str.isprintable, " ".join(words))))


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            yield from _texts(member)


def _retry_after(error: Exception) -> int | None:
    """Gemini has no header, and gives seconds in the body."""
    header = (getattr(error, "litellm_response_headers", None) or {}).get("retry-after")
    return seconds_asked(header or (found[1] if (found := _GEMINI_DELAY.search(str(error))) else None))
