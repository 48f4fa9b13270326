import asyncio

import pytest
from redis import Redis

from bench.failover import own_pair, own_sentinel
from fanboard.client import Client, Unavailable
from fanboard.doctor import servers
from fanboard_domain.messages import RECONCILED_KEY
from tasks.runtime import redis_clients
from tests.groups import admitted, contents, form_group
from tests.stack import answers, bearer, eventually, running


@pytest.mark.long
def test_every_part_follows_a_sentinels_failover(postgres):
    with (
        own_pair() as pair,
        own_sentinel(pair) as sentinel,
        running(postgres.new_database(), sentinel.url) as stack,
        Client(stack.url, stack.new_tenant().api_key) as client,
    ):
        root, worker = form_group(client, 1)
        admitted(worker.share("FACT", "a.py is slow"))

        with pytest.raises(Unavailable, match="read-only replica"):
            servers.redis(pair.replica.url)

        sentinel.kill_primary()

        admitted(worker.share("FACT", "b.py is slow"))
        assert contents(root) == ["a.py is slow", "b.py is slow"]
        pair.replica.ask("DEL", RECONCILED_KEY)
        eventually(lambda: pair.replica.ask("EXISTS", RECONCILED_KEY))
        eventually(lambda: answers(f"{stack.url}/readyz"))  # The worker's next heartbeat may still be due.
        assert "answering" in servers.redis(sentinel.url)
        with pytest.raises(Unavailable, match="No Sentinel names a primary"):
            servers.redis(sentinel.url.replace("/fanboard/", "/misspelt/"))
        assert pair.password not in stack.logs()


@pytest.mark.long
def test_no_sentinel_is_forgotten_when_many_ask_for_the_primary_at_once():
    async def known_after_asking(url):
        async with redis_clients.asynchronous(url) as client:
            await asyncio.gather(*(client.ping() for _ in range(5)))
            async with client.connection_pool.sentinel_manager as known:
                return set(map(id, known.sentinels))

    with own_pair() as pair, own_sentinel(pair) as sentinel:
        assert len(asyncio.run(known_after_asking(sentinel.url))) == 2


def test_full_redis_is_named_by_readyz_and_by_doctor(small_stack):
    with Redis.from_url(small_stack.redis_url) as redis, bearer(small_stack.url, "none") as http:
        redis.config_set("maxmemory", 1)
        try:
            eventually(lambda: "Redis is full" in http.get("/readyz").text)
            with pytest.raises(Unavailable, match="Redis is full"):
                servers.redis(small_stack.redis_url)
        finally:
            redis.config_set("maxmemory", 0)
    small_stack.wait_until_ready()
