import asyncio
from contextlib import closing

from bench.board.light_http import ConnectionPool
from bench.board.load import web
from fanboard.connection import Connection
from tests.groups import FEW_PENDING


def test_a_flood_is_told_when_to_come_back_and_none_of_the_refused_reaches_the_model(small_stack):
    tenant, flood = small_stack.new_tenant(), 4 * FEW_PENDING

    async def story():
        async with web(Connection(url=small_stack.url, api_key=tenant.api_key)) as load:
            _, (writer,) = await load.group(1)
        bodies = [{"notes": [{"type": "FACT", "content": f"f{n}.py is slow"}]} for n in range(flood)]
        with closing(ConnectionPool(small_stack.url)) as pool:
            posts = (pool.post(f"{writer.path}/tools/share_note", writer.headers, body) for body in bodies)
            return await asyncio.gather(*posts)

    asked = small_stack.model.stats()["notes"]
    small_stack.model.control(mode="hang")
    try:
        refused = [answer for answer in asyncio.run(story()) if answer.status == 429]
    finally:
        small_stack.model.reset()

    assert flood - 2 * FEW_PENDING <= len(refused) <= flood - FEW_PENDING
    assert {(answer.body["code"], answer.retry_after) for answer in refused} == {("busy", 1)}
    assert small_stack.model.stats()["notes"] - asked <= flood - len(refused)
