from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from uuid import uuid4

from fanboard.client import Client
from fanboard_domain.operations import RENEW_LEASES
from tests.faults import holding
from tests.groups import at_once, sql
from tests.stack import eventually
from tests.work import lapse_lease, take, told


def attempt(client, taker=None):
    root = client.create_session()
    root.spawn_task("Work")
    return root, take(taker or client, group_id=root.id, lease_seconds=100, runner={})


def renew(client, attempts, logs=(), key=None):
    pieces = [{"session_id": each.id, "text": "ran\n"} for each in logs]
    asked = {"lease_seconds": 3000, "session_ids": [each.id for each in attempts], "logs": pieces}
    return RENEW_LEASES.result.model_validate(client.invoke(RENEW_LEASES, None, asked, key))


def commit_that_renewed(stack, session):
    long = "SELECT CAST(xmin AS text) FROM sessions WHERE id = :id AND lease_expires_at > :later"
    found = sql(stack, long, id=session.id, later=datetime.now(UTC) + timedelta(seconds=2000))
    return found[0][0] if found else None


def test_one_commit_renews_on_many_boards_and_each_refusal_stands_alone(stack, tenant, client):
    with (
        Client(stack.url, stack.new_key(tenant, "ci", "runner")) as runner,
        Client(stack.url, stack.new_tenant().api_key) as stranger,
    ):
        lapsed, *live = [session for _, session in at_once(lambda _: attempt(client, runner), range(4))]
        (root, colleagues), (_, strangers) = attempt(client), attempt(stranger)
        lapse_lease(stack, lapsed)
        others = [lapsed, colleagues, root, strangers, client.session(uuid4())]

        answer, again = (renew(runner, live + others, [live[0], colleagues, strangers], "k") for _ in "12")

    assert answer == again
    assert [answer.lost[each.id].status for each in others] == [409, 403, 403, 404, 404]
    assert {each: p.status for each, p in answer.refused_logs.items()} == {
        colleagues.id: 403,
        strangers.id: 404,
    }
    assert len({commit_that_renewed(stack, each) for each in live} - {None}) == 1
    assert [bool(commit_that_renewed(stack, each)) for each in live + others] == [True] * 3 + [False] * 5
    assert told(client.session(live[0].id), "task.log") == [{"content": "ran\n"}]


def test_a_repeat_with_no_logs_renews_again_and_neither_is_recorded(stack, tenant, client):
    _, session = attempt(client)

    renew(client, [session], key="plain")
    first = commit_that_renewed(stack, session)
    renew(client, [session], key="plain")

    assert first
    assert commit_that_renewed(stack, session) != first
    records = "SELECT FROM requests WHERE tenant_id = :tenant AND request_id LIKE 'plain%'"
    assert not sql(stack, records, tenant=tenant.id)


def test_a_held_board_delays_only_its_own_leases(stack, client):
    (root, held), (_, free) = attempt(client), attempt(client)

    with ThreadPoolExecutor(1) as pool:
        with holding(stack, "boards", root.id):
            asked = pool.submit(renew, client, [held, free])
            eventually(lambda: commit_that_renewed(stack, free))
            assert not commit_that_renewed(stack, held)
        assert not asked.result().lost
    assert commit_that_renewed(stack, held)
