"""The stand-in model, run inside this process so that its verdicts enter the record."""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from aiohttp import web
from aiohttp.typedefs import Handler

from bench.chaos.record import Verdicts, Write
from bench.model_stub import ModelStub
from fanboard.local.ports import HOST

_LATENCY_SECONDS = 0.1


@asynccontextmanager
async def witnessed_model(write: Write) -> AsyncIterator[str]:
    """Gives its URL."""

    @web.middleware
    async def witness(request: web.Request, handler: Handler) -> web.StreamResponse:
        response = await handler(request)
        if request.path.endswith("/completions") and response.status == 200:
            assert isinstance(response, web.Response)
            notes = json.loads((await request.json())["messages"][-1]["content"])
            with suppress(ValueError):  # Rubbish is no verdict.
                said = json.loads(json.loads(response.text or "")["choices"][0]["message"]["content"])
                write(Verdicts(admitted=[note["content"] for note in notes if said[note["id"]] == "admit"]))
        return response

    app = ModelStub(_LATENCY_SECONDS).app()
    app.middlewares.append(witness)
    runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.1)
    await runner.setup()
    try:
        await web.TCPSite(runner, HOST, 0).start()
        yield f"http://{HOST}:{runner.addresses[0][1]}"
    finally:
        await runner.cleanup()
