"""What an agent has used of its model."""

from collections.abc import Iterable
from typing import Annotated

from pydantic import Field

from fanboard_domain.arguments import NotBoolean
from fanboard_domain.models import BaseModel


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


def plausible(usage: Usage) -> Usage:
    """For one attempt. The database could not store much more, nor add it up."""
    if (usage.tokens or 0) >= 2**50 or (usage.cost or 0) > 1e9:
        raise ValueError("is more than one attempt can use")
    return usage
