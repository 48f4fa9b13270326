import asyncio
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import aiohttp
from sqlalchemy.exc import IntegrityError

from fanboard.api.database import Database
from fanboard.api.updates import Updates
from fanboard.api.wakeups import Wakeups
from fanboard_domain.board.sharing import TakeUpdate
from fanboard_domain.credentials import digest_of
from fanboard_domain.settings import Settings
from store.tenants import credentials
from tests.faults import failing_writes
from tests.groups import admitted, at_once, form_group, lapse, result, sql


def test_first_update_is_a_snapshot_and_later_ones_are_deltas_with_transitions(stack, client):
    root, worker = form_group(client, 1)
    assert root.update() is None
    first = admitted(worker.share("RESULT", result("first")))
    claim, doomed = (admitted(worker.share("CLAIM", f"taking {name}.py")) for name in "ab")

    snapshot = root.update()
    assert root.update() is None
    worker.share("CLAIM", "taking a.py")
    second = admitted(worker.share("RESULT", result("second")))
    worker.retract_note(claim)
    lapse(stack, doomed)
    delta = root.update()

    assert (snapshot.kind, delta.kind) == ("snapshot", "delta")
    assert [re.match(r"\[?n(\d+) (\w+)", line).groups() for line in delta.content.splitlines()[1:]] == [
        (str(claim), "renewed"),
        (str(second), worker.get().label),
        (str(first), "superseded"),
        (str(claim), "retracted"),
        (str(doomed), "expired"),
    ]
    recorded = [(event.id, event.data["content"]) for event in root.events(type="board.update")]
    assert recorded == [(update.event_id, update.content) for update in (snapshot, delta)]


def test_reader_gets_every_note_once_while_writers_post_and_replies_are_lost(client, http):
    root, *writers = form_group(client, 64)
    admitted(root.share("FACT", "the board is open"))
    after, seen, taken = root.update().event_id, [], 0

    def write(n):
        return [admitted(writers[n].share("FACT", f"file_{n}_{k}.py is unused")) for k in range(3)]

    with ThreadPoolExecutor() as pool:
        writing = pool.submit(at_once, write, range(64))
        while True:
            finished = writing.done()
            body = {"after": after, "wait_seconds": 0 if finished else 0.2}
            reply = http.post(f"/v1/sessions/{root.id}/board/updates", json=body)
            if reply.status_code == 204 and finished:
                break
            if reply.status_code == 200 and (taken := taken + 1) % 3:
                assert len(reply.json()["content"]) <= 1200
                after = reply.json()["event_id"]
                seen += map(int, re.findall(r"^\[n(\d+) ", reply.json()["content"], re.MULTILINE))

    assert seen == sorted(note_id for ids in writing.result() for note_id in ids)


def test_renewals_and_own_notes_do_not_end_a_wait_but_a_peers_note_does(client):
    root, *workers = form_group(client, 50)

    def claim(n):
        return workers[n].share("CLAIM", f"taking part_{n}.py")

    at_once(claim, range(50))
    root.update()

    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(root.update, wait_seconds=25)
        admitted(root.share("FACT", "my own note"))
        assert all(shared.renewed_claims for shared in at_once(claim, range(50)))
        assert not waiting.done()
        admitted(workers[0].share("FAIL", "pip install fails: no setup.py"))
        updates = [waiting.result(timeout=10), *iter(root.update, None)]

    told = "\n".join(update.content for update in updates)
    assert (told.count(" renewed "), told.count("my own note"), told.count("no setup.py")) == (50, 1, 1)


def test_waiting_readers_hold_no_database_connections(stack, tenant, client):
    root, *readers = form_group(client, 500)
    connections = """SELECT count(*) FROM pg_stat_activity
                     WHERE datname = current_database() AND backend_type = 'client backend'"""

    async def wait(web, reader):
        async with web.post(f"/v1/sessions/{reader.id}/board/updates", json={"wait_seconds": 25}) as reply:
            return (await reply.json())["content"]

    async def story():
        sent = asyncio.Semaphore(0)
        tracing = aiohttp.TraceConfig()
        tracing.on_request_chunk_sent.append(lambda *_: asyncio.sleep(0, sent.release()))
        options = {"headers": {"Authorization": f"Bearer {tenant.api_key}"}, "trace_configs": [tracing]}
        async with aiohttp.ClientSession(
            stack.url, connector=aiohttp.TCPConnector(limit=0), **options
        ) as web:
            waits = asyncio.gather(*(wait(web, reader) for reader in readers))
            for _ in readers:
                await sent.acquire()
            await asyncio.to_thread(root.board)
            ((while_waiting,),) = await asyncio.to_thread(sql, stack, connections)
            await asyncio.to_thread(root.share, "FACT", "a.py is the entry point")
            return while_waiting, await waits

    while_waiting, updates = asyncio.run(story())

    pools = len(stack.apis) + len(stack.workers)
    assert while_waiting <= pools * 8 + stack.engine.pool.size()
    assert all("a.py is the entry point" in update for update in updates)


def test_onlooker_sees_changes_without_taking_the_sessions_updates(client):
    root, worker = form_group(client, 1)
    note_id = admitted(worker.share("FACT", "a.py is slow"))

    start = root.changes()
    worker.retract_note(note_id)
    later = root.changes(after=start.last, wait_seconds=5)

    assert [(c.kind, c.note.id) for c in start.changes + later.changes] == [
        ("added", note_id),
        ("retracted", note_id),
    ]
    assert root.events(type="board.update") == []


def test_news_does_not_sink_under_a_claims_many_renewals(client):
    root, worker = form_group(client, 1)
    worker.share("CLAIM", "taking a.py")
    root.update()
    for _ in range(4):
        worker.share_note([{"type": "CLAIM", "content": "taking a.py"}] * 20)

    admitted(worker.share("FAIL", "pip install fails: no setup.py"))

    assert [line.split()[1][:7] for line in root.update().content.splitlines()[1:]] == [
        "renewed",
        worker.get().label + "/F",
    ]


def test_one_readers_unexpected_error_fails_that_reader_alone(stack, tenant, client):
    root, *readers = form_group(client, 5)
    admitted(root.share("FACT", "a.py is slow"))
    with stack.engine.begin() as connection:
        caller = credentials.authenticate(connection, digest_of(tenant.api_key))
    settings = Settings.read(
        {"FANBOARD_DATABASE_URL": stack.engine.url.render_as_string(hide_password=False)}
    )

    async def ask_in_one_batch(database):
        updates = Updates(settings, database, Wakeups())
        asking = (updates.take(caller, root.id, reader.id, TakeUpdate()) for reader in readers)
        return await asyncio.gather(*asking, return_exceptions=True)

    with (
        closing(Database(settings)) as database,
        failing_writes(stack, "events", f"session_id = '{readers[1].id}'"),
    ):
        answers = asyncio.run(ask_in_one_batch(database))

    assert isinstance(answers.pop(1), IntegrityError)
    assert all("a.py is slow" in answer.content for answer in answers)
