import asyncio
import json
import threading
from dataclasses import dataclass

import pytest
from aiohttp import web

from bench.model_stub import ModelStub, completion
from fanboard_domain.verdicts import SummaryModel
from verifier.judge import warm_up


@pytest.fixture(scope="session")
def serve():
    """Serve an aiohttp application on loopback, and give its URL."""
    warm_up(None)
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    runners = []

    async def start(app):
        runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.1)
        runners.append(runner)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        return f"http://127.0.0.1:{runner.addresses[0][1]}"

    yield lambda app: asyncio.run_coroutine_threadsafe(start(app), loop).result()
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


@dataclass
class Heard:
    headers: dict
    messages: list

    @property
    def notes(self):
        return json.loads(self.messages[-1]["content"])


class Endpoint:
    """An OpenAI-compatible server. `script` turns notes into verdicts by id, text, or a whole response."""

    def __init__(self, serve, script):
        self.script = script
        self.calls = []
        app = web.Application()
        app.router.add_post("/v1/chat/completions", self._complete)
        self.model = SummaryModel(name="openai/scripted", api_base=f"{serve(app)}/v1")

    async def _complete(self, request):
        self.calls.append(heard := Heard(dict(request.headers), (await request.json())["messages"]))
        answer = self.script(heard.notes)
        if asyncio.iscoroutine(answer):
            answer = await answer
        if isinstance(answer, web.Response):
            return answer
        return web.json_response(completion(json.dumps(answer) if isinstance(answer, dict) else answer, 10))


@pytest.fixture
def endpoint(serve):
    return lambda script: Endpoint(serve, script)
