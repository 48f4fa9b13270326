"""A small sound record passes, and each fault planted in it is found by the check that is meant to."""

from datetime import UTC, datetime
from itertools import islice

import pytest

from bench.chaos.checks import check
from bench.chaos.checks.recovery import silences
from bench.chaos.faults import KINDS, schedule
from bench.chaos.history import RunHistory
from bench.chaos.record import (
    LIVE_LEASE_SECONDS,
    Activity,
    Exchange,
    Fault,
    Job,
    JobTask,
    Mishap,
    Plan,
    Verdicts,
)

ANN, BOB = ({"provider": "chaos", "sessionId": name} for name in ("ann", "bob"))


def at(seconds):
    return datetime.fromtimestamp(seconds, UTC).isoformat()


class Story:
    """Two claims on one key, one after the other's lapse; two facts; a subtask leased twice; a handoff."""

    def __init__(self):
        self.plan = Plan(seed=0, max_notes=3, max_claims=1, max_leases=1)
        self.fault = Fault(kind="kill redis", target="redis", began=1, ended=2)
        self.worker = Activity(process="worker0", times=[5, 25])
        self.verdicts = Verdicts(admitted=[])
        self.record = [self.plan, self.fault, self.worker, self.verdicts]
        self.changes, self.events = [], []

        self.first_claim = self.share(1, "CLAIM", "w1", 2, status="expired", key="a.py")
        self.fact = self.share(2, "FACT", "w1", 3)
        self.changes.append({"kind": "expired", "note": self.note(1)})
        self.second_claim = self.share(3, "CLAIM", "w2", 6, key="a.py")
        self.share(4, "FACT", "w2", 7)
        self.event = self.say("append_event", 3, {"id": 9}, data={"line": 1})
        self.events.append({"id": 9, "type": "log", "data": {"line": 1}})

        self.say("spawn_worker", 0, {"worker_id": "reader"}, session="root")
        self.snapshot = self.update("snapshot", 2.5, 1)
        self.delta = self.update("delta", 8, 2, 3, 4)

        self.spawn = self.say("spawn_task", 2, {"task_id": "job"})
        self.first_lease, self.second_lease = self.lease("s1", "job", 3), self.lease("s2", "job", 6)
        self.say("worker_complete", 7, {"task_id": "job"}, session="s2", summary="by s2")
        self.task = {"task_id": "job", "status": "done", "result": "by s2", "attempts": 2, "max_attempts": 2}
        self.tasks = [self.task, self.task | {"task_id": "reader", "status": "running"}]

        self.ledger("createUnit", 2, {"id": "u", "revision": 1, "lead": ANN})
        self.handoff = self.ledger("handoffLead", 3, {"id": "u", "revision": 2, "lead": BOB})
        self.handed = {"revision": 2, "kind": "handoff", "details": {"previousLead": ANN, "lead": BOB}}
        self.unit, self.history = {"id": "u", "lead": BOB}, [self.handed]
        self.members = [{"ref": ANN, "role": "contributor"}, {"ref": BOB, "role": "lead"}]
        self.hidden = set()

        self.job_task = JobTask(
            task_id="m1", status="done", attempts=1, checked=True, commit="c1",
            planned=1, starts=1, landed=["c1"],
        )  # fmt: skip
        self.job = Job(exit_code=0, tasks=[self.job_task])
        self.record.append(self.job)

    def say(self, operation, sent, answer, /, session=None, final=False, **body):
        exchange = Exchange(
            call=str(len(self.record)), api="api0", operation=operation, session=session, body=body,
            sent=sent, answered=sent + 0.1, status=200, answer=answer, final=final,
        )  # fmt: skip
        self.record.append(exchange)
        return exchange

    def ledger(self, operation, sent, answer, final=False, **arguments):
        return self.say("coordination", sent, answer, final=final, operation=operation, arguments=arguments)

    def share(self, note_id, kind, writer, sent, status="active", key=None):
        note = {"id": note_id, "type": kind, "content": f"text {note_id}", "writer_label": writer}
        note |= {"status": status, "key": key, "created_at": at(sent)}
        self.changes.append({"kind": "added", "note": note})
        self.events.append({"type": "board.note", "data": {"note_id": note_id}})
        self.verdicts.admitted.append(note["content"])
        answer = {"admitted": [note | {"index": 0}], "renewed_claims": [], "rejected": []}
        return self.say("share_note", sent, answer, notes=[dict(note)], ttl_seconds=3)

    def note(self, note_id):
        return next(change["note"] for change in self.changes if change["note"]["id"] == note_id)

    def update(self, kind, sent, *note_ids):
        return self.say("take_update", sent, {"kind": kind, "content": lines(*note_ids)}, session="reader")

    def lease(self, session, task, sent):
        work = {"session_id": session, "task_id": task, "group_id": "root", "expires_at": at(sent + 2)}
        return self.say("take_work", sent, work, lease_seconds=2)

    def repeat(self, exchange, **changes):
        self.record.append(exchange.model_copy(update=changes))

    def breaches(self):
        notes = {change["note"]["id"]: change["note"] for change in self.changes}
        shown = [
            note for note in notes.values() if note["status"] == "active" and note["id"] not in self.hidden
        ]
        self.say("list_changes", 99, {"changes": self.changes}, session="root", final=True)
        self.say("get_board", 99, {"notes": shown}, session="root", final=True)
        self.say("list_events", 99, {"items": self.events}, final=True)
        self.say("list_tasks", 99, {"tasks": self.tasks}, final=True)
        self.ledger("getUnit", 99, self.unit, final=True)
        self.ledger("listSessions", 99, {"items": self.members}, final=True, unitId="u")
        self.ledger("getUnitHistory", 99, {"items": self.history}, final=True, id="u")
        return [breach for found in check(RunHistory(self.record)).values() for breach in found]


def lines(*note_ids):
    return "\n".join(["Board:", *(f"[n{note_id} w1/FACT +0s] text" for note_id in note_ids)])


def renew_claim(story):
    answer = {"admitted": [], "renewed_claims": [1], "rejected": []}
    story.say("share_note", 4, answer, ttl_seconds=3)


def refuse_the_fact(story):
    story.fact.answer = {"admitted": [], "renewed_claims": [], "rejected": [{"retryable": False}]}


def leave_a_call_waiting(story):
    story.spawn.sent, story.spawn.status = 0.5, 503
    story.repeat(story.spawn, status=200, sent=35, answered=36)


def silence_the_worker(story):
    story.worker.times.clear()
    story.share(5, "RESULT", "w1", 35)


def silence_an_api(story):
    story.repeat(story.fact, api="api1", call="deaf", status=503, sent=35, answered=36)


def refuse_a_live_worker(story):
    story.second_lease.body["lease_seconds"] = LIVE_LEASE_SECONDS
    story.say("renew_lease", 6.5, {}, session="s2").status = 409


def take_a_live_workers_claim(story):
    story.second_lease.body["lease_seconds"] = LIVE_LEASE_SECONDS
    story.first_claim.session = story.second_claim.session = "s2"


def refuse_a_live_workers_claim(story, sent):
    story.second_lease.body["lease_seconds"] = LIVE_LEASE_SECONDS
    story.second_claim.session = "s2"
    answer = {"admitted": [], "renewed_claims": [], "rejected": [{"retryable": False}]}
    story.say("share_note", sent, answer, session="s2")


def keep_a_dead_lease(story):
    lease = story.lease("s3", "other", 10)
    for second in range(13, 20):
        story.say("spawn_task", second, {"task_id": "job"})
    story.say("worker_complete", 20, {"task_id": "other"}, session="s3", summary="late")
    return lease


def two_results(story):
    story.share(5, "RESULT", "w1", 8)
    story.share(6, "RESULT", "w1", 9)


PLANTED = {
    "lost note": (lambda s: s.changes.pop(1), "note (2, 'w1', 'text 2') was acknowledged, and is lost"),
    "note stored twice": (lambda s: s.changes.append(s.changes[1]), "is there 2 times"),
    "refused note": (refuse_the_fact, "note (2, 'w1', 'text 2') is there, and was never acknowledged"),
    "altered note": (lambda s: s.note(2).update(content="text 4"), "is lost"),
    "note off the board": (lambda s: s.hidden.add(2), "active note 2 was acknowledged, and is lost"),
    "unverified note": (lambda s: s.verdicts.admitted.remove("text 2"), "the model never admitted it"),
    "lost retraction": (
        lambda s: s.say("retract_note", 8, {"note_id": 2, "status": "retracted"}), "the retraction of note 2"
    ),
    "repeat done afresh": (lambda s: s.repeat(s.spawn, answer={"task_id": "x"}), "different answers"),
    "event stored twice": (lambda s: s.events.append(s.events[-1] | {"id": 10}), "event (10, 1) is there"),
    "note audited twice": (lambda s: s.events.append(s.events[0]), "the event of note 1 is there 2 times"),
    "lost subtask": (lambda s: s.tasks.pop(), "subtask reader was acknowledged, and is lost"),
    "lost result": (lambda s: s.task.update(status="ready"), "the result ('job', 'by s2') was"),
    "lost revision": (lambda s: s.history.clear(), "revision ('u', 2, 'bob') was acknowledged"),
    "revision won twice": (
        lambda s: s.ledger("setUnitStatus", 3, s.handoff.answer, reason="mine"), "revision ('u', 2, 'mine')"
    ),
    "claim granted twice": (lambda s: s.changes.pop(2), "claim 3 was granted while claim 1"),
    "claim ended early": (lambda s: s.note(3).update(created_at=at(4)), "claim 3 was granted while claim 1"),
    "renewal forgotten": (renew_claim, "claim 3 was granted while claim 1"),
    "subtask leased twice": (
        lambda s: s.second_lease.answer.update(expires_at=at(6)), "leased to s2 while s1 held it"
    ),
    "lease renewal forgotten": (
        lambda s: s.say("renew_lease", 4, {"expires_at": at(6.5)}, session="s1"), "while s1 held it"
    ),
    "replaced runner heard": (
        lambda s: s.say("worker_complete", 8, {"task_id": "job"}, session="s1", summary="by s1"),
        "both completed by s1",
    ),
    "board past its cap": (lambda s: s.share(5, "FACT", "w1", 8), "note 5 was admitted to a full board"),
    "writer past its cap": (lambda s: s.share(5, "CLAIM", "w2", 8, key="b.py"), "took its writer past"),
    "two results": (two_results, "w1 has 2 active RESULTs"),
    "leases past their cap": (lambda s: s.lease("s3", "other", 4), "took its fan-out past the cap"),
    "attempts past their cap": (lambda s: s.task.update(max_attempts=1), "more attempts"),
    "two leads": (lambda s: s.members[0].update(role="lead"), "its members in that role"),
    "no lead": (lambda s: s.members.pop(), "its members in that role are []"),
    "handoff by another": (lambda s: s.handed["details"].update(previousLead=BOB), "did not lead"),
    "lead changed in silence": (lambda s: s.unit.update(lead=ANN), "its history ends with"),
    "reader misses a note": (lambda s: s.delta.answer.update(content=lines(2, 4)), "reader reader got"),
    "reader misses the first": (lambda s: s.delta.answer.update(content=lines(3, 4)), "reader reader got"),
    "reader misses the last": (lambda s: s.delta.answer.update(content=lines(2, 3)), "reader reader got"),
    "reader gets a repeat": (lambda s: s.delta.answer.update(content=lines(1, 2, 3, 4)), "reader reader got"),
    "reader gets disorder": (lambda s: s.delta.answer.update(content=lines(3, 2, 4)), "reader reader got"),
    "second snapshot": (lambda s: s.delta.answer.update(kind="snapshot"), "one snapshot and then deltas"),
    "no snapshot": (
        lambda s: [setattr(e, "status", 204) for e in (s.snapshot, s.delta)], "never got a snapshot"
    ),
    "live worker refused": (refuse_a_live_worker, "s2 lost its attempt"),
    "live worker's claim lapsed": (take_a_live_workers_claim, "s2 lost its claim"),
    "live worker's claim refused": (lambda s: refuse_a_live_workers_claim(s, 6.5), "s2 lost its claim"),
    "dead lease kept": (keep_a_dead_lease, "s3 outlived its time by 7 s"),
    "job lost an attempt": (lambda s: setattr(s.job_task, "attempts", 2), "needed 1 attempts, and had 2"),
    "job's agent run again": (lambda s: setattr(s.job_task, "starts", 2), "and 2 starts"),
    "job's live runner refused": (lambda s: s.job.lost.append("m1 attempt 1 stopped"), "a live runner lost"),
    "job lost more than a kill explains": (
        lambda s: vars(s.job_task).update(killed=1, attempts=3), "needed 1 attempts, and had 3"
    ),
    "job landed twice": (lambda s: s.job_task.landed.append("c2"), "['c1', 'c2'] landed"),
    "job done unchecked": (lambda s: setattr(s.job_task, "checked", False), "task m1 is done"),
    "job landed untested": (lambda s: s.job.untested.append("c1"), "its suite had not passed"),
    "job failed": (lambda s: setattr(s.job, "exit_code", 1), "exited with 1"),
    "slow recovery": (lambda s: setattr(s.fault, "began", -30), "service took 33 s"),
    "no recovery": (lambda s: setattr(s.fault, "began", 5), "service took inf s"),
    "call left waiting": (leave_a_call_waiting, "service took 35 s"),
    "worker never back": (silence_the_worker, "worker0 was running and did no work"),
    "api never back": (silence_an_api, "api1 was running and did no work"),
    "server error": (lambda s: s.repeat(s.event, call="new", status=500), "append_event was answered 500"),
    "crash": (lambda s: s.record.append(Mishap(what="beat0 ended by itself")), "beat0 ended by itself"),
}  # fmt: skip


def test_sound_record_passes():
    assert Story().breaches() == []


@pytest.mark.parametrize(("plant", "sentence"), PLANTED.values(), ids=PLANTED)
def test_planted_fault_is_found(plant, sentence):
    story = Story()
    plant(story)

    assert sentence in "\n".join(story.breaches())


def test_refusal_that_overlaps_a_claims_admission_is_no_lost_claim():
    story = Story()
    refuse_a_live_workers_claim(story, sent=story.second_claim.sent)

    assert "lost its claim" not in "\n".join(story.breaches())


def test_lease_counts_from_its_latest_renewal_or_repeat_whichever_answer_comes_last():
    renewed, repeated = Story(), Story()
    keep_a_dead_lease(renewed)
    for sent in (18, 11):
        renewed.say("renew_lease", sent, {"expires_at": at(sent + 2)}, session="s3")
    lease = keep_a_dead_lease(repeated)
    repeated.repeat(lease, sent=18, answered=18.1)
    lease.status = 503

    assert "outlived" not in "\n".join(renewed.breaches() + repeated.breaches())


def test_time_in_which_the_whole_service_stalls_is_taken_once_from_a_silence():
    story = Story()
    silence_an_api(story)
    whole = silences(RunHistory(story.record))["api1"]

    story.record += [
        Fault(kind="stall", target="redis", began=10, ended=20),
        Fault(kind="stall", target="postgres", began=15, ended=22),
    ]

    assert silences(RunHistory(story.record))["api1"] == pytest.approx(whole - 12)


def test_repeated_event_must_have_its_data():
    story = Story()
    story.event.answer["data"] = {"line": 1}
    story.repeat(story.event, answer={"id": 9, "data": {}})

    assert "different answers" in "\n".join(story.breaches())


def test_seed_fixes_the_schedule_and_each_round_has_every_kind():
    first, again, other = (list(islice(schedule(seed), len(KINDS))) for seed in (1, 1, 2))

    assert first == again != other
    assert {blow.kind for blow in other} == set(KINDS)
