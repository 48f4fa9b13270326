"""On a stack whose two real beats fire the sweep twice a second."""

from store.sweep import BATCH_ROWS
from tests.faults import failing_writes, holding
from tests.groups import LAPSED, admitted, await_sweep, contents, form_group, result, sql
from tests.stack import eventually

LONG_AGO = "clock_timestamp() - interval '8 days'"


def note_ids(stack, root):
    return [note_id for (note_id,) in sql(stack, "SELECT id FROM notes WHERE board_id = :id", id=root.id)]


def test_beat_has_the_sweeper_expire_and_announce_a_lapsed_claim_once(small_stack, small):
    root, worker = form_group(small, 1)
    start = root.changes().last
    claim = admitted(worker.share("CLAIM", "taking a.py", ttl_seconds=1))

    eventually(
        lambda: sql(small_stack, "SELECT 1 FROM notes WHERE id = :id AND status = 'expired'", id=claim)
    )
    await_sweep(small_stack)

    assert [change.kind for change in root.changes(after=start).changes] == ["added", "expired"]


def test_board_of_a_root_that_ended_long_ago_is_purged_with_its_events(small_stack, small):
    (old, old_worker), (recent, recent_worker) = form_group(small, 1), form_group(small, 1)
    for root, worker in ((old, old_worker), (recent, recent_worker)):
        admitted(worker.share("FACT", "a.py is slow", ref=worker.record("log")))
        worker.update()
        root.end()

    sql(small_stack, f"UPDATE boards SET closed_at = {LONG_AGO} WHERE id = :id", id=old.id)

    eventually(lambda: [event.type for event in old_worker.events()] == ["evidence"])
    assert (contents(old), contents(recent)) == ([], ["a.py is slow"])


def test_notes_of_a_deleted_root_are_purged_and_the_ledger_is_not(small_stack, small):
    root, worker = form_group(small, 1)
    admitted(worker.share("FACT", "a.py is slow"))

    root.delete()
    eventually(lambda: not note_ids(small_stack, root))
    worker.delete()

    eventually(lambda: not sql(small_stack, "SELECT 1 FROM boards WHERE id = :id", id=root.id))
    assert len(small.coordination({"operation": "listSessions", "arguments": {}})["items"]) == 2


def test_only_aged_dead_notes_are_purged_however_many(small_stack, small):
    root, worker = form_group(small, 1)
    aged, recent, active = (admitted(worker.share("RESULT", result(n))) for n in range(3))
    copies = f"""
        INSERT INTO notes (board_id, writer_id, writer_label, type, content, digest, status, created_at,
                           posted_at, ended_at)
        SELECT board_id, writer_id, writer_label, type, content, digest, status, created_at,
               posted_at, {LONG_AGO}
        FROM notes, generate_series(1, {2 * BATCH_ROWS + 1}) WHERE id = :id"""

    sql(small_stack, copies, id=aged)
    sql(small_stack, f"UPDATE notes SET created_at = {LONG_AGO} WHERE board_id = :id", id=root.id)
    sql(small_stack, f"UPDATE notes SET ended_at = {LONG_AGO} WHERE id = :id", id=aged)

    eventually(lambda: sorted(note_ids(small_stack, root)) == [recent, active])


def test_only_old_request_records_are_purged(small_stack, small):
    root = small.create_session()
    for request_id in ("old", "new"):
        root.call_tool("spawn_worker", {"goal": "g"}, request_id=f"purge-{request_id}")

    sql(small_stack, f"UPDATE requests SET received_at = {LONG_AGO} WHERE request_id = 'purge-old'")

    kept = "SELECT request_id FROM requests WHERE starts_with(request_id, 'purge-')"
    eventually(lambda: sql(small_stack, kept) == [("purge-new",)])


def test_a_board_that_fails_and_one_that_is_held_do_not_stop_the_sweep(small_stack, small):
    broken, held, sound = roots = sorted((form_group(small, 1)[0] for _ in range(3)), key=lambda r: r.id)
    claims = [admitted(root.share("CLAIM", "taking a.py")) for root in roots]

    def expired():
        found = "SELECT board_id FROM notes WHERE id = ANY(:ids) AND status = 'expired'"
        return {board_id for (board_id,) in sql(small_stack, found, ids=claims)}

    with (
        failing_writes(small_stack, "notes", f"board_id = '{broken.id}' AND status = 'expired'"),
        holding(small_stack, "boards", held.id),
    ):
        sql(small_stack, f"UPDATE notes SET expires_at = {LAPSED} WHERE id = ANY(:ids)", ids=claims)
        eventually(lambda: expired() == {sound.id})
        await_sweep(small_stack)

    eventually(lambda: len(expired()) == 3)
