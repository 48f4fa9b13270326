"""A reader's snapshot must be its board at some moment, and its deltas all the notes added since."""

import re
from collections import defaultdict
from collections.abc import Iterator

from bench.chaos.history import Json, RunHistory

_NOTE_LINE = re.compile(r"^\[n(\d+) ", re.MULTILINE)


def in_order(history: RunHistory) -> Iterator[str]:
    boards = {made.answer["worker_id"]: made.session for made in history.acknowledged("spawn_worker")}
    given: dict[str | None, list[Json]] = defaultdict(list)
    for exchange in history.exchanges:
        if exchange.operation == "take_update":
            given[exchange.session] += [exchange.answer] if exchange.status == 200 else []
    for reader, updates in given.items():
        if breach := _judge(history, boards[reader], updates):
            yield f"reader {reader} {breach}"


def _judge(history: RunHistory, board: str | None, updates: list[Json]) -> str | None:
    if not updates:
        lasting = any(
            m.note["status"] == "active" for m in history.replay(board) if m.note["type"] != "CLAIM"
        )
        return "never got a snapshot" if lasting else None
    if [update["kind"] for update in updates] != ["snapshot"] + ["delta"] * (len(updates) - 1):
        return "did not get one snapshot and then deltas"
    snapshot, *deltas = ([int(n) for n in _NOTE_LINE.findall(update["content"])] for update in updates)
    since = [note_id for delta in deltas for note_id in delta]
    added = [moment.note["id"] for moment in history.replay(board) if moment.kind == "added"]
    count = 0
    for moment in history.replay(board):
        count += moment.kind == "added"
        if sorted(moment.active) == sorted(snapshot) and added[count:] == since:
            return None
    return f"got the snapshot {snapshot} and then {since}, from a board that added {added}"
