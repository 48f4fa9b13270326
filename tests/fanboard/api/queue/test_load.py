import asyncio
from contextlib import closing

from bench.board.light_http import ConnectionPool
from bench.board.load import web
from fanboard.connection import Connection
from tests.groups import FEW_PENDING
from tests.stack import eventually


def test_a_flood_is_told_when_to_come_back_and_none_of_the_refused_reaches_the_model(small_stack):
    tenant, flood = small_stack.new_tenant(), 4 * FEW_PENDING

    async def story():
        async with web(Connection(url=small_stack.url, api_key=tenant.api_key)) as load:
            _, (writer,) = await load.group(1)
        bodies = [{"notes": [{"type": "FACT", "content": f"f{n}.py is slow"}]} for n in range(flood)]
        with closing(ConnectionPool(small_stack.url)) as pool:
            path = f"{writer.path}/tools/share_note"
            posts = [asyncio.create_task(pool.post(path, writer.headers, body)) for body in bodies]

            def each_is_answered_or_at_the_model():
                return (
                    sum(post.done() for post in posts) + small_stack.model.stats()["notes"] - asked >= flood
                )

            await asyncio.to_thread(eventually, each_is_answered_or_at_the_model)
            await asyncio.to_thread(small_stack.model.reset)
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
