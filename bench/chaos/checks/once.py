"""Exactly once. The load repeats every call until it is settled, so the state must equal the answers."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator

from bench.chaos.history import RunHistory
from bench.chaos.record import Verdicts


def _compare(what: str, acknowledged: Iterable[Hashable], stored: Iterable[Hashable]) -> Iterator[str]:
    promised, found = set(acknowledged), Counter(iter(stored))
    yield from (f"{what} {item} was acknowledged, and is lost" for item in promised - found.keys())
    yield from (f"{what} {item} is there, and was never acknowledged" for item in found.keys() - promised)
    yield from (f"{what} {item} is there {count} times" for item, count in found.items() if count > 1)


def repeats_agree(history: RunHistory) -> Iterator[str]:
    for call, tries in history.calls.items():
        settled = [(t.status, t.answer) for t in tries if t.is_conclusive]
        if any(each != settled[0] for each in settled):
            yield f"call {call} got different answers when it was repeated"


def notes(history: RunHistory) -> Iterator[str]:
    admitted = [
        (note["id"], note["writer_label"], share.body["notes"][note["index"]]["content"])
        for share in history.acknowledged("share_note")
        for note in share.answer["admitted"]
    ]
    added = [c["note"] for changes in history.boards.values() for c in changes if c["kind"] == "added"]
    yield from _compare("note", admitted, [(n["id"], n["writer_label"], n["content"]) for n in added])
    # A live worker's claim is retracted when it completes.
    released = {
        note["id"]
        for share in history.acknowledged("share_note")
        if share.session in history.live_sessions
        for note in share.answer["admitted"]
    }
    retracted = {note["id"] for note in history.notes.values() if note["status"] == "retracted"}
    yield from _compare(
        "the retraction of note",
        [
            r.answer["note_id"]
            for r in history.acknowledged("retract_note")
            if r.answer["status"] == "retracted"
        ],
        retracted - released,
    )


def boards(history: RunHistory) -> Iterator[str]:
    """What a board shows is what its changes add up to. Claims are left out, since they lapse meanwhile."""
    for view in history.final("get_board"):
        moments = list(history.replay(view.session))
        due = moments[-1].active.values() if moments else ()
        yield from _compare(
            "active note",
            [note["id"] for note in due if note["type"] != "CLAIM"],
            [note["id"] for note in view.answer["notes"] if note["type"] != "CLAIM"],
        )


def verified(history: RunHistory) -> Iterator[str]:
    passed = {text for verdicts in history.entries(Verdicts) for text in verdicts.admitted}
    for note in history.notes.values():
        if note["content"] not in passed:
            yield f"note {note['id']} is there, and the model never admitted it"


def events(history: RunHistory) -> Iterator[str]:
    stored = [event for page in history.final("list_events") for event in page.answer["items"]]
    yield from _compare(
        "event",
        [(made.answer["id"], made.body["data"]["line"]) for made in history.acknowledged("append_event")],
        [(event["id"], event["data"]["line"]) for event in stored if event["type"] == "log"],
    )
    audited = [event["data"]["note_id"] for event in stored if event["type"] == "board.note"]
    yield from _compare("the event of note", history.notes, audited)


def subtasks(history: RunHistory) -> Iterator[str]:
    spawned = [made.answer["task_id"] for made in history.acknowledged("spawn_task")]
    spawned += [made.answer["worker_id"] for made in history.acknowledged("spawn_worker")]
    yield from _compare("subtask", spawned, history.tasks)
    yield from _compare(
        "the result",
        [(done.answer["task_id"], done.body["summary"]) for done in history.acknowledged("worker_complete")],
        [(task["task_id"], task["result"]) for task in history.tasks.values() if task["status"] == "done"],
    )


def revisions(history: RunHistory) -> Iterator[str]:
    """A revision is known by what it did, so two winners of one revision cannot pass for one."""
    changes = history.acknowledged("createUnit", "setUnitStatus", "handoffLead")
    made = [
        (
            c.answer["id"],
            c.answer["revision"],
            c.body["arguments"].get("reason") or c.answer["lead"]["sessionId"],
        )
        for c in changes
        if c.answer["revision"] > 1
    ]
    stored = [
        (unit, event["revision"], event["details"].get("lead", {}).get("sessionId") or event["reason"])
        for unit, unit_events in history.unit_events.items()
        for event in unit_events
        if event["revision"] > 1
    ]
    yield from _compare("revision", made, stored)
    units = [page.answer["id"] for page in history.final("getUnit")]
    yield from _compare("unit", [change.answer["id"] for change in changes], units)
