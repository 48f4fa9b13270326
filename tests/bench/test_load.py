import asyncio

from bench.board.load import Member, post_all, web
from fanboard.connection import Connection


def test_the_load_generator_counts_what_the_board_holds(stack, tenant, client):
    async def story():
        async with web(Connection(url=stack.url, api_key=tenant.api_key)) as load:
            root, writers = await load.group(4)
            stranger = Member(root.path, {"Authorization": "Bearer fbk_unknown"})
            return root, await post_all(load.share, [*writers, stranger], 3)

    root, run = asyncio.run(story())

    assert run.outcomes == {"admitted": 12, "unauthorized": 3}
    assert len(client.session(root.id).board().notes) == len(run.latencies) == 12
