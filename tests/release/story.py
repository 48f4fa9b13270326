"""A user's program that leaves something of every kind in the database, for a tenant with `own_model`."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from fanboard.client import Agent, ClaimRefused, Client, Conflict, Forbidden, NotFound, Unauthorized
from fanboard_domain.board.verdicts import SummaryModel
from tests.groups import admitted
from tests.stack import bearer, eventually

HOUR = 3600
LEAD = {"provider": "kiln", "sessionId": "lead-1"}
HEIR = {"provider": "kiln", "sessionId": "héritier-2"}
COMMIT = "c" * 40
RUNNER = {"has_check": True, "merge_into": "agents", "has_remote": True}
RULES = {"needs_check": True, "merge_into": "agents", "needs_remote": True, "protect": ["tests", "*.lock"]}


@contextmanager
def own_model(stack, tenant):
    """Give a tenant a model that leaves notes to the stub, and sends every round back for revision."""

    class Completions(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            answer = stub.post("/v1/chat/completions", json=request)
            verdict = json.dumps({"verdict": "needs_revision", "feedback": "test_dates still fails."})
            choice = {"finish_reason": "stop", "message": {"role": "assistant", "content": verdict}}
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(
                answer.content if answer.is_success else json.dumps({"choices": [choice]}).encode()
            )

        def log_message(self, *_):
            pass

    with (
        bearer(stack.model.url, "none") as stub,
        ThreadingHTTPServer(("127.0.0.1", 0), Completions) as server,
    ):
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/v1"
        try:
            stack.set_model(tenant, SummaryModel(name="openai/own", api_base=url, api_key="not-a-real-key"))
            yield url
        finally:
            server.shutdown()


def play(url, key):
    """Gives the ids and tokens of what it made."""
    with Client(url, key) as client, bearer(url, key) as http:
        client.define_agent(Agent(name="reviewer", description="Reads", prompt="Review.", tools=["grep"]))
        made = keep_a_ledger(client)
        made |= fill_a_board(client, made["artifact"]) | run_a_mission(client) | end_and_delete(client)
        return made | run_a_job(client, http)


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
    with Client(client.url, revoked_token) as stranger, pytest.raises(Unauthorized):
        stranger.whoami()

    with Client(client.url, token) as own:
        me = own.own_session()
        assert me.worker_context().agent.name == "reviewer"
        assert "share_note" in {tool["function"]["name"] for tool in me.tools().for_openai()}
        assert "share_note" in {tool["name"] for tool in me.tools().for_anthropic()}
        fact = admitted(me.share("FACT", "lex.py:41 strips tabs", ref=me.record("41: line.strip()")))
        with pytest.raises(Forbidden):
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
    with pytest.raises(ClaimRefused), peer.claim("Rewriting lex.py", key="lex.py"):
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
    assert eventually(lambda: root.mission().rounds)[0].verdict == "needs_revision"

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


def end_and_delete(client):
    ended, deleted = client.create_session("Over"), client.create_session("Gone")
    assert ended.end().status == "completed"
    with pytest.raises(Conflict):
        ended.append_event("log", {})
    deleted.delete()
    with pytest.raises(NotFound):
        deleted.get()
    return {"ended": ended.id}


def run_a_job(client, http):
    """One task lands, one fails its check, one is still running, one is ready and one waits."""

    def take():
        return client.session(client.take_work(group_id=job.id, lease_seconds=HOUR, runner=RUNNER).session_id)

    tasks = [
        {"name": "billing", "goal": "Move billing.py", "priority": 5},
        {"name": "tax", "goal": "Move tax.py", "max_attempts": 1},
        {"name": "stock", "goal": "Move stock.py"},
        {"name": "orders", "goal": "Move orders.py", "vars": {"MODULE": "orders"}, "timeout_seconds": 60},
        {"name": "docs", "goal": "Write it up", "after": ["orders"]},
    ]
    job = client.create_job(tasks, title="The new API", topic="api", **RULES)
    landed = take()
    admitted(landed.share("FACT", "billing.py:7 calls the old API", ref=landed.record("7: old.call()")))
    land(http, landed.id)
    failed = take()
    check = {"command": "pytest", "exit_status": 1, "output": "1 failed", "commit": COMMIT}
    post(http, failed.id, "attempt/check", check)
    post(http, failed.id, "attempt/finish", {"ending": "failed", "text": "It failed", "diff": "+new.call()"})
    running = take()
    assert "calls the old API" in running.update().content
    job.tell(client.find_task("orders").task.task_id, "Keep the signature")
    schedule = {"name": "leap", "cron": "30 2 29 2 *", "zone": "UTC", "job": {"tasks": tasks[:1], **RULES}}
    http.post("/v1/schedules", json=schedule).raise_for_status()
    return {"job": job.id, "landed": landed.id, "failed": failed.id, "running": running.id}


def land(http, session_id):
    """Say what a runner says of an attempt that passes its check and lands."""
    for path, body in [
        ("attempt/log", {"text": "Moved it"}),
        ("landing", {"paths": ["billing.py"], "candidate": COMMIT}),
        ("attempt/check", {"command": "pytest", "exit_status": 0, "output": "3 passed", "commit": COMMIT}),
        ("landing/start", {"commit": COMMIT, "summary": "Moved"}),
        ("attempt/finish", {"ending": "done", "text": "Moved", "commit": COMMIT, "usage": {"cost": 0.25}}),
    ]:
        post(http, session_id, path, body)


def post(http, session_id, path, body):
    answer = http.post(f"/v1/sessions/{session_id}/{path}", json=body)
    assert answer.is_success, answer.text
