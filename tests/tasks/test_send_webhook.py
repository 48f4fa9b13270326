"""Webhooks, from the operator's command to a receiver that checks their signatures."""

import asyncio
import json
import socket
import threading
import time
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import UUID, uuid4

import pytest
from click.testing import CliRunner
from pydantic import SecretStr
from sqlalchemy import select
from standardwebhooks import Webhook, WebhookVerificationError

from fanboard.cli import main
from fanboard.client import Client
from fanboard_domain.settings import Settings
from fanboard_domain.webhooks.webhooks import Failure, WebhookEvent, failure_of, new_secret, wait_after
from store.db import locks
from store.tenants.encryption import decrypt
from store.webhooks import outbox, tables, webhooks
from tasks.send_webhook import post
from tests.groups import sql
from tests.stack import eventually
from tests.work import take

KEY = "AK" + "IAIOSFODNN7EXAMPLE"


class Receiver(ThreadingHTTPServer):
    """It answers with `status` and `headers`, once `may_answer` is set."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Posts)
        self.url, self.posts = f"http://127.0.0.1:{self.server_port}/hook", []
        self.status, self.headers, self.may_answer = 204, {}, threading.Event()
        self.may_answer.set()

    def messages(self, count):
        eventually(lambda: len(self.posts) >= count)
        return [Webhook(self.secret).verify(body, headers) for body, headers in self.posts]

    def types(self, count):
        return [message["type"] for message in self.messages(count)]


class _Posts(BaseHTTPRequestHandler):
    def do_POST(self):
        status, headers = self.server.status, self.server.headers
        self.server.posts.append((self.rfile.read(int(self.headers["Content-Length"])), dict(self.headers)))
        self.server.may_answer.wait(60)
        with suppress(ConnectionError):
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def webhook(stack, tenant):
    """Runs `fanboard webhook ...` as the operator."""

    def run(*words, of=tenant, status=0):
        done = CliRunner().invoke(main, ["webhook", *map(str, words), "--tenant", of.name], env=stack.env)
        assert done.exit_code == status, done.output
        return done.stderr if status else done.stdout

    return run


@pytest.fixture
def receiver(stack, tenant, webhook):
    """Starts a receiver, and adds its webhook."""
    with ExitStack() as cleanup:

        def start(*options, of=tenant):
            server = cleanup.enter_context(Receiver())
            threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
            cleanup.callback(server.shutdown)
            cleanup.callback(server.may_answer.set)
            added = json.loads(webhook("add", server.url, *options, of=of))
            server.id, server.secret = added["id"], added["secret"]
            cleanup.callback(sql, stack, "DELETE FROM webhooks WHERE id = :id", id=server.id)
            return server

        yield start


@pytest.fixture
def standing(webhook):
    return lambda: json.loads(webhook("list", "--json"))[0]


def job(client, *names):
    tasks = [{"name": name, "goal": f"Do {name}", "max_attempts": 2} for name in names]
    return client.create_job(tasks)


def test_job_tells_of_its_blocked_failed_and_done_tasks_and_then_of_its_end(client, tenant, receiver):
    hook, root = receiver(), job(client, "a", "b")

    take(client).worker_block(f"Is {KEY} the key?")
    for _ in range(2):
        take(client).end("failed", "The tests fail")
    ids = {task.name: str(task.task_id) for task in root.list_tasks().tasks}
    root.unblock_task(ids["a"])
    take(client).worker_complete("Done")

    common = {"tenant": tenant.name, "group_id": str(root.id)}
    a, b = ({**common, "task_id": ids[name], "name": name} for name in "ab")
    assert [(message["type"], message["data"]) for message in hook.messages(4)] == [
        ("task.blocked", a | {"reason": "Is [secret] the key?"}),
        ("task.failed", b | {"attempts": 2, "reason": "The tests fail"}),
        ("task.done", a | {"checked": False, "commit": None}),
        ("job.finished", common | {"status": "failed", "done": 1, "tasks": 2}),
    ]
    with pytest.raises(WebhookVerificationError):
        Webhook(new_secret()).verify(*hook.posts[0])


def test_webhook_gets_only_its_events_and_each_ending_once(client, receiver):
    hook = receiver("--event", "job.finished", "--event", "mission.finished")
    cancelled, coordinator = job(client, "a", "b"), client.create_session()

    take(client).worker_complete("Done")
    cancelled.end("cancelled")
    coordinator.command("/mission Speed it up Rubric: it is faster")
    coordinator.command("/mission cancel")

    endings = [(message["type"], message["data"]["status"]) for message in hook.messages(2)]
    assert endings == [("job.finished", "cancelled"), ("mission.finished", "cancelled")]


def test_change_that_is_rolled_back_leaves_no_message(stack, tenant, receiver, standing):
    hook = receiver()

    with stack.engine.connect() as connection:
        txn = locks.unlocked(connection, Settings())
        outbox.record(txn, tenant.id, WebhookEvent.TASK_DONE, {})
        assert list(map(str, txn.effects.webhooks_to_send)) == [hook.id]
        connection.rollback()

    assert (standing()["waiting"], hook.posts) == (0, [])


def test_failed_message_is_kept_and_sent_again_under_the_same_id(stack, client, receiver, standing):
    hook = receiver("--event", "task.blocked")
    hook.status = 500
    job(client, "a")
    take(client).worker_block("Which file?")
    eventually(lambda: standing()["error"] == "It answered 500.")

    hook.status = 200
    sql(stack, "UPDATE webhook_messages SET due_at = now() WHERE webhook_id = :id", id=hook.id)

    first, *_, last = hook.messages(2)
    assert first == last
    assert len({headers["webhook-id"] for _, headers in hook.posts}) == 1
    eventually(lambda: (standing()["waiting"], standing()["error"]) == (0, None))


def test_receiver_that_asks_for_a_pause_gets_none_until_the_operator_says(
    stack, tenant, client, receiver, webhook, standing
):
    hook = receiver("--event", "task.blocked")
    hook.status, hook.headers = 429, {"Retry-After": "600"}
    job(client, "a", "b")
    take(client).worker_block("Which file?")
    eventually(lambda: standing()["error"])

    deleted = take(client)
    deleted.worker_block("Words that are deleted")
    deleted.delete()

    assert (standing()["waiting"], len(hook.posts)) == (2, 1)
    age = stack.metrics().split(f'fanboard_webhook_age_seconds{{tenant="{tenant.name}"}}')[1]
    assert float(age.split()[0]) > 0
    hook.status = 200
    webhook("retry", hook.id)
    assert [each["data"].get("reason") for each in hook.messages(3)[1:]] == ["Which file?", None]


def test_slow_receiver_delays_no_other_tenant_and_gets_one_message_at_a_time(stack, client, receiver):
    other = stack.new_tenant()
    slow, quick = receiver(), receiver(of=other)
    slow.may_answer.clear()
    job(client, "a", "b", "c")
    for _ in range(3):
        take(client).worker_complete("Done")
    slow.messages(1)

    with Client(stack.url, other.api_key) as theirs:
        job(theirs, "a")
        take(theirs).worker_complete("Done")

    assert quick.types(2) == ["task.done", "job.finished"]
    assert len(slow.posts) == 1
    slow.may_answer.set()
    assert slow.types(4) == ["task.done"] * 3 + ["job.finished"]


def test_old_messages_are_given_up_and_a_receiver_that_is_gone_is_disabled(stack, client, receiver, standing):
    hook = receiver("--event", "task.done")
    hook.status = 503
    job(client, "a", "b", "c", "d")
    take(client).worker_complete("Done")
    eventually(lambda: standing()["error"])
    sql(
        stack,
        "UPDATE webhook_messages SET created_at = now() - interval '3 days' WHERE webhook_id = :id",
        id=hook.id,
    )

    take(client).worker_complete("Done")
    eventually(lambda: (standing()["given_up"], standing()["waiting"]) == (1, 1))
    hook.status = 410
    take(client).worker_complete("Done")
    eventually(lambda: standing()["disabled"])
    take(client).worker_complete("Done")

    assert standing()["waiting"] == 0


def test_operator_tests_and_removes_a_webhook_whose_secret_is_never_shown_again(stack, receiver, webhook):
    hook = receiver("--event", "job.finished")

    webhook("test", hook.id)

    assert hook.types(1) == ["webhook.test"]
    stored = sql(stack, "SELECT CAST(w AS text) FROM webhooks w WHERE id = :id", id=hook.id)
    assert hook.secret not in webhook("list") + webhook("list", "--json") + str(stored) + stack.logs()
    assert "no webhook" in webhook("remove", hook.id, of=stack.new_tenant(), status=1)
    assert "no webhook" in webhook("retry", uuid4(), status=1)
    webhook("remove", hook.id)
    assert webhook("list") == "No webhooks.\n"


@pytest.mark.parametrize("url", ["", "127.0.0.1/hook", "ftp://127.0.0.1/", "http://me:word@127.0.0.1/"])
def test_address_that_is_not_plain_http_is_refused(webhook, url):
    assert "A webhook's address" in webhook("add", url, status=1)


def test_redirect_is_not_followed_and_silence_and_refusal_are_failures(receiver):
    hook, elsewhere = receiver(), receiver()
    hook.status, hook.headers = 307, {"Location": elsewhere.url}

    def error(url, seconds=30):
        return asyncio.run(post(url, {}, "{}", seconds)).error

    assert (error(hook.url), elsewhere.posts) == ("It answered 307.", [])
    hook.may_answer.clear()
    assert error(hook.url, 0.1) == "It did not answer within 0.1 s."
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        assert "could not be reached" in error(f"http://127.0.0.1:{not_listening.getsockname()[1]}")


@pytest.mark.parametrize(
    ("asked", "pause"), [("30", 30), ("86400", 3600), ("-1", 0), ("9" * 20, 3600), ("soon", 0), (None, 0)]
)
def test_pause_that_a_receiver_asks_for_is_bounded(asked, pause):
    assert failure_of(503, asked) == Failure("It answered 503.", pause)


@pytest.mark.parametrize("form", ["%a, %d %b %Y %T GMT", "%A, %d-%b-%y %T GMT", "%a %b %e %T %Y"])
def test_receiver_may_ask_for_a_pause_with_any_of_https_dates(form):
    def pause(seconds):
        return failure_of(429, time.strftime(form, time.gmtime(time.time() + seconds))).pause_seconds

    assert (590 < pause(600) <= 600, pause(-600), pause(86_400)) == (True, 0, 3600)


def test_waits_grow_to_an_hour():
    assert [wait_after(tries).seconds for tries in (1, 2, 5, 6, 1000)] == [5, 20, 1280, 3600, 3600]


def test_secret_follows_a_change_of_the_encryption_key(stack, receiver):
    hook, keys = receiver(), stack.env["FANBOARD_ENCRYPTION_KEY"]
    new = "n" * 32

    with stack.engine.connect() as connection:
        assert UUID(hook.id) in webhooks.encrypt_all(connection, SecretStr(new))
        assert webhooks.encrypt_all(connection, SecretStr(f"{new},{keys}")) == []
        stored = connection.scalar(select(tables.Webhook.secret).where(tables.Webhook.id == hook.id))
        connection.rollback()

    assert decrypt(stored, SecretStr(new)) == hook.secret != stored
