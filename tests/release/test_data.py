"""A database of each format, after `fanboard migrate`, under today's API and worker."""

import json
from datetime import UTC, datetime
from types import SimpleNamespace
from uuid import UUID

import pytest

from bench.stack import own_redis
from fanboard.client import ClaimRefused, Client
from fanboard.coordination import Coordination
from tests.groups import sql
from tests.release import database, story
from tests.release.exchanges import losses, send
from tests.running import fanboard
from tests.stack import bearer, running

_RULE = "(SELECT {} FROM boards WHERE boards.id = board_id)"
# Where a migration has put a `table` or a `table.column`: the SQL that gives its old values today.
MOVED = {
    "rejections": "(SELECT board_id, reason, sum(count) AS count FROM writer_rejections GROUP BY 1, 2) AS t",
    "credentials.digest": "CASE role WHEN 'admin' THEN digest ELSE 'limited:'::bytea || digest END",
    "subtasks.needs_remote": _RULE.format("(rules ->> 'needs_remote')::boolean") + " IS TRUE",
    "subtasks.protect": _RULE.format(
        "nullif(ARRAY(SELECT json_array_elements_text(rules -> 'protect')), '{}')"
    ),
}
# Format 1 stored an event's data a second time, in the answer to its request.
MOVED_FROM_FORMAT_1 = {
    "requests.result": r"""coalesce((
        SELECT replace(result, '"data":{}', '"data":' || regexp_replace(data::text, '(":|,) ', '\1', 'g'))
        FROM events
        WHERE starts_with(result, '{"id":' || id || ',"session_id"')), result)""",
}
# Tables whose rows a migration deletes, each with the reason that nothing is lost.
EMPTIED = {"attempts": "They answer only messages of their own version, which workers drop."}


@pytest.fixture(scope="module", params=database.formats(), ids=lambda folder: f"format {folder.name}")
def old(request, postgres, shared_stack):
    """Rows and reads are taken here, before any test writes. The tenant's own model is the shared stub."""
    recorded_at, now = datetime.fromisoformat(database.read(request.param)["at"]), datetime.now(UTC)
    script, data = (
        database.brought_forward((request.param / name).read_text(), recorded_at, now)
        for name in ("database.sql", "data.json")
    )
    old, url = SimpleNamespace(**json.loads(data)), postgres.new_database()
    database.restore(url, script.replace(database.MODEL_URL, f"{shared_stack.model.url}/v1"))
    columns = {table: names for table, names in database.columns(url).items() if table not in EMPTIED}
    old.rows = {
        table: database.rows(url, table, [f'"{n}"' for n in names]) for table, names in columns.items()
    }

    migrated = fanboard("migrate", database_url=url)

    assert migrated.returncode == 0, migrated.stderr
    moved = MOVED | (MOVED_FROM_FORMAT_1 if request.param.name == "1" else {})
    old.rows_today = {
        table: database.rows(
            url, moved.get(table, table), [moved.get(f"{table}.{n}", f'"{n}"') for n in names]
        )
        for table, names in columns.items()
    }
    with own_redis() as redis, running(url, redis.url, beats=0) as old.stack:
        old.reads_today = [send(old.stack, old.credentials, read) for read in old.reads]
        yield old


@pytest.fixture
def client(old):
    with Client(old.stack.url, old.credentials["key"]) as client:
        yield client


def lost(requests, answers):
    pairs = zip(requests, answers, strict=True)
    return "\n".join(loss for asked, now in pairs for loss in losses(asked["answer"], now, asked["route"]))


def test_released_migrations_are_as_they_were(old):
    assert old.migrations.items() <= database.migrations().items()


def test_every_row_and_column_survives_the_migration(old):
    for table, rows in old.rows.items():
        assert rows, f"the recording leaves {table} empty"
        assert rows <= old.rows_today[table], table


def test_task_that_the_release_blocked_is_blocked_since_it_said_so(old):
    since = sql(old.stack, "SELECT blocked_at FROM subtasks WHERE status = 'blocked'")

    assert since
    assert set(since) <= set(sql(old.stack, "SELECT created_at FROM events WHERE type = 'task.blocked'"))


def test_tasks_of_the_release_are_counted_and_those_that_stopped_have_causes(old):
    kinds = "SELECT board_id, status, {} FROM {} GROUP BY 1, 2 HAVING {} > 0 ORDER BY 1, 2"
    stored = sql(old.stack, kinds.format("sum(tasks)", "subtask_counts", "sum(tasks)"))

    assert stored == sql(old.stack, kinds.format("count(*)", "subtasks", "count(*)"))
    assert all(cause for (cause,) in sql(old.stack, "SELECT cause FROM subtasks WHERE status = 'blocked'"))


def test_reads_get_the_answers_that_the_release_gave(old):
    assert not (found := lost(old.reads, old.reads_today)), found


def test_repeated_requests_get_their_first_answers(old):
    answers = [send(old.stack, old.credentials, request) for request in old.repeats]

    assert {answer["status"] for answer in answers} == {200}
    assert not (found := lost(old.repeats, answers)), found


def test_old_idempotency_key_conflicts_with_another_request(old):
    other = old.repeats[0] | {"body": {"title": "Something else"}}

    assert send(old.stack, old.credentials, other) == {"status": 409, "body": {"code": "conflict"}}


def test_sessions_keep_their_tools(old, client):
    for session_id, names in old.tools.items():
        assert set(names) <= {tool.name for tool in client.session(session_id).tools().tools}


def test_ready_subtask_is_leased_and_finished_and_frees_the_next(old, client):
    work = client.take_work(group_id=old.made["coordinator"])
    assert work.task_id == UUID(old.made["ready"])

    with Client(old.stack.url, work.token) as own:
        assert [parent.summary for parent in own.own_session().worker_context().parents] == [
            "pytest: 1 failed"
        ]
        own.own_session().worker_complete("Mended")

    coordinator = client.session(old.made["coordinator"])
    statuses = {str(task.task_id): task.status for task in coordinator.list_tasks().tasks}
    assert (statuses[old.made["ready"]], statuses[old.made["waiting"]]) == ("done", "ready")
    assert coordinator.unblock_task(old.made["blocked"], "ISO 8601").status == "ready"


def test_old_lease_is_renewed_and_its_work_finished(old, client):
    leased = client.session(old.made["leased"])

    assert leased.renew_lease(600).session_id == leased.id
    assert leased.worker_complete("Ran to the end").status == "done"


def test_old_token_shares_a_note_through_the_tenants_own_model(old, client, stack):
    calls = stack.model.stats()["calls"]

    with Client(old.stack.url, old.credentials["token"]) as own:
        assert own.own_session().share("FACT", "emit.py:7 writes the tabs back").admitted

    assert stack.model.stats()["calls"] > calls
    update = client.session(old.made["root"]).update()
    assert (update.kind, "emit.py:7" in update.content) == ("delta", True)


def test_old_notes_still_refuse_a_duplicate_and_a_rival_claim(old, client):
    peer = client.session(old.made["peer"])

    assert [each.code for each in peer.share("FACT", "ast.py has no tabs").rejected] == ["duplicate"]
    with pytest.raises(ClaimRefused) as refusal, peer.claim("Taking over lex.py", key="lex.py"):
        pass
    assert refusal.value.reason == "claim_held"


def test_embedded_ledger_carries_an_old_unit_on(old):
    ledger = Coordination(old.stack.engine, "portal", tenant=old.tenant)

    assert ledger.set_unit_status("tabs", 4, "complete", "Done", request_id="finish").revision == 5
    kinds = [event.kind for event in ledger.get_unit_history("tabs").items]
    assert kinds == ["created", "status", "attached", "handoff", "status"]


def test_job_and_schedule_keep_their_rules_and_run_on(old, client):
    if "job" not in old.made:
        assert client.schedules() == []  # Format 1 has neither.
        return
    job, run = client.session(old.made["job"]), client.run_schedule("leap")

    for root in (job, run):
        rules = root.fanout()
        assert (rules.needs_check, rules.merge_into, rules.needs_remote) == (True, "agents", True)
        assert client.take_work(group_id=root.id) is None
    orders, billing = (client.take_work(group_id=root.id, runner=story.RUNNER) for root in (job, run))
    assert orders.protect == billing.protect == story.RULES["protect"]
    assert (orders.vars, orders.timeout_seconds) == ({"MODULE": "orders"}, 60)
    assert client.session(orders.session_id).worker_context().operator_messages == ["Keep the signature"]
    with bearer(old.stack.url, old.credentials["key"]) as http:
        for session_id in (old.made["running"], orders.session_id):
            story.land(http, session_id)
    statuses = {task.name: task.status for task in job.all_tasks()}
    assert statuses == {
        "billing": "done",
        "tax": "failed",
        "stock": "done",
        "orders": "done",
        "docs": "ready",
    }


def test_recorded_answer_may_gain_members_and_age_but_not_change():
    was = {"notes": [{"line": "[n1 +3s] tabs"}]}

    assert losses(was, {"notes": [{"line": "[n1 +2m] tabs", "more": 1}], "more": 1}, "") == []
    for notes in ([], [{}], [{"line": "[n2 +3s] tabs"}], was["notes"] * 2):
        assert losses(was, {"notes": notes}, "")
