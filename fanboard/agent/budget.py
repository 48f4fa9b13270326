"""Counting what models cost, and stopping at a limit."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from uuid import UUID

from pydantic import BaseModel

from fanboard_domain.work.usage import Budget, Usage


class Spent(BaseModel, frozen=True):
    """A budget's tally. `runs` are those of agent programs, which do not say how many calls they made."""

    calls: int = 0
    runs: int = 0
    tokens: int = 0
    dollars: float = 0
    unpriced_calls: int = 0

    @staticmethod
    def on_runs(runs: int, usage: Usage, *, are_over: bool) -> "Spent":
        """Claude Code gives its cost only at its end."""
        is_unpriced = are_over and usage.cost is None
        return Spent(runs=runs, tokens=usage.tokens or 0, dollars=usage.cost or 0, unpriced_calls=is_unpriced)

    @property
    def usage(self) -> Usage:
        return Usage(
            tokens=self.tokens, cost=None if self.unpriced_calls and not self.dollars else self.dollars
        )

    def __add__(self, other: "Spent") -> "Spent":
        return Spent(**{name: amount + getattr(other, name) for name, amount in self})

    def __str__(self) -> str:
        cost = f"${self.dollars:.4f}"
        if self.unpriced_calls:
            cost = f"{cost} and more of no known price" if self.dollars else "no known price"
        counts = [f"{self.calls:,} model calls"] if self.calls or not self.runs else []
        counts += [f"{self.runs:,} agent run" + "s" * (self.runs > 1)] if self.runs else []
        return ", ".join([*counts, f"{self.tokens:,} tokens", cost])


class OverBudget(Exception):
    """Its message is for the user."""


class Meter:
    """The running total of each session in a fan-out, against one budget."""

    def __init__(self, budget: Budget | None) -> None:
        self.budget = budget
        self._sessions: dict[UUID, Spent] = {}
        self._excused_calls = 0
        self._under_way = 0
        self._quiet = asyncio.Event()

    @property
    def total(self) -> Spent:
        return sum(self._sessions.values(), Spent())

    def of(self, session_id: UUID) -> Spent:
        return self._sessions.get(session_id, Spent())

    def note(self, session_id: UUID, so_far: Spent) -> None:
        """A total that was read from the service may be older than the one that is here."""
        self._sessions[session_id] = max(
            self.of(session_id),
            so_far,
            key=lambda spent: (spent.calls + spent.runs, spent.tokens, spent.dollars),
        )

    def excuse_unpriced_calls(self) -> None:
        """So that a run which stopped for want of a price can be resumed with a model that has one."""
        self._excused_calls = self.total.unpriced_calls

    async def enforce(self) -> None:
        """Calls under way are paid for already, so their answers are awaited and kept."""
        if why := self._why_stop():
            while self._under_way:
                self._quiet.clear()
                await self._quiet.wait()
            raise OverBudget(why)

    @asynccontextmanager
    async def one_call(self) -> AsyncIterator[None]:
        await self.enforce()
        self._under_way += 1
        try:
            yield
        finally:
            self._under_way -= 1
            self._quiet.set()

    def _why_stop(self) -> str | None:
        if self.budget is None:
            return None
        total = self.total
        if getattr(total, self.budget.unit) >= self.budget.amount:
            return f"The budget of {self.budget} is spent."
        if self.budget.unit == "dollars" and total.unpriced_calls > self._excused_calls:
            return (
                "A model in use has no known price, so a budget in dollars cannot be kept. "
                "Give one in tokens, such as --budget 500k-tokens."
            )
        return None
