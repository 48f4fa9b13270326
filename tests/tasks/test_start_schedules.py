import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from click.testing import CliRunner
from sqlalchemy import NullPool, create_engine

from fanboard.cli import main
from fanboard.client import Conflict, Invalid, NotFound
from fanboard_domain.schedules.schedules import MAX_SCHEDULES
from fanboard_domain.settings import Settings
from fanboard_domain.work.agents import Agent
from store.db import locks
from store.schedules import runs
from tests.groups import at_once, sql
from tests.stack import eventually
from tests.work import take

RARELY = "0 0 29 2 *"
TASKS = [{"name": "a", "goal": "Go", "max_attempts": 1}, {"name": "b", "goal": "Go on", "after": ["a"]}]


def miss_times(stack, tenant):
    sql(stack, "UPDATE schedules SET next_at = now() - interval '9 years' WHERE tenant_id = :t", t=tenant.id)


def run_count(stack, tenant):
    return len(sql(stack, "SELECT 1 FROM boards WHERE tenant_id = :t", t=tenant.id))


def pass_over(stack, tenant, together=1):
    """What as many beats would set off in the same instant."""
    barrier = threading.Barrier(together, timeout=20)
    engine = create_engine(stack.engine.url, poolclass=NullPool)

    def once(_):
        with engine.begin() as connection:
            txn = locks.unlocked(connection, Settings.read({}))
            barrier.wait()
            runs.start_if_due(txn, tenant.id, "nightly")

    with ThreadPoolExecutor(together) as pool:
        list(pool.map(once, range(together)))


def test_beat_starts_what_is_due_past_schedules_that_cannot_start(stack, tenant, client):
    client.define_agent(Agent(name="scout"))
    client.add_schedule("lost agent", [TASKS[0] | {"agent_type": "scout"}], cron=RARELY)
    client.add_schedule("lost zone", TASKS, cron=RARELY)
    client.add_schedule("nightly", TASKS, cron=RARELY, needs_check=True)
    client.remove_agent("scout")
    sql(stack, "UPDATE schedules SET zone = 'Mars' WHERE name = 'lost zone' AND tenant_id = :t", t=tenant.id)
    miss_times(stack, tenant)

    eventually(lambda: all(each.error or each.last_run for each in client.schedules()))

    lost_agent, lost_zone, nightly = client.schedules()
    assert "scout" in lost_agent.error
    assert "Mars" in lost_zone.error
    assert nightly.last_run.counts == {"ready": 1, "todo": 1}
    assert client.take_work() is None


def test_missed_times_are_made_up_once_however_many_beats_there_are(stack, tenant, client):
    upcoming = client.add_schedule("nightly", TASKS[:1], cron=RARELY).next_times
    miss_times(stack, tenant)

    pass_over(stack, tenant, together=4)
    take(client, wait_seconds=25).worker_complete("Done")
    pass_over(stack, tenant)

    assert (run_count(stack, tenant), client.schedules()[0].next_times) == (1, upcoming)


def test_a_run_waits_for_the_last_unless_all_that_is_left_of_it_is_held(stack, tenant, client):
    client.add_schedule("nightly", TASKS, cron=RARELY)
    first = client.run_schedule("nightly")
    miss_times(stack, tenant)
    client.add_schedule("nightly", TASKS, cron=RARELY)

    pass_over(stack, tenant)
    with pytest.raises(Conflict, match=f"still going, as fan-out {first.id}"):
        client.run_schedule("nightly")
    assert run_count(stack, tenant) == 1

    take(client).end("failed", "No luck")
    pass_over(stack, tenant)
    eventually(lambda: run_count(stack, tenant) == 2)


def test_ending_a_run_that_no_runner_takes_lets_the_next_start(stack, tenant, client):
    client.add_schedule("nightly", TASKS, cron=RARELY)
    client.run_schedule("nightly").end("cancelled")

    assert client.schedules()[0].last_run.counts == {"cancelled": 2}
    client.run_schedule("nightly")
    assert run_count(stack, tenant) == 2


def test_a_tenant_at_its_limit_can_still_replace_a_schedule(client):
    at_once(lambda number: client.add_schedule(str(number), TASKS, cron=RARELY), range(MAX_SCHEDULES), 8)

    with pytest.raises(Conflict, match="at most"):
        client.add_schedule("one more", TASKS, cron=RARELY)
    assert client.add_schedule("0", TASKS[:1], cron=RARELY).tasks == 1


@pytest.mark.parametrize(
    ("cron", "zone", "cause"),
    [
        ("* * * * * *", None, "five fields"),
        ("61 * * * *", None, "bad minute"),
        ("0 0 30 2 *", None, "bad day-of-month"),
        ("0 0 */20 * 1#2", None, "never fires"),
        (RARELY, "Europe/Atlantis", "no time zone is named"),
    ],
)
def test_times_that_make_no_sense_are_refused_with_the_cause(client, cron, zone, cause):
    with pytest.raises(Invalid, match=cause):
        client.add_schedule("nightly", TASKS, cron=cron, zone=zone)


def test_the_commands_add_run_list_and_remove(stack, tenant, client, tmp_path):
    def schedule(*arguments):
        environment = {"FANBOARD_URL": stack.url, "FANBOARD_API_KEY": tenant.api_key}
        ran = CliRunner().invoke(main, ["schedule", *map(str, arguments)], env=environment)
        assert ran.exit_code == 0, ran.output
        return ran.output

    (file := tmp_path / "goals.txt").write_text("Sweep\nDust\n")

    assert "Its times are in UTC" in schedule("add", "nightly", file, "--cron", RARELY)
    assert "-02-29 00:00+09:00" in schedule("add", "nightly", file, "--cron", RARELY, "--tz", "Asia/Tokyo")
    schedule("run", "nightly")
    assert f"group {client.schedules()[0].last_run.group_id}, still going, 2 ready" in schedule("list")
    assert "goes on" in schedule("remove", "nightly")
    with pytest.raises(NotFound):
        client.run_schedule("nightly")


def test_any_name_that_a_schedule_may_have_serves_as_its_topic(client):
    name = "night\u200cly / 👩\u200d💻"
    client.add_schedule(name, TASKS, cron=RARELY)

    assert client.run_schedule(name).fanout().title == name
