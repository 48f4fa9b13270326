"""What is put to the summary model, and what comes back."""

from dataclasses import dataclass, field
from typing import Any, Final, Literal

from pydantic import ConfigDict, Field, SecretStr

from fanboard_domain.board.notes import NoteType
from fanboard_domain.board.reasons import Reason
from fanboard_domain.errors import FanboardError, Invalid
from fanboard_domain.models import BaseModel

ADMIT: Final = "admit"
Verdict = Literal["admit"] | Reason

SMALL_GATE = "local/fanboard-gate"
"""The default verifier. It judges notes, and nothing else."""
GATE_FIRST = "gate_first"
"""The option that puts the small gate in front of a model."""
OLLAMA_ADVICE = "To run a language model with no account, serve it with Ollama and name it ollama_chat/NAME."


def require_supported(name: str | None, refusal: type[FanboardError] = Invalid) -> None:
    """Refuse a `local/` name other than the small gate's."""
    if name and name.startswith("local/") and name != SMALL_GATE:
        raise refusal(f"Fanboard cannot run {name}: its only local/ model is {SMALL_GATE}. {OLLAMA_ADVICE}")


class SummaryModel(BaseModel):
    """A litellm model name, with the endpoint, key and options that were set together with it."""

    model_config = ConfigDict(frozen=True)

    name: str
    api_base: str | None = None
    api_key: SecretStr | None = None
    # They may hold a cloud's credentials.
    options: dict[str, Any] = Field(default_factory=dict, repr=False, exclude=True)

    @property
    def is_small_gate(self) -> bool:
        return self.name == SMALL_GATE

    @property
    def has_gate_first(self) -> bool:
        return self.options.get(GATE_FIRST) is True and not self.is_small_gate


@dataclass(frozen=True, slots=True)
class Candidate:
    """A note that passed the pre-checks. `evidence` is the excerpt that its ref points to."""

    type: NoteType
    content: str
    evidence: str | None = None


@dataclass(slots=True)
class Usage:
    """What the model was asked to do. `cost` is in US dollars, and 0 where litellm knows no price."""

    calls: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cost: float = 0.0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.calls + other.calls,
            self.prompt_tokens + other.prompt_tokens,
            self.completion_tokens + other.completion_tokens,
            self.cost + other.cost,
        )


@dataclass(frozen=True, slots=True)
class Judgement:
    """One verdict per candidate, in order. `retry_after` is the provider's own advice, in seconds."""

    verdicts: list[Verdict]
    usage: Usage
    retry_after: float | None = None
    # Why the model gave no answer, in words that are safe to show.
    outage: str | None = None
    rate_limited: bool = False
    # For an unsupported note, its words that the evidence does not show. They must never be stored.
    unshown: dict[Candidate, list[str]] = field(default_factory=dict, repr=False)
