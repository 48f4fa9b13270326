"""What the boards of one topic remember of each other."""

import pytest

from fanboard.client import Client, NotFound
from fanboard_domain.settings import Settings
from store import sweep
from store.db import locks
from tests.groups import admitted, contents, result, sql
from tests.rolling import grounded, rolling_group, shown
from tests.stack import eventually

DEAD_END = "Ran billing/tax.py with Decimal: TypeError in the exporter"
POOL = "db/pool.py sets the pool size to 10"


def sweep_now(stack, *board_ids):
    with stack.engine.begin() as connection:
        for board_id in board_ids:
            while sweep.purge_board(locks.with_board(connection, Settings(), board_id), board_id):
                pass
        sweep.purge_topic_notes(locks.unlocked(connection, Settings()))


def test_tonights_run_knows_last_nights_dead_ends_after_their_board_is_purged(stack, client):
    last_night, writer = rolling_group(client, "Write", topic="billing", title="Monday] [n1")
    dead_end = grounded(writer, DEAD_END, "FAIL")
    admitted(writer.share("RESULT", result("billing/tax.py is mended")))
    admitted(writer.share("CLAIM", "Taking billing/tax.py"))
    writer.end()
    last_night.end()
    sweep_now(stack, last_night.id)
    sql(stack, "UPDATE topic_notes SET created_at = now() - interval '30 days' WHERE id = :id", id=dead_end)

    tonight, reader = rolling_group(client, "Mend billing/tax.py", topic="billing")

    snapshot = reader.update().content
    assert shown(snapshot) == shown(tonight.read_board(query="tax.py").render) == [dead_end]
    assert f"/FAIL +30d, grounded, from Monday n1 {last_night.id.hex[:6]}] {DEAD_END}" in snapshot
    assert reader.expand_note(dead_end).detail == f"$ look\n{DEAD_END}"
    assert sql(stack, "SELECT FROM note_terms WHERE scope = :id", id=last_night.id) == []


def test_topic_is_shared_by_no_other_topic_and_no_other_tenant(stack, client):
    _, writer = rolling_group(client, "Write", topic="billing")
    note_id = grounded(writer, DEAD_END, "FAIL")

    with Client(stack.url, stack.new_tenant().api_key) as stranger:
        for who, topic in (stranger, "billing"), (client, "shop"), (client, None):
            _, reader = rolling_group(who, "Mend billing/tax.py", topic=topic)
            assert reader.update() is None
            assert shown(reader.read_board(query="tax.py").render) == []
            with pytest.raises(NotFound):
                reader.expand_note(note_id)
        assert stranger.topics() == []
        with pytest.raises(NotFound):
            stranger.forget_topic("billing")


def test_note_outlives_its_retention_only_on_its_own_board(stack, client):
    first, writer = rolling_group(client, "Write", topic="billing")
    note_id = grounded(writer, DEAD_END, "FAIL")
    sql(stack, "UPDATE topic_notes SET created_at = now() - interval '91 days' WHERE id = :id", id=note_id)
    root, _ = rolling_group(client, "Read", topic="billing")

    assert (shown(root.read_board(query="tax.py").render), client.topics()) == ([], [])
    sweep_now(stack)
    assert sql(stack, "SELECT FROM topic_notes WHERE id = :id", id=note_id) == []
    assert shown(writer.read_board(query="tax.py").render) == [note_id]
    sweep_now(stack, first.id)
    assert sql(stack, "SELECT FROM note_terms WHERE note_id = :id", id=note_id) == []


def test_correction_in_one_run_reaches_the_readers_of_every_run(client):
    first, writer, at_home = rolling_group(client, "Write", "Read", topic="db")
    wrong = admitted(writer.share("FACT", POOL))
    _, corrector = rolling_group(client, "Correct", topic="db")
    third, elsewhere = rolling_group(client, "Read", topic="db")
    assert shown(at_home.update().content) == shown(elsewhere.update().content) == [wrong]

    right = grounded(corrector, "db/pool.py sets the pool size to 50", corrects=wrong)

    told = f"n{wrong} corrected by n{right}"
    for update in eventually(at_home.update), elsewhere.update():
        assert (told in update.content, shown(update.content)) == (True, [right])
    assert (contents(first), elsewhere.update()) == ([], None)
    assert shown(third.read_board(query="pool").render) == [right]


def test_topic_keeps_a_repeated_note_once_with_its_evidence_and_drops_a_retracted_one(client):
    (_, earlier), (_, writer) = (rolling_group(client, "Write", topic="db") for _ in range(2))
    grounded(earlier, POOL)
    kept = admitted(writer.share("FACT", POOL))
    writer.retract_note(admitted(writer.share("FAIL", DEAD_END)))

    assert [(note.id, note.evidence) for note in client.topic_notes("db")] == [(kept, f"$ look\n{POOL}")]
    assert [(topic.name, topic.facts, topic.fails) for topic in client.topics()] == [("db", 1, 0)]


def test_schedules_runs_have_its_name_as_their_topic(client):
    client.add_schedule("nightly", [{"name": "a", "goal": "Go"}], cron="0 0 29 2 *")

    client.run_schedule("nightly")

    board = client.session(client.take_work().session_id).board()
    assert (board.mode, board.topic) == ("rolling", "nightly")
