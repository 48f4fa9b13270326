"""Exclusion and caps, judged both by the stored order of changes and by what each holder was promised."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from bench.chaos.history import Json, RunHistory, instant

# Times are stored to the microsecond, and compared here as floats.
_ROUNDING_SECONDS = 0.001


@dataclass(slots=True)
class _Lease:
    """From `began` to `ends` its runner had every reason to think the subtask its own."""

    session: str
    task: str
    group: str
    began: float
    ends: float


def claims(history: RunHistory) -> Iterator[str]:
    promised: dict[int, float] = defaultdict(float)
    for share in history.acknowledged("share_note"):
        for note_id in (*(note["id"] for note in share.answer["admitted"]), *share.answer["renewed_claims"]):
            promised[note_id] = max(promised[note_id], history.first_sent(share) + share.body["ttl_seconds"])
    for board in history.boards:
        latest: dict[str, Json] = {}
        for moment in history.replay(board):
            claim = moment.note
            if moment.kind != "added" or claim["type"] != "CLAIM":
                continue
            if earlier := latest.get(claim["key"]):
                early = instant(claim["created_at"]) + _ROUNDING_SECONDS < promised[earlier["id"]]
                if earlier["id"] in moment.active or (early and earlier["status"] != "retracted"):
                    yield f"claim {claim['id']} was granted while claim {earlier['id']} held {claim['key']}"
            latest[claim["key"]] = claim


def subtasks(history: RunHistory) -> Iterator[str]:
    by_task: dict[str, list[_Lease]] = defaultdict(list)
    for lease in _leases(history):
        by_task[lease.task].append(lease)
    completers = {done.session for done in history.acknowledged("worker_complete")}
    for task, leases in by_task.items():
        for earlier, later in pairwise(leases):
            if later.began + _ROUNDING_SECONDS < earlier.ends:
                yield f"subtask {task} was leased to {later.session} while {earlier.session} held it"
            if earlier.session in completers:
                yield f"subtask {task} was both completed by {earlier.session} and leased to a successor"


def board_caps(history: RunHistory) -> Iterator[str]:
    plan = history.plan
    for board in history.boards:
        active: dict[int, Json] = {}
        for moment in history.replay(board):
            note, active = moment.note, moment.active
            if moment.kind != "added" or note["type"] == "RESULT":
                continue
            if len(active) > plan.max_notes:
                yield f"note {note['id']} was admitted to a full board"
            if (
                note["type"] == "CLAIM"
                and _by_writer(active, "CLAIM")[note["writer_label"]] > plan.max_claims
            ):
                yield f"claim {note['id']} took its writer past the cap"
        for writer, count in _by_writer(active, "RESULT").items():
            if count > 1:
                yield f"{writer} has {count} active RESULTs"


def work_caps(history: RunHistory) -> Iterator[str]:
    held: dict[str, list[_Lease]] = defaultdict(list)
    leases = _leases(history)
    for lease in leases:
        others = [other for other in held[lease.group] if other.ends > lease.began + _ROUNDING_SECONDS]
        if len(others) >= history.plan.max_leases:
            yield f"the lease of {lease.session} took its fan-out past the cap"
        held[lease.group] = [*others, lease]
    attempts = Counter(lease.task for lease in leases)
    for task_id, task in history.tasks.items():
        if max(attempts[task_id], task["attempts"]) > task["max_attempts"]:
            yield f"subtask {task_id} had more attempts than it was allowed"


def leads(history: RunHistory) -> Iterator[str]:
    members = {p.body["arguments"]["unitId"]: p.answer["items"] for p in history.final("listSessions")}
    founders = {made.answer["id"]: made.answer["lead"] for made in history.acknowledged("createUnit")}
    for unit in (page.answer for page in history.final("getUnit")):
        leading = [member["ref"] for member in members.get(unit["id"], ()) if member["role"] == "lead"]
        if leading != [unit["lead"]]:
            yield f"unit {unit['id']} names one lead, and its members in that role are {leading}"
        lead = founders.get(unit["id"])
        for event in history.unit_events[unit["id"]]:
            if event["kind"] == "handoff":
                if event["details"]["previousLead"] != lead:
                    yield f"unit {unit['id']} was handed off by one who did not lead it"
                lead = event["details"]["lead"]
        if lead != unit["lead"]:
            yield f"the lead of unit {unit['id']} is not the one that its history ends with"


def _by_writer(active: dict[int, Json], note_type: str) -> Counter[str]:
    return Counter(note["writer_label"] for note in active.values() if note["type"] == note_type)


def _leases(history: RunHistory) -> list[_Lease]:
    """In the order in which they began."""
    leases: dict[str | None, _Lease] = {}
    for taken in history.acknowledged("take_work"):
        work, ends = taken.answer, instant(taken.answer["expires_at"])
        began = ends - taken.body["lease_seconds"]
        leases[work["session_id"]] = _Lease(
            work["session_id"], work["task_id"], work["group_id"], began, ends
        )
    for renewed in history.acknowledged("renew_lease"):
        leases[renewed.session].ends = instant(renewed.answer["expires_at"])
    given_up: dict[str | None, float] = {}
    for exchange in history.exchanges:
        if exchange.operation in ("worker_complete", "end_session"):
            given_up.setdefault(exchange.session, exchange.sent)
    for session, lease in leases.items():
        lease.ends = min(lease.ends, given_up.get(session, math.inf))
    return sorted(leases.values(), key=lambda lease: lease.began)
