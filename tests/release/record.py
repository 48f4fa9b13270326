"""`python -m tests.release.record`, at a release, records its names and, if it is new, its database's format.

The keys and tokens in a recording open only the database beside them.
"""

import json
from datetime import UTC, datetime

from bench.stack import own_postgres, own_redis
from tests.release import database, names, story
from tests.release.exchanges import send
from tests.stack import eventually, running

# Members of an answer that depend on when it is asked for.
_OF_THE_MOMENT = {"now", "seconds", "next_times"}


def main():
    with (
        own_postgres() as postgres,
        own_redis() as redis,
        running(postgres.url, redis.url, sweep_interval_seconds=1, metrics_token="for-the-names") as stack,
    ):
        formats = database.formats()
        if database.read(formats[-1])["migrations"] != database.migrations():
            record_format(stack, database.FORMATS / str(len(formats) + 1))
        write(names.RECORDING, names.shown_in_the_docs(names.read(stack)))


def record_format(stack, folder):
    tenant = stack.new_tenant("ana")

    def operator(*arguments):
        return stack.command(*arguments, "--tenant", tenant.name)

    credentials = {
        "key": tenant.api_key,
        "revoked_key": stack.new_key(tenant, "ben"),
        "read_key": stack.new_key(tenant, "di", "read"),
        "other_tenant": stack.new_tenant("cy").api_key,
    }
    operator("key", "revoke", "ben")
    operator("webhook", "add", f"{stack.model.url}/v1/hook", "--event", "task.failed")  # It answers 404.
    for setting, value in {"set-cap": "1000000", "set-quota": "20GB", "set-retention": "3000d"}.items():
        stack.command("tenant", setting, tenant.name, value)
    with story.own_model(stack, tenant) as model_url:
        made = json.loads(json.dumps(story.play(stack.url, tenant.api_key), default=str))
        (secret := stack.folder / "secret.txt").write_text("Changed plan")
        operator("erase", str(secret), "--reason", "It leaked")
        credentials |= {name: made.pop(name) for name in ("token", "revoked_token")}
        repeats = [each | {"answer": send(stack, credentials, each)} for each in mutations(made)]
    eventually(lambda: "(expired)" in database.rows(stack.database_url, "notes", ["status"]))
    answers = [each | {"answer": lasting(send(stack, credentials, each))} for each in reads(made)]
    tools = {}
    for session in ("root", "worker", "coordinator"):
        listed = send(stack, credentials, {"as": "key", "route": f"GET /v1/sessions/{made[session]}/tools"})
        tools[made[session]] = [tool["name"] for tool in listed["body"]["tools"]]

    script = database.dump(stack.database_url)
    for url in (model_url, f"{stack.model.url}/v1"):
        script = script.replace(url, database.MODEL_URL)
    folder.mkdir()
    (folder / "database.sql").write_text(script)
    del made["ledger_writes"]
    facts = {"at": datetime.now(UTC).isoformat(), "migrations": database.migrations(), "tenant": tenant.name}
    facts |= {"credentials": credentials, "made": made, "tools": tools, "reads": answers, "repeats": repeats}
    write(folder / "data.json", facts)


def lasting(answer):
    if isinstance(answer, dict):
        return {name: lasting(each) for name, each in answer.items() if name not in _OF_THE_MOMENT}
    return [lasting(each) for each in answer] if isinstance(answer, list) else answer


def mutations(made):
    root = f"POST /v1/sessions/{made['root']}"
    notes = [{"type": "FACT", "content": "ast.py has no tabs"}, {"type": "FACT", "content": "So REJECTME"}]
    for credential, route, body in [
        ("key", "POST /v1/sessions", {"title": "Made once"}),
        ("key", f"{root}/events", {"type": "log", "data": {"z": 1.0, "a": None}}),
        ("key", f"{root}/tools/spawn_task", {"goal": "Spawned once"}),
        ("key", f"{root}/tools/spawn_worker", {"goal": "Started once"}),
        ("token", f"POST /v1/sessions/{made['worker']}/tools/share_note", {"notes": notes}),
    ]:
        yield {"as": credential, "route": route, "key": f"once-{route.rpartition('/')[2]}", "body": body}
    for envelope in made["ledger_writes"]:
        yield {"as": "key", "route": "POST /v1/coordination", "body": envelope}


def reads(made):
    root, coordinator, job = (f"/v1/sessions/{made[name]}" for name in ("root", "coordinator", "job"))
    for credential in ("revoked_key", "revoked_token"):
        yield {"as": credential, "route": "GET /v1/whoami"}
    for credential in ("key", "read_key", "token", "other_tenant"):
        for path in ("/v1/whoami", "/v1/agents", root):
            yield {"as": credential, "route": f"GET {path}"}
    for name in ("root", "worker", "peer", "coordinator", "leased", "ended"):
        for ending in ("", "/events"):
            yield {"as": "key", "route": f"GET /v1/sessions/{made[name]}{ending}"}
    for path in (
        *(f"{root}/board", f"{root}/board/changes?after=0", f"{coordinator}/mission"),
        *(f"{job}/fanout", f"{job}/subtasks", f"{job}/board/search?query=billing.py"),
        *(f"/v1/sessions/{made[name]}/attempt" for name in ("landed", "failed")),
        *("/v1/fanouts", "/v1/subtask?task=billing", "/v1/schedules", "/v1/topics/notes?topic=api"),
    ):
        yield {"as": "key", "route": f"GET {path}"}
    for name, tool, body in [
        ("root", "read_board", {}),
        ("root", "list_tasks", {}),
        ("coordinator", "list_tasks", {}),
        ("worker", "worker_context", {}),
        ("leased", "worker_context", {}),
        *(("peer", "expand_note", {"note_id": note}) for note in made["grounded_notes"]),
    ]:
        yield {"as": "key", "route": f"POST /v1/sessions/{made[name]}/tools/{tool}", "body": body}
    for operation, arguments in {
        "getSession": {"ref": story.LEAD},
        "listSessions": {},
        "getSessionHistory": {"ref": story.LEAD},
        "getUnit": {"id": "tabs"},
        "listUnits": {},
        "getUnitHistory": {"id": "tabs"},
        "searchArtifacts": {"query": "STRIPS tabs: 制表"},
        "getArtifact": {"id": made["artifact"]},
        "getBookmark": {"id": made["bookmark"]},
        "listBookmarks": {"unitId": "tabs"},
    }.items():
        envelope = {"operation": operation, "arguments": arguments}
        yield {"as": "key", "route": "POST /v1/coordination", "body": envelope}


def write(file, members):
    """One line for each member, and for each item of a member that is a list."""

    def line(value):
        if isinstance(value, list):
            return "[\n" + ",\n".join(f"  {line(item)}" for item in value) + "\n]"
        return json.dumps(value, ensure_ascii=False)

    file.write_text(
        "{\n" + ",\n".join(f"{line(name)}: {line(each)}" for name, each in members.items()) + "\n}\n"
    )


if __name__ == "__main__":
    main()
