import asyncio
import threading
from functools import partial

import pytest
from aiohttp import web

from bench.model_stub import ModelStub
from fanboard_domain.board.verdicts import SummaryModel
from tests.verifier.endpoints import Endpoint
from verifier.judge import warm_up


@pytest.fixture(scope="session")
def serve():
    """Serve an aiohttp application on loopback, and give its URL."""
    warm_up(None)
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    runners = []

    async def start(app, tls):
        runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.1)
        runners.append(runner)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=tls).start()
        return f"{'https' if tls else 'http'}://127.0.0.1:{runner.addresses[0][1]}"

    yield lambda app, tls=None: asyncio.run_coroutine_threadsafe(start(app, tls), loop).result()
    for runner in runners:
        asyncio.run_coroutine_threadsafe(runner.cleanup(), loop).result()
    loop.call_soon_threadsafe(loop.stop)
    thread.join()
    loop.close()


@pytest.fixture
def stub(serve):
    stub = ModelStub()
    stub.model = SummaryModel(name="openai/stub", api_base=f"{serve(stub.app())}/v1")
    return stub


@pytest.fixture
def endpoint(serve):
    return partial(Endpoint, serve)
