"""`python -m tests.release.record COMMIT` has that release write its recordings.

It unpacks the commit, puts this package into it, and runs there. The keys and tokens in a recording open
only the database beside them.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from datetime import UTC, datetime
from pathlib import Path

import fanboard.client
from bench.stack import own_postgres, own_redis
from tests.release import database, story
from tests.release.exchanges import send
from tests.release.models import own_model
from tests.release.programs import fanboard as command
from tests.release.programs import python
from tests.release.releases import Release
from tests.release.surface import PARTS
from tests.stack import ROOT, clean_environment, eventually, running

TENANT = "acme"


def record_in_its_own_source(release):
    release.recordings.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        release.unpack(Path(folder))
        shutil.copytree(Path(__file__).parent, Path(folder, "tests", "release"), dirs_exist_ok=True)
        program = [sys.executable, "-m", "tests.release.record", "--into", release.recordings]
        subprocess.run(program, cwd=folder, env=clean_environment() | {"PYTHONPATH": folder}, check=True)


def record(folder):
    assert Path(fanboard.client.__file__).is_relative_to(ROOT), "another Fanboard hides the release"
    with (
        own_postgres() as postgres,
        own_redis() as redis,
        running(postgres.url, redis.url, sweep_interval_seconds=1) as stack,
    ):
        record_data(stack, folder)
        for name, read in PARTS.items():
            write(folder / f"{name}.json", read(stack))


def record_data(stack, folder):
    def operator(*arguments):
        return command(*arguments, env=stack.env)

    credentials = {
        "key": json.loads(operator("tenant", "create", TENANT, "--actor", "ana"))["api_key"],
        "revoked_key": json.loads(operator("key", "create", "ben", "--tenant", TENANT))["api_key"],
        "other_tenant": json.loads(operator("tenant", "create", "other", "--actor", "cy"))["api_key"],
    }
    operator("key", "revoke", "ben", "--tenant", TENANT)
    operator("tenant", "set-cap", TENANT, "1000000")
    with own_model(stack, TENANT) as model_url:
        made = json.loads(python(story.__file__, env=stack.client_env(credentials["key"])))
        credentials |= {name: made.pop(name) for name in ("token", "revoked_token")}
        repeats = [each | {"answer": send(stack, credentials, each)} for each in mutations(made)]
    statuses = {"notes": ["status"]}
    eventually(lambda: len(database.rows(stack.database_url, statuses)["notes"]) == 4)  # One must be swept.
    answers = [each | {"answer": send(stack, credentials, each)} for each in reads(made)]
    tools = {}
    for session in ("root", "worker", "coordinator"):
        listed = send(stack, credentials, {"as": "key", "route": f"GET /v1/sessions/{made[session]}/tools"})
        tools[made[session]] = [tool["name"] for tool in listed["body"]["tools"]]

    script = database.dump(stack.database_url).replace(model_url, database.MODEL_URL)
    (folder / "database.sql").write_text(script)
    del made["client"], made["ledger_writes"]
    facts = {"at": datetime.now(UTC).isoformat(), "tenant": TENANT, "credentials": credentials, "made": made}
    write(folder / "data.json", facts | {"tools": tools, "reads": answers, "repeats": repeats})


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
    root, coordinator = (f"/v1/sessions/{made[name]}" for name in ("root", "coordinator"))
    for credential in ("revoked_key", "revoked_token"):
        yield {"as": credential, "route": "GET /v1/whoami"}
    for credential in ("key", "token", "other_tenant"):
        for path in ("/v1/whoami", "/v1/agents", root):
            yield {"as": credential, "route": f"GET {path}"}
    for name in ("root", "worker", "peer", "coordinator", "leased", "ended"):
        for ending in ("", "/events"):
            yield {"as": "key", "route": f"GET /v1/sessions/{made[name]}{ending}"}
    for path in (f"{root}/board", f"{root}/board/changes?after=0", f"{coordinator}/mission"):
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
    match sys.argv[1:]:
        case ["--into", folder]:
            record(Path(folder))
        case [commit] if not commit.startswith("-"):
            record_in_its_own_source(Release(commit))
        case _:
            sys.exit(__doc__)
