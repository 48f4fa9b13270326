import pytest

from tests.faults import failing_writes, holding, timing_out_writes
from tests.groups import LAPSED, at_once, sql
from tests.stack import eventually
from tests.work import statuses, take


def leased_boards(client, count):
    def one(_):
        root = client.create_session()
        root.spawn_task("Work")
        take(client, group_id=root.id)
        return root

    return at_once(one, range(count))


def lapse_leases(stack, tenant):
    leased = "tenant_id = :id AND lease_expires_at > now()"
    sql(stack, f"UPDATE sessions SET lease_expires_at = {LAPSED} WHERE {leased}", id=tenant.id)


@pytest.mark.parametrize("fault", [failing_writes, timing_out_writes])
def test_boards_that_fail_do_not_keep_the_reconciler_from_the_others(stack, tenant, client, fault):
    roots = leased_boards(client, 12)
    sound, broken = roots[::4], [root for root in roots if root not in roots[::4]]
    ids = ", ".join(f"'{root.id}'" for root in broken)

    with fault(stack, "subtasks", f"board_id IN ({ids})"):
        lapse_leases(stack, tenant)
        eventually(lambda: all(statuses(root) == ["ready"] for root in sound))
        assert all(statuses(root) == ["running"] for root in broken)

    eventually(lambda: all(statuses(root) == ["ready"] for root in broken))


def test_more_held_boards_than_a_pass_takes_do_not_keep_it_from_the_others(stack, tenant, client):
    free, *held = leased_boards(client, 56)

    with holding(stack, "boards", *(root.id for root in held)):
        lapse_leases(stack, tenant)
        eventually(lambda: statuses(free) == ["ready"])

    eventually(lambda: all(statuses(root) == ["ready"] for root in held))
