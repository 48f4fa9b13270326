"""What the board's stories share: a group to tell them in, and ways to race and to move time."""

from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from sqlalchemy import text

from fanboard.client import Client
from tests.servers import own_postgres, own_redis
from tests.stack import eventually, running

SMALL_BOARD = 6
FEW_PENDING = 64
# Well in the past, since a stall of a loaded machine counts as an outage, and is added to it.
LAPSED = "now() - interval '1 minute'"


def form_group(client, workers=2):
    """A root and its workers."""
    root = client.create_session("root")
    return root, *map(client.session, at_once(lambda _: root.spawn_worker("Look into it"), range(workers)))


def at_once(act, items, threads=64):
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(act, items))


def admitted(shared):
    assert not shared.rejected, shared.rejected
    (note,) = shared.admitted
    return note.id


def codes(shared):
    return [rejection.code for rejection in shared.rejected]


def contents(session):
    return [note.content for note in session.board().notes]


def result(outcome):
    return f"outcome={outcome} | evidence=ran pytest, 3 passed | risk=none"


def hang_on_a_note(model, pool, writer, kind="FACT", content="first.py is slow"):
    """Gives the share, which holds one of its tenant's model slots until the model is reset."""
    model.control(mode="hang")
    calls = model.stats()["calls"]
    stuck = pool.submit(writer.share, kind, content)
    eventually(lambda: model.stats()["calls"] > calls)
    return stuck


def sql(stack, statement, **values):
    with stack.engine.begin() as connection:
        done = connection.execute(text(statement), values)
        return done.all() if done.returns_rows else None


def lapse(stack, note_id):
    sql(stack, f"UPDATE notes SET expires_at = {LAPSED} WHERE id = :id", id=note_id)


@pytest.fixture(scope="session")
def small_stack_at_rest():
    settings = {
        "board_max_notes_per_group": SMALL_BOARD,
        "sweep_interval_seconds": 0.5,
        # Two tests wait these out, and every other request must fit a loaded machine's stall into them.
        "mutation_timeout_seconds": 8,
        "verify_timeout_seconds": 8,
        "max_pending_requests": FEW_PENDING,
    }
    with (
        own_postgres() as postgres,
        own_redis() as redis,
        running(postgres.url, redis.url, beats=2, **settings) as stack,
    ):
        stack.postgres, stack.redis = postgres, redis
        yield stack


@pytest.fixture(scope="module")
def small_stack(small_stack_at_rest):
    """A board fills quickly, beat sweeps all the time, and tests may stop its servers.

    Between the modules that use it beat is held, or its sweeps would slow every other test.
    """
    pids = [beat.pid for beat in small_stack_at_rest.beats]
    assert all(pids), "a beat has died"  # To psutil, no pid means this process.
    beats = [psutil.Process(pid) for pid in pids]
    for beat in beats:
        beat.resume()
    yield small_stack_at_rest
    for beat in beats:
        beat.suspend()


@pytest.fixture
def small(small_stack):
    """A client of a new tenant on `small_stack`."""
    with Client(small_stack.url, small_stack.new_tenant().api_key, retry_seconds=0) as client:
        yield client
    small_stack.model.reset()


def await_sweep(stack):
    """Until a sweep that began after this call has finished. Two beats may each have had one under way."""

    def sweeps():
        return stack.workers[0].output().count('"swept"')

    before = sweeps()
    eventually(lambda: sweeps() > before + 2)
