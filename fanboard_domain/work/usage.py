"""What an agent has used of its model."""

import re
from collections.abc import Iterable
from typing import Annotated, Literal, Self

from pydantic import Field

from fanboard_domain.arguments import NotBoolean
from fanboard_domain.errors import Invalid
from fanboard_domain.models import BaseModel

_DOLLARS = re.compile(r"\$?\s*(\d{1,9}(?:\.\d*)?|\.\d+)\s*(?:usd|dollars?|\$)?")
_TOKENS = re.compile(r"(\d{1,12}(?:\.\d+)?)\s*([km]?)[\s-]*tokens?")
_SCALES = {"": 1, "k": 1e3, "m": 1e6}


class Usage(BaseModel):
    """What agents said that they spent. Null where none said. `cost` is in US dollars."""

    tokens: Annotated[int, Field(ge=0), NotBoolean] | None = None
    cost: Annotated[float, Field(ge=0, allow_inf_nan=False), NotBoolean] | None = None

    @staticmethod
    def total(parts: Iterable["Usage"]) -> "Usage":
        parts = list(parts)
        tokens = [part.tokens for part in parts if part.tokens is not None]
        costs = [part.cost for part in parts if part.cost is not None]
        return Usage(tokens=sum(tokens) if tokens else None, cost=round(sum(costs), 6) if costs else None)

    def beyond(self, earlier: "Usage") -> "Usage":
        """What a running total has gained."""
        return Usage(
            tokens=None if self.tokens is None else max(self.tokens - (earlier.tokens or 0), 0),
            cost=None if self.cost is None else max(round(self.cost - (earlier.cost or 0), 6), 0),
        )


class Budget(BaseModel):
    amount: Annotated[float, Field(gt=0, allow_inf_nan=False), NotBoolean]
    unit: Literal["dollars", "tokens"]

    @classmethod
    def read(cls, text: str) -> Self:
        folded = text.strip().lower()
        if (tokens := _TOKENS.fullmatch(folded)) and float(tokens[1]):
            return cls(amount=float(tokens[1]) * _SCALES[tokens[2]], unit="tokens")
        if (dollars := _DOLLARS.fullmatch(folded)) and float(dollars[1]):
            return cls(amount=float(dollars[1]), unit="dollars")
        raise Invalid(f"{text!r} is no budget. Give US dollars above 0, as 2.50, or tokens, as 500k-tokens.")

    def part_of(self, usage: Usage) -> float | None:
        return usage.cost if self.unit == "dollars" else usage.tokens

    def __str__(self) -> str:
        return f"${self.amount:g}" if self.unit == "dollars" else f"{self.amount:,.0f} tokens"


def plausible(usage: Usage) -> Usage:
    """For one attempt. The database could not store much more, nor add it up."""
    if (usage.tokens or 0) >= 2**50 or (usage.cost or 0) > 1e9:
        raise ValueError("is more than one attempt can use")
    return usage
