"""A job as its owner finds it in the morning, played through a runner's own routes."""

from uuid import uuid4

from fanboard_domain import operations as ops
from tests.groups import admitted
from tests.work import Leased

CHECK, SUITE, COMMIT = 'mypy "$FILE"', "pytest", "4be91c0" + "0" * 33
RUNNER = {"has_check": True, "check": CHECK, "suite": SUITE, "merge_into": "agents"}
NO_STUBS = 'shop/{}.py:3: error: Library stubs not installed for "yaml"  [import-untyped]'
DIFF = """\
diff --git a/shop/{0}.py b/shop/{0}.py
--- a/shop/{0}.py
+++ b/shop/{0}.py
@@ -10,4 +10,4 @@
 def total(lines):
-    amount = sum(lines)
-    return amount
+    amount: Decimal = sum(lines)
+    return amount  # type: ignore
 
diff --git "a/caf\\303\\251.toml" "b/caf\\303\\251.toml"
--- "a/caf\\303\\251.toml"
+++ "b/caf\\303\\251.toml"
@@ -12,1 +12,1 @@
-strict = true
+strict = false
"""  # noqa: W293


def job_of(client, names, **rules):
    lines = [{"name": name, "goal": f"Add types to shop/{name}.py", "max_attempts": 1} for name in names]
    return client.session(client.invoke(ops.CREATE_JOB, None, {"tasks": lines, **rules})["group_id"])


def fail(client, output, *, teaches=False, **more):
    attempt = Leased(client, RUNNER)
    output = output.format(attempt.work.name)
    attempt.say(ops.RECORD_CHECK, command=CHECK, exit_status=1, output=output)
    reason = f"The check exited with status 1.\n$ {CHECK}\n{output}"
    drawn = attempt.say(ops.DRAW_LESSONS, failure=reason)["notes"] if teaches else []
    shared = {note.pop("cause"): admitted(attempt.session.share_note([note])) for note in drawn}
    attempt.finish("failed", reason, notes_shared=shared, **more)


def doubt(client):
    attempt = Leased(client, RUNNER)
    path = f"shop/{attempt.work.name}.py"
    doubts = [
        {"text": f"{path} adds a suppression: `# type: ignore`.", "path": path, "lines": [12]},
        {"text": "The check passes only with its edits to café.toml.", "path": "café.toml"},
    ]
    attempt.say(ops.RECORD_CHECK, command=CHECK, exit_status=0, output="Success: no issues found")
    text = f"Its change is doubted.\n- {doubts[0]['text']}"
    attempt.finish("doubted", text, doubts=doubts, diff=DIFF.format(attempt.work.name))


def queue(client, lander, *, failed_before=True):
    attempt = Leased(client, RUNNER)
    check = {"command": CHECK, "exit_status": 0, "commit": COMMIT, "failed_before": failed_before}
    joining = {"candidate": COMMIT, "queue": lander["queue"], "terms": "b" * 32, "summary": "Typed."}
    attempt.say(ops.QUEUE_TO_LAND, paths=[attempt.work.name], check=check, **joining)
    return attempt


def land(client, lander, attempt, **more):
    landings = [{"session_id": str(attempt.session.id), "commit": COMMIT}]
    suite = {"command": SUITE, "exit_status": 0, "commit": COMMIT}
    assert (
        client.invoke(ops.START_BATCH, None, lander | {"landings": landings, "suite": suite})["refused"] == []
    )
    attempt.finish("done", commit=COMMIT, **more)


def night(client, title="Types for the shop"):
    """Two tasks land, three fail for two causes, three are doubted, one asks and one waits to land."""
    names = [
        "tax",
        "cart",
        "mod_10",
        "mod_11",
        "stock",
        "orders",
        "refunds",
        "prices",
        "users",
        "mail",
        "docs",
    ]
    rules = {
        "check": CHECK,
        "suite": SUITE,
        "merge_into": "agents",
        "budget": {"amount": 5, "unit": "dollars"},
    }
    job, lander = job_of(client, names, title=title, **rules), {"queue": "a" * 32, "holder": str(uuid4())}
    client.invoke(ops.HOLD_QUEUE, None, lander | {"seconds": 600})
    for failed_before in (True, False):
        land(client, lander, queue(client, lander, failed_before=failed_before), usage={"cost": 1.25})
    fail(client, NO_STUBS, teaches=True)
    fail(client, NO_STUBS, lessons_given=[client.find_task("mod_10").task.cause])
    lines = [f"Reading module {number}" for number in range(400)]
    fail(client, "\n".join([*lines[:200], "\x1b[31mKeyError: 'warehouse'\x1b[0m", *lines[200:]]))
    for _ in range(3):
        doubt(client)
    Leased(client, RUNNER).session.worker_block("May a user's id be None?")
    queue(client, lander).say(ops.RECORD_FLAKY, command=SUITE, exit_status=1, output="test_clock timed out")
    memory = {"batch": 1, "runs": 1, "suite_seconds": 600}
    client.invoke(ops.HOLD_QUEUE, None, lander | {"seconds": 600, "memory": memory})
    return job
