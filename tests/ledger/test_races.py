import json
import sys
from contextlib import ExitStack
from pathlib import Path
from subprocess import PIPE, Popen

import pytest

from tests.ledger.stories import envelope, ref, unit

PROCESSES = 4


@pytest.fixture(scope="module")
def racers(ledger_url):
    command = [sys.executable, Path(__file__).with_name("racer.py"), ledger_url]
    with ExitStack() as running:
        yield [
            running.enter_context(Popen(command, stdin=PIPE, stdout=PIPE, text=True))
            for _ in range(PROCESSES)
        ]


@pytest.fixture
def race(racers, tenant_name):
    """Send the envelopes at once, a thread each, from several processes. Gives results and error codes."""

    def run(envelopes):
        for number, racer in enumerate(racers):
            print(json.dumps([tenant_name, envelopes[number::PROCESSES]]), file=racer.stdin, flush=True)
        assert [racer.stdout.readline() for racer in racers] == ["ready\n"] * PROCESSES
        for racer in racers:
            print("go", file=racer.stdin, flush=True)
        return [outcome for racer in racers for outcome in json.loads(racer.stdout.readline())]

    return run


def winner(outcomes):
    [won] = [outcome for outcome in outcomes if outcome != "conflict"]
    assert len(outcomes) == 32
    return won


def kinds(ledger, unit_id):
    return [event["kind"] for event in ledger.every("getUnitHistory", id=unit_id)]


def test_one_of_32_status_changes_at_a_revision_wins(ledger, race):
    ledger.start("u", "lead")
    changes = [
        envelope("setUnitStatus", id="u", expectedRevision=1, status="active", reason="r") for _ in range(32)
    ]
    assert winner(race(changes)) == ledger("getUnit", id="u")
    assert kinds(ledger, "u") == ["created", "status"]


def test_one_of_32_handoffs_at_a_revision_wins(ledger, race):
    ledger.start("u", "lead")
    heirs = [str(n) for n in range(32)]
    ledger.register(*heirs)
    handoff = {"id": "u", "expectedRevision": 1, "bookmarkId": ledger.pin("u", ledger.index("lead"))}

    won = winner(race([envelope("handoffLead", newLead=ref(heir), **handoff) for heir in heirs]))

    members = [(session["ref"], session["role"]) for session in ledger.every("listSessions", unitId="u")]
    assert members == [(ref("lead"), "contributor"), (won["lead"], "lead")]
    assert kinds(ledger, "u") == ["created", "handoff"]


def test_a_session_attached_to_two_units_at_once_ends_in_one(ledger, race):
    ledger.start("u", "a")
    ledger.start("v", "b")
    ledger.register("s")

    outcomes = race([envelope("attachSession", unitId=unit_id, ref=ref("s")) for unit_id in "uv" * 16])

    assert outcomes.count("conflict") == outcomes.count(ledger("getSession", ref=ref("s"))) == 16
    assert sorted(kinds(ledger, "u") + kinds(ledger, "v")) == ["attached", "created", "created"]


def test_a_session_asked_to_lead_32_new_units_leads_one(ledger, race):
    ledger.register("s")
    won = winner(race([envelope("createUnit", **unit(str(n), "s")) for n in range(32)]))
    assert ledger.every("listUnits") == [won]


def test_32_copies_of_a_request_make_one_change(ledger, race):
    ledger.start("u", "lead")
    request = envelope(
        "createBookmark", unitId="u", artifactId=ledger.index("lead"), kind="decision", description="d"
    )
    outcomes = race([request] * 32)
    assert ledger.every("listBookmarks", unitId="u") * 32 == outcomes
