"""A record, sorted into what the checks ask about."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, TypeVar

from bench.chaos.record import LIVE_LEASE_SECONDS, Entry, Exchange, Plan

E = TypeVar("E")
Json = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Moment:
    """A board just after one change. `active` is valid only until the next moment is asked for."""

    kind: str
    note: Json
    active: dict[int, Json]


class RunHistory:
    def __init__(self, record: Sequence[Entry]) -> None:
        self._record = record
        (self.plan,) = self.entries(Plan)
        self.exchanges = self.entries(Exchange)
        self.calls: dict[str, list[Exchange]] = defaultdict(list)
        self._successes: dict[tuple[str, bool], list[Exchange]] = defaultdict(list)
        for exchange in self.exchanges:
            self.calls[exchange.call].append(exchange)
            if exchange.status == 200:
                name = exchange.body.get("operation", exchange.operation)
                self._successes[name, exchange.final].append(exchange)
        # Every change of each board, in order, by its root's id.
        self.boards: dict[str | None, list[Json]] = defaultdict(list)
        for page in self.final("list_changes"):
            self.boards[page.session] += page.answer["changes"]
        self.notes = {c["note"]["id"]: c["note"] for changes in self.boards.values() for c in changes}
        self.tasks = {t["task_id"]: t for page in self.final("list_tasks") for t in page.answer["tasks"]}
        self.live_sessions = {
            taken.answer["session_id"]
            for taken in self.acknowledged("take_work")
            if taken.body["lease_seconds"] == LIVE_LEASE_SECONDS
        }
        self.unit_events: dict[str, list[Json]] = defaultdict(list)
        for page in self.final("getUnitHistory"):
            self.unit_events[page.body["arguments"]["id"]] += page.answer["items"]

    def entries(self, kind: type[E]) -> list[E]:
        return [entry for entry in self._record if isinstance(entry, kind)]

    def acknowledged(self, *operations: str) -> list[Exchange]:
        """The load's successes. A ledger's operation goes by its own name."""
        return [exchange for name in operations for exchange in self._successes[name, False]]

    def final(self, operation: str) -> list[Exchange]:
        return self._successes[operation, True]

    def first_sent(self, exchange: Exchange) -> float:
        """A call cannot have taken effect before this."""
        return self.calls[exchange.call][0].sent

    def replay(self, board: str | None) -> Iterator[Moment]:
        active: dict[int, Json] = {}
        for change in self.boards.get(board, ()):
            note = change["note"]
            if change["kind"] == "added":
                active[note["id"]] = note
            elif change["kind"] != "renewed":
                active.pop(note["id"], None)
            yield Moment(change["kind"], note, active)


def instant(text: str) -> float:
    return datetime.fromisoformat(text).timestamp()
