"""Throughput by the number of workers, where each worker's slots at the model are the limit."""

from bench.board.load import Figures, post_all, web
from bench.board.rig import MODEL_SECONDS
from bench.stack import eventually, own_postgres, own_redis, running
from fanboard.connection import Connection

SLOTS = 2


async def scaling() -> Figures:
    figures = {}
    with (
        own_postgres(durable=True) as postgres,
        own_redis() as redis,
        running(postgres.url, redis.url, model_slots=SLOTS) as stack,
    ):
        stack.model.control(latency=MODEL_SECONDS)
        async with web(Connection(url=stack.url, api_key=stack.new_tenant().api_key)) as client:
            for workers in (1, 2, 4):
                while len(stack.workers) < workers:
                    stack.add_worker()
                eventually(lambda: all('"ready"' in worker.output() for worker in stack.workers), 120)
                run = await post_all(client.share, await client.writers(8, 32), 4)
                figures[f"{workers}_workers"] = run.figures()
    return figures
