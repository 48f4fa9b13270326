import asyncio
from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import pytest

from fanboard.api import problems
from fanboard.api.database import Database
from fanboard.api.queue.broker import Broker
from fanboard.api.queue.mutations import Mutations
from fanboard.api.requests import Request
from fanboard.client import Unavailable
from fanboard.local.ports import free_port
from fanboard_domain.credentials import Caller
from fanboard_domain.operations import CREATE_SESSION
from fanboard_domain.settings import Settings
from tests.faults import down
from tests.groups import admitted, codes, contents, form_group, hang_on_a_note
from tests.stack import answers, eventually

FACT = {"notes": [{"type": "FACT", "content": "a.py is slow"}]}


def succeeds(act):
    try:
        return act()
    except Unavailable:
        return None


@pytest.mark.parametrize("mode", ["hang", "500", "rubbish"])
def test_without_a_verdict_nothing_is_admitted_and_the_caller_is_told_to_retry(small_stack, small, mode):
    root, worker = form_group(small, 1)
    small_stack.model.control(mode=mode)

    shared = worker.share("FACT", "a.py is slow")

    assert (codes(shared), shared.rejected[0].retryable) == (["verifier_unavailable"], True)
    assert contents(root) == []


def test_with_redis_down_reads_go_on_and_writes_are_told_to_retry(small_stack, small):
    root, worker = form_group(small, 1)

    with down(small_stack, small_stack.redis):
        with pytest.raises(Unavailable, match="Redis") as refusal:
            worker.call_tool("share_note", FACT, request_id="again")
        assert refusal.value.retry_after
        assert contents(root) == []
        assert not answers(f"{small_stack.url}/readyz")

    assert eventually(lambda: succeeds(lambda: worker.call_tool("share_note", FACT, request_id="again")))[
        "admitted"
    ]
    assert contents(root) == ["a.py is slow"]


def test_api_that_has_long_been_without_redis_keeps_no_caller_waiting(stack, monkeypatch):
    monkeypatch.setattr("fanboard.api.queue.broker._LONG_ABSENCE_SECONDS", 0)
    settings, caller = (
        Settings.read(stack.env),
        Caller(credential_id=uuid4(), tenant_id=uuid4(), actor="a", session_id=None),
    )

    async def ask():
        broker = Broker(f"redis://127.0.0.1:{free_port()}")
        trying = asyncio.create_task(broker.keep_up())
        await asyncio.to_thread(eventually, lambda: broker.is_long_away)
        trying.cancel()
        # Nothing watches its deadlines here, so a request that was let in would never be answered.
        mutations = Mutations(settings, Database(settings), broker)
        async with asyncio.timeout(20):
            await mutations.submit(Request(uuid4(), caller, CREATE_SESSION, None, {}), None)

    with pytest.raises(Unavailable, match="Redis is not answering") as refused:
        asyncio.run(ask())
    assert problems.refusal(refused.value).headers["Connection"] == "close"


def test_with_postgres_down_callers_are_told_to_retry_and_nothing_committed_is_lost(small_stack, small):
    root, worker = form_group(small, 1)
    admitted(worker.share("FACT", "b.py is slow"))

    with down(small_stack, small_stack.postgres):
        for act in (
            root.board,
            root.update,
            lambda: worker.call_tool("share_note", FACT, request_id="again"),
        ):
            with pytest.raises(Unavailable, match="database"):
                act()

    assert worker.call_tool("share_note", FACT, request_id="again")["admitted"]
    assert contents(root) == ["b.py is slow", "a.py is slow"]


def test_slow_model_delays_no_other_mutation(stack, client):
    root, worker = form_group(client, 1)
    claim = admitted(worker.share("CLAIM", "taking a.py"))

    with ThreadPoolExecutor() as pool:
        stuck = hang_on_a_note(stack.model, pool, worker, "FACT", "a.py is slow")
        assert worker.share("CLAIM", "taking a.py").renewed_claims == [claim]
        root.spawn_worker("another")
        assert not stuck.done()
        stack.model.reset()

    admitted(stuck.result())
