"""A user's program, written against the first release, that leaves something of every kind behind.

It needs FANBOARD_URL, FANBOARD_API_KEY and a tenant with `models.own_model`. It prints what it made, as JSON.
"""

import asyncio
import json
import os
import time
from contextlib import contextmanager

import httpx

import fanboard.client
from fanboard.client import AsyncClient, ClaimRefused, Client, Conflict, Forbidden, NotFound, Unauthorized

HOUR = 3600
LEAD = {"provider": "kiln", "sessionId": "lead-1"}
HEIR = {"provider": "kiln", "sessionId": "héritier-2"}


@contextmanager
def refused(kind):
    try:
        yield
    except kind:
        return
    raise AssertionError(f"{kind.__name__} was not raised")


def admitted(shared):
    assert not shared.rejected, shared.rejected
    return shared.admitted[0].id


def until(condition):
    deadline = time.monotonic() + 60
    while not (value := condition()):
        assert time.monotonic() < deadline, "not true within a minute"
        time.sleep(0.05)
    return value


def define_agents(client):
    headers = {"Authorization": f"Bearer {os.environ['FANBOARD_API_KEY']}"}
    agent = {"name": "reviewer", "description": "Reads", "prompt": "Review.", "tools": ["grep"], "model": "m"}
    with httpx.Client(headers=headers, verify=False, trust_env=False) as http:
        http.post(f"{client.url}/v1/agents", json=agent).raise_for_status()
    client.define_agent(client.remove_agent("reviewer"))
    assert [agent.tools for agent in client.agents()] == [["grep"]]


def keep_a_ledger(client):
    def write(operation, **arguments):
        request_id = f"{operation}-{len(writes)}"
        writes.append({"operation": operation, "arguments": arguments, "requestId": request_id})
        return client.coordination(writes[-1])

    writes = []
    write("registerSession", ref=LEAD, title="The lead", url="https://example.com/lead")
    write("registerSession", ref=HEIR)
    write("observeSession", session=LEAD, state="working", observedAt="2020-01-02T03:04:05+01:00")
    contract = {"title": "Tabs", "objective": "Keep tabs", "acceptance": "pytest passes"}
    scope = {"graphRevision": 1, "entityIds": ["lex.py"], "sourceRevision": "main"}
    write("createUnit", id="tabs", scope=scope, lead=LEAD, **contract)
    write("setUnitStatus", id="tabs", expectedRevision=1, status="active", reason="Begun")
    write("attachSession", unitId="tabs", ref=HEIR)
    evidence = {"session": LEAD, "nativeId": "m1", "kind": "message", "locator": {"line": 1.5}}
    text = "lex.py:41 strips tabs: 制表符"
    [artifact] = write("indexArtifacts", artifacts=[evidence | {"text": text, "metadata": {"z": 1, "a": 2}}])
    pin = write("createBookmark", unitId="tabs", artifactId=artifact["id"], kind="handoff", description="Why")
    assert (
        write("handoffLead", id="tabs", expectedRevision=3, newLead=HEIR, bookmarkId=pin["id"])["lead"]
        == HEIR
    )
    return {"artifact": artifact["id"], "bookmark": pin["id"], "ledger_writes": writes}


def fill_a_board(client, artifact_id):
    root = client.create_session(
        "Mend the lexer", ref=LEAD, tools=[{"name": "grep", "description": "Search"}]
    )
    worker = client.session(root.spawn_worker("Find the bug", context="See lex.py", agent_type="reviewer"))
    token = worker.create_token()
    peer = client.session(root.delegate_task("Try a fix", role="orchestrator", wait_seconds=0).worker_id)
    revoked_token = peer.create_token()
    assert peer.revoke_tokens() == 1
    with Client(credential=revoked_token) as stranger, refused(Unauthorized):
        stranger.whoami()

    with Client(credential=token) as own:
        me = own.own_session()
        assert me.worker_context().agent.name == "reviewer"
        assert "share_note" in {tool["function"]["name"] for tool in me.tools().for_openai()}
        assert "share_note" in {tool["name"] for tool in me.tools().for_anthropic()}
        fact = admitted(me.share("FACT", "lex.py:41 strips tabs", ref=me.record("41: line.strip()")))
        with refused(Forbidden):
            me.call_tool("spawn_task", {"goal": "Not a leaf's to spawn"})
    assert "41: line.strip()" in peer.expand_note(fact).detail
    assert "strips tabs" in root.update().content

    cited = {"kind": "artifact", "artifact_id": artifact_id}
    grounded = admitted(root.share("FACT", "lex.py drops 制表符 as well", ref=cited))
    admitted(peer.share("FAIL", "Raising the limit in lex.py still overflows"))
    peer.retract_note(admitted(peer.share("FACT", "parse.py is at fault")))
    for outcome in ("half mended", "mended"):
        admitted(worker.share("RESULT", f"outcome={outcome} | evidence=ran pytest, 3 passed | risk=none"))
    admitted(worker.share("CLAIM", "Mending lex.py", key="lex.py", ttl_seconds=HOUR))
    with refused(ClaimRefused), peer.claim("Rewriting lex.py", key="lex.py"):
        pass
    with peer.claim("Reading parse.py") as claim:
        assert claim.held
    admitted(peer.share("CLAIM", "Glancing at ast.py", ttl_seconds=1))
    notes = [{"type": "FACT", "content": "REJECTME"}, {"type": "FACT", "content": "lex.py:41 strips tabs"}]
    assert [each.code for each in peer.share_note(notes).rejected] == ["vague", "duplicate"]
    assert "still overflows" in worker.read_board(types=["FAIL"], query="LIMIT").render
    assert "still overflows" in root.update().content
    assert {note.type for note in root.board().notes} == {"FACT", "FAIL", "CLAIM", "RESULT"}
    assert root.changes(after=0).changes
    assert [event.data for event in worker.events(type="evidence")] == [{"content": "41: line.strip()"}]
    made = {"root": root.id, "worker": worker.id, "peer": peer.id, "grounded_notes": [fact, grounded]}
    return made | {"token": token, "revoked_token": revoked_token}


def run_a_mission(client):
    def take():
        return client.session(client.take_work(group_id=root.id, lease_seconds=HOUR).session_id)

    root = client.create_session("Mend the dates")
    root.command("/mission Mend the dates.\nRubric: pytest passes", max_rounds=5)
    done = root.spawn_task("Check", verifier=True).task_id
    take().worker_complete("pytest: 1 failed", {"failed": 1})
    assert root.wait_tasks([done], wait_seconds=5).tasks[0].metadata == {"failed": 1}
    assert until(lambda: root.mission().rounds)[0].verdict == "needs_revision"

    failed = root.spawn_task("Try once", max_attempts=1).task_id
    take().end("failed", "Out of memory")
    root.spawn_task("Follow a failure", parents=[failed])
    root.cancel_task(root.spawn_task("Not needed").task_id, "Changed plan")
    blocked = root.spawn_task("Ask first").task_id
    take().release_lease()
    take().worker_block("Which zone?")
    root.unblock_task(blocked, "UTC")
    take().worker_block("Which format?")
    root.spawn_task("Keep running")
    leased = take()
    leased.renew_lease(HOUR)
    ready = root.spawn_task("Mend test_dates", context="See dates.py", parents=[done]).task_id
    waiting = root.spawn_task("Write it up", parents=[ready]).task_id
    statuses = {task.status for task in root.list_tasks().tasks}
    assert statuses == {"todo", "ready", "running", "blocked", "done", "failed", "cancelled"}, statuses
    return {
        "coordinator": root.id,
        "leased": leased.id,
        "ready": ready,
        "waiting": waiting,
        "blocked": blocked,
    }


async def end_and_delete():
    async with AsyncClient() as client:
        ended, deleted = await client.create_session("Over"), await client.create_session("Gone")
        assert (await ended.end()).status == "completed"
        with refused(Conflict):
            await ended.append_event("log", {})
        await deleted.delete()
        with refused(NotFound):
            await deleted.get()
    return {"ended": ended.id}


if __name__ == "__main__":
    with Client() as client:
        define_agents(client)
        made = keep_a_ledger(client)
        made |= fill_a_board(client, made["artifact"]) | run_a_mission(client) | asyncio.run(end_and_delete())
    print(json.dumps(made | {"client": fanboard.client.__file__}, default=str))
