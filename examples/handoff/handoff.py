"""Take a unit from its creation, through captured evidence, to a handoff from Claude Code to Codex."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from functools import partial
from pathlib import Path

UNIT = "orders-cents"


@contextmanager
def connect():
    """Embedded if the environment names a database, else over HTTP. Both take the same envelopes."""
    if url := os.environ.get("FANBOARD_DATABASE_URL"):
        from sqlalchemy import create_engine, make_url

        from fanboard.coordination import Coordination, call_coordination

        engine = create_engine(make_url(url).set(drivername="postgresql+psycopg"))
        yield partial(call_coordination, Coordination(engine, actor="handoff-example"))
        engine.dispose()
    else:
        from fanboard.client import Client

        with Client() as client:
            yield client.coordination


def capture(provider):
    """Run `fanboard capture PROVIDER FILE --text --json`, and return the session's ref."""
    transcript = Path(__file__).with_name(f"{provider}.jsonl")
    command = [sys.executable, "-m", "fanboard", "capture", provider, transcript, "--text", "--json"]
    [session] = json.loads(subprocess.check_output(command))["sessions"]
    print(f"Captured {session['added']} new messages from {provider}: {session['title']}")
    return session["ref"]


def main(ledger):
    def read(operation, **arguments):
        return ledger({"operation": operation, "arguments": arguments})

    def write(step, operation, **arguments):
        # Each step has a fixed request id, so the script can be stopped and run again.
        return ledger({"operation": operation, "arguments": arguments, "requestId": f"{UNIT}-{step}"})

    def pin(kind, session, phrase, description):
        [evidence] = read("searchArtifacts", session=session, query=phrase)["items"]
        return write(
            kind, "createBookmark", unitId=UNIT, artifactId=evidence["id"], kind=kind, description=description
        )

    def set_status(unit, status, reason):
        revision = unit["revision"]
        return write(
            status, "setUnitStatus", id=UNIT, expectedRevision=revision, status=status, reason=reason
        )

    claude = capture("claude-code")
    unit = write(
        "create",
        "createUnit",
        id=UNIT,
        title="Keep money in integer cents",
        objective="Replace floats in order totals and refunds.",
        acceptance="Every test in tests/orders passes, and none is marked xfail.",
        scope={"graphRevision": 0, "entityIds": ["orders.py", "refunds.py"], "sourceRevision": "4e1d7a2"},
        lead=claude,
    )
    unit = set_status(unit, "active", "Totals come first.")

    codex = capture("codex")
    handoff = pin("handoff", claude, "still to do", "Totals are done. Refunds remain.")
    unit = write(
        "lead",
        "handoffLead",
        id=UNIT,
        expectedRevision=unit["revision"],
        newLead=codex,
        bookmarkId=handoff["id"],
    )
    print(f"The new lead reads: {read('getBookmark', id=handoff['id'])['artifact']['text']}")

    pin("verification", codex, "44 order tests pass", "The whole suite passes.")
    set_status(unit, "complete", "Refunds are in cents too.")

    print(f"\nHistory of {UNIT}:")
    for event in read("getUnitHistory", id=UNIT)["items"]:
        print(f"  {event['revision']}  {event['kind']:8} {event['reason']}")
    print("Sessions:")
    for session in read("listSessions", unitId=UNIT)["items"]:
        print(f"  {session['role']:12}{session['ref']['provider']}")


if __name__ == "__main__":
    with connect() as ledger:
        main(ledger)
