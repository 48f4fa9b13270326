"""Keys' roles and expiry, and the token of `/metrics`. `test_isolation.py` walks every operation."""

import json
from datetime import UTC, datetime, timedelta

import pytest
from click.testing import CliRunner
from fastapi.testclient import TestClient

from fanboard.api.app import create_app
from fanboard.api.service import Service
from fanboard.cli import main
from fanboard.client import Client
from fanboard_domain.errors import Forbidden, Unauthorized
from fanboard_domain.settings import Settings
from tests.groups import admitted, form_group, sql
from tests.runners import SCRIPT
from tests.running import environment
from tests.stack import bearer


@pytest.fixture
def key(stack, tenant):
    def run(*arguments, status=0):
        environment = {"FANBOARD_DATABASE_URL": stack.database_url}
        done = CliRunner().invoke(main, ["key", *arguments, "--tenant", tenant.name], env=environment)
        assert done.exit_code == status, done.output
        return json.loads(done.output)["api_key"] if arguments[0] == "create" and not status else done.output

    return run


def test_key_works_until_it_expires_and_then_nowhere(stack, tenant, client, key):
    root, worker = form_group(client, 1)
    with Client(stack.url, key("create", "temp", "--expires", "30d"), retry_seconds=0) as temporary:
        me, own = temporary.whoami(), temporary.session(worker.id)
        assert me.role == "admin"
        assert abs(me.expires_at - datetime.now(UTC) - timedelta(days=30)) < timedelta(hours=2)
        admitted(own.share("FACT", "a.py is slow"))

        sql(
            stack,
            "UPDATE credentials SET expires_at = now() WHERE actor = 'temp' AND tenant_id = :t",
            t=tenant.id,
        )

        for call in (
            own.get,
            own.update,
            temporary.create_session,
            lambda: own.share("FACT", "b.py is slow"),
        ):
            with pytest.raises(Unauthorized, match="expired"):
                call()
    assert "expired  temp  (admin, until " in key("list")
    assert len(root.board().notes) == 1


@pytest.mark.parametrize("life", ["30", "0d", "-1d", "soon", "99999999w", ""])
def test_unclear_life_makes_no_key(key, life):
    assert "--expires" in key("create", "temp", f"--expires={life}", status=2)
    assert "temp" not in key("list")


@pytest.mark.parametrize("limit", [["--role", "read"], ["--expires", "1h"]])
def test_limited_key_is_revoked_by_its_value(key, limit):
    made = key("create", "page", *limit)

    assert key("revoke", made) == "Revoked 1.\n"


def test_read_key_takes_nothing_from_the_session_that_it_reads(stack, client, key):
    root = client.create_session(board={"mode": "rolling"})
    worker = client.session(root.spawn_worker("Go"))
    admitted(worker.share("FACT", "a.py is slow"))
    worker.worker_complete("Done")
    waiting = {"brief": True, "wait_seconds": 0}

    with Client(stack.url, key("create", "page", "--role", "read")) as reader:
        assert "a.py is slow" in reader.session(root.id).read_board().render
        assert len(reader.session(root.id).call_tool("wait_tasks", waiting)["tasks"]) == 1

    assert not sql(stack, "SELECT note_id FROM shown_notes WHERE session_id = :id", id=root.id)
    assert len(root.call_tool("wait_tasks", waiting)["tasks"]) == 1


@pytest.mark.parametrize("role", ["read", "runner"])
def test_only_an_admin_key_changes_the_ledger(stack, key, role):
    ref = {"provider": "amp", "sessionId": "T-1"}
    change = {"operation": "registerSession", "arguments": {"ref": ref}, "requestId": "1"}

    with bearer(stack.url, key("create", role, "--role", role)) as http:
        refused = http.post("/v1/coordination", json=change)
        listed = http.post("/v1/coordination", json={"operation": "listSessions", "arguments": {}})

    assert (refused.status_code, listed.json()["items"]) == (403, [])
    assert "--role admin" in refused.json()["detail"]


def test_runner_key_sees_a_job_through_and_cannot_load_one(stack, client, key, start):
    tasks = [{"name": "a", "goal": '[ "$FANBOARD_ATTEMPT" = 1 ] || touch made; echo worked'}]
    root, runner_key = (
        client.create_job(tasks),
        key("create", "ci", "--role", "runner"),
    )

    runner = start(
        "--until-idle", "--check", "ls made", *SCRIPT, env=environment(url=stack.url, api_key=runner_key)
    )

    assert runner.wait() == 0
    assert [(task.status, task.attempts) for task in root.list_tasks().tasks] == [("done", 2)]
    changes = [(each.kind, each.note.type) for each in root.changes(after=0).changes]
    assert changes == [("added", "FAIL"), ("superseded", "FAIL")]
    with Client(stack.url, runner_key) as limited, pytest.raises(Forbidden, match="role admin"):
        limited.create_job(tasks)


def test_tokens_expire_with_their_key_and_are_revoked_with_it(stack, client, key):
    root = client.create_session()
    root.spawn_task("Go")
    kept = root.create_token()
    with Client(stack.url, key("create", "temp", "--expires", "1h")) as temporary:
        tokens = [temporary.session(root.id).create_token(), temporary.take_work().token]
        expiry = temporary.whoami().expires_at

    def ask(token):
        with Client(stack.url, token, retry_seconds=0) as agent:
            return agent.whoami().expires_at

    assert list(map(ask, tokens)) == [expiry, expiry]
    assert key("revoke", "temp") == "Revoked 1.\n"

    for token in tokens:
        with pytest.raises(Unauthorized):
            ask(token)
    assert ask(kept) is None


def test_token_cannot_delete_its_own_session(stack, client):
    _, worker = form_group(client, 1)

    with Client(stack.url, worker.create_token()) as agent, pytest.raises(Forbidden, match="API key"):
        agent.own_session().delete()

    assert worker.get().status == "active"


def test_metrics_need_their_own_token_once_one_is_set(stack, tenant):
    app = create_app(Service(Settings.read(stack.env | {"FANBOARD_METRICS_TOKEN": "for-prometheus\n"})))

    with TestClient(app) as http:
        for wrong in ("", "Bearer for-prometheu", "for-prometheus", f"Bearer {tenant.api_key}"):
            assert http.get("/metrics", headers={"Authorization": wrong}).status_code == 401
        assert "fanboard_up" in http.get("/metrics", headers={"Authorization": "Bearer for-prometheus"}).text
        assert http.get("/healthz").status_code == 200


def test_metrics_name_no_tenant_until_a_token_is_set(stack, tenant, client):
    admitted(form_group(client, 1)[1].share("FACT", "a.py is slow"))
    app = create_app(Service(Settings.read(stack.env | {"FANBOARD_METRICS_TOKEN": ""})))

    with TestClient(app) as http:
        page = http.get("/metrics").text

    assert 'fanboard_up{server="postgres"} 1.0' in page
    assert "fanboard_queue_age_seconds{" in page
    assert ("tenant=" in page, tenant.name in stack.metrics()) == (False, True)
