import asyncio
import threading

import pytest
from aiohttp import web

from bench.model_stub import ModelStub
from fanboard_domain.board.notes import NoteType
from fanboard_domain.board.verdicts import ADMIT, Candidate, SummaryModel
from tests.verifier.endpoints import PRICED, Endpoint, admit_all
from verifier import direct
from verifier.judge import judge, warm_up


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


@pytest.fixture(params=["through litellm", "direct"])
def endpoint(request, serve):
    """Makes an `Endpoint` that has answered once, which settles the way that it is asked."""
    is_direct = request.param == "direct"

    def make(script, **options):
        server = Endpoint(serve, admit_all, "openai/scripted" if is_direct else PRICED, **options)
        assert judge(server.model, [Candidate(NoteType.FACT, "first")], timeout=60).verdicts == [ADMIT]
        assert direct.serves(server.model) == is_direct
        server.script, server.calls = script, []
        return server

    return make
