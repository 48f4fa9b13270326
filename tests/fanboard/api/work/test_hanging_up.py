"""A caller that hangs up while its request for work is with the workers."""

import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest

from fanboard_domain.credentials import digest_of
from fanboard_domain.settings import Settings
from fanboard_domain.work.subtasks import Assignment
from store import dispatch
from store.tenants import credentials
from store.work import handover
from tests.faults import await_lock_waiters, holding
from tests.groups import LAPSED, sql
from tests.stack import eventually

TERMS = {"lease_seconds": 600}


@pytest.fixture
def root(client):
    root = client.create_session()
    root.spawn_task("Work")
    return root


def hang_up_on_a_lease(stack, tenant, key):
    """The board must be held, so that the request is under way when the caller goes."""
    api, body, before = urlsplit(stack.url), json.dumps(TERMS), stack.logs().count('"status": 499')
    head = f"Host: api\r\nAuthorization: Bearer {tenant.api_key}\r\nIdempotency-Key: {key}\r\n"
    with socket.create_connection((api.hostname, api.port)) as caller:
        caller.sendall(
            f"POST /v1/leases HTTP/1.1\r\n{head}Content-Length: {len(body)}\r\n\r\n{body}".encode()
        )
        await_lock_waiters(stack)
    eventually(lambda: stack.logs().count('"status": 499') > before)


def attempts(stack, root):
    ours = "SELECT status FROM sessions WHERE board_id = :id AND id <> :id ORDER BY created_at"
    return [status for (status,) in sql(stack, ours, id=root.id)]


@pytest.mark.parametrize("key", ["", "once"])
def test_its_lease_is_handed_back_and_uses_no_attempt(stack, tenant, client, http, root, key):
    with holding(stack, "boards", root.id):
        hang_up_on_a_lease(stack, tenant, key)
    eventually(lambda: attempts(stack, root) == ["cancelled"])

    again = http.post("/v1/leases", json=TERMS, headers={"Idempotency-Key": key}).json()

    assert again["attempt"] == 1
    assert client.session(again["session_id"]).get().status == "active"


@pytest.mark.parametrize("has_lapsed", [False, True])
def test_lease_whose_answer_was_lost_gets_all_its_time_or_is_not_given(stack, http, root, has_lapsed):
    def ask():
        return http.post("/v1/leases", json=TERMS, headers={"Idempotency-Key": "once"})

    lost = {"id": ask().json()["session_id"]}
    sql(stack, "DELETE FROM credentials WHERE session_id = :id", **lost)
    left = "now() + interval '30 s'" if not has_lapsed else LAPSED
    sql(stack, f"UPDATE sessions SET lease_expires_at = {left} WHERE id = :id", **lost)
    time.sleep(0.3)

    assert ask().status_code == (204 if has_lapsed else 200)
    is_whole = "SELECT FROM sessions WHERE id = :id AND lease_expires_at > now() + interval '500 s'"
    assert bool(sql(stack, is_whole, **lost)) is not has_lapsed


def test_a_repeat_that_is_already_waiting_keeps_the_lease(stack, tenant, client, http, root):
    with ThreadPoolExecutor(1) as pool:
        with holding(stack, "boards", root.id):
            repeat = pool.submit(http.post, "/v1/leases", json=TERMS, headers={"Idempotency-Key": "once"})
            await_lock_waiters(stack)
            hang_up_on_a_lease(stack, tenant, "once")
        work = repeat.result().json()

    eventually(lambda: f'"session_id": "{work["session_id"]}", "handed_back": false' in stack.logs())
    assert attempts(stack, root) == ["active"]


def test_lease_is_handed_back_once_its_caller_and_the_repeat_have_both_gone(stack, tenant, http, root):
    answers = [http.post("/v1/leases", json=TERMS, headers={"Idempotency-Key": "once"}).json() for _ in "ab"]

    def hand_back(answer):
        with stack.engine.begin() as connection:
            caller, holder = (
                credentials.authenticate(connection, digest_of(secret))
                for secret in (tenant.api_key, answer["token"])
            )
            call = dispatch.open_call(connection, Settings(), caller, None)
            handover.hand_back(call, "once", Assignment.model_validate(answer), undelivered=holder)
        return attempts(stack, root)

    assert [hand_back(answer) for answer in answers] == [["active"], ["cancelled"]]
