"""A model server whose answers a test scripts."""

import asyncio
import json
from collections.abc import Mapping
from dataclasses import dataclass

from aiohttp import web

from bench.model_stub import completion
from fanboard_domain.board.verdicts import SummaryModel

PRICED = "openai/gpt-4o-mini"


@dataclass
class Heard:
    headers: Mapping
    body: dict

    @property
    def messages(self):
        return self.body["messages"]

    @property
    def notes(self):
        return json.loads(self.messages[-1]["content"])


class Endpoint:
    """An OpenAI-compatible server. `script` turns notes into verdicts by id, text, or a whole response."""

    def __init__(self, serve, script, name="openai/scripted", api_key=None, tls=None):
        self.script = script
        self.calls = []
        app = web.Application()
        app.router.add_post("/v1/chat/completions", self._complete)
        self.model = SummaryModel(name=name, api_base=f"{serve(app, tls)}/v1", api_key=api_key)

    async def _complete(self, request):
        self.calls.append(heard := Heard(request.headers, await request.json()))
        answer = self.script(heard.notes)
        if asyncio.iscoroutine(answer):
            answer = await answer
        if isinstance(answer, web.Response):
            return answer
        return web.json_response(completion(json.dumps(answer) if isinstance(answer, dict) else answer, 10))


def admit_all(notes):
    return {note["id"]: "admit" for note in notes}
