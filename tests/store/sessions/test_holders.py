"""Who may add to an attempt's record, and until when."""

import pytest

from fanboard.client import Client, Conflict, Forbidden
from fanboard_domain import operations as ops
from tests.groups import sql
from tests.work import Leased, lapse_lease, told

ENDINGS = {
    "by its agent": lambda stack, root, attempt: attempt.worker_complete("Done"),
    "cancelled": lambda stack, root, attempt: root.cancel_task(root.list_tasks().tasks[0].task_id),
    "lapsed": lambda stack, root, attempt: lapse_lease(stack, attempt),
    "not yet": lambda *_: None,
}


@pytest.fixture
def root(client):
    root = client.create_session()
    root.spawn_task("Go")
    return root


@pytest.fixture
def attempt(stack, tenant, root):
    with Client(stack.url, stack.new_key(tenant, "ci", "runner"), retry_seconds=0) as runner:
        yield Leased(runner, {"has_check": False})


@pytest.mark.parametrize("ending", ENDINGS)
def test_runner_adds_to_an_attempt_until_it_has_finished_it(stack, root, attempt, ending):
    ENDINGS[ending](stack, root, attempt.session)
    last = {"ending": "failed", "text": "Why.", "log": "end", "diff": "kept", "usage": {"cost": 1}}

    attempt.say(ops.APPEND_LOG, text="start")
    first, repeat = (attempt.client.invoke(ops.FINISH_ATTEMPT, attempt.session.id, last, "1") for _ in "12")

    assert first == repeat
    with pytest.raises(Conflict, match="finished already"):
        attempt.say(ops.APPEND_LOG, text="more", diff="forged")
    with pytest.raises(Conflict, match="finished already"):
        attempt.finish("failed", diff="forged")
    kept = attempt.session.attempt()
    assert (kept.diff, kept.usage.cost) == ("kept", 1)
    assert [piece["content"] for piece in told(attempt.session, "task.log")] == ["start", "end"]


def test_attempt_that_ended_long_ago_takes_nothing_more(stack, attempt):
    attempt.session.worker_complete("Done")
    sql(
        stack,
        "UPDATE sessions SET ended_at = now() - interval '61 min' WHERE id = :id",
        id=attempt.session.id,
    )

    with pytest.raises(Conflict, match="an hour ago"):
        attempt.say(ops.APPEND_LOG, text="more")


def test_another_key_adds_nothing_and_another_runner_changes_nothing(stack, tenant, client, attempt):
    reports = {ops.APPEND_LOG: {"text": "more"}, ops.FINISH_ATTEMPT: {"ending": "done", "text": "Done"}}
    others = {ops.RENEW_LEASE: {}, ops.RELEASE_LEASE: {}, ops.WORKER_COMPLETE: {"summary": "Done"}}

    with Client(stack.url, stack.new_key(tenant, "ci", "runner")) as rival:
        for caller, refused in ((rival, reports | others), (client, reports)):
            for operation, arguments in refused.items():
                with pytest.raises(Forbidden):
                    caller.invoke(operation, attempt.session.id, arguments)

    assert attempt.finish("done")["ending"] == "done"
