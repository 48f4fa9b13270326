"""An OpenAI-compatible stand-in for the summary model, for tests and benchmarks.

    python -m bench.model_stub --port 9000 --latency 0.5

It admits every note but those containing REJECTME, which are `vague`, or UNSHOWN, which are `unsupported`.
It takes 5 ms longer for each note.
`GET /stats` counts what it was asked. `POST /control` changes the fields of `Script` that its body names.
"""

import asyncio
import json
import time
from contextlib import nullcontext
from dataclasses import asdict, dataclass
from typing import Any, Literal

import click
from aiohttp import web
from pydantic import BaseModel, NonNegativeFloat, PositiveFloat, PositiveInt, ValidationError

SECONDS_A_NOTE = 0.005


class Slow(BaseModel, extra="forbid"):
    marker: str
    seconds: NonNegativeFloat


class Script(BaseModel, extra="forbid"):
    mode: Literal["ok", "hang", "429", "500", "rubbish"] = "ok"
    """A call that hangs goes on when the mode changes."""
    latency: NonNegativeFloat = 0
    seconds_a_note: NonNegativeFloat = SECONDS_A_NOTE
    retry_after: NonNegativeFloat | None = 1
    """The Retry-After header of a 429."""
    slots: PositiveInt | None = None
    """Calls served at once. The others wait their turn."""
    calls_a_second: PositiveFloat | None = None
    """A provider's limit, with a second's worth in reserve. A call beyond it gets a 429."""
    slow: Slow | None = None
    """Extra time for a call in which some note contains the marker."""


@dataclass
class Stats:
    calls: int = 0
    notes: int = 0
    prompt_tokens: int = 0
    # Calls past `calls_a_second`. They are among `calls`, but their notes and tokens are not counted.
    limited: int = 0


class ModelStub:
    def __init__(self, latency: float = 0) -> None:
        self.script = Script(latency=latency)
        self.stats = Stats()
        self._slots: asyncio.Semaphore | None = None
        self._spent, self._spent_at = 0.0, 0.0
        self._not_hanging = asyncio.Event()
        self._not_hanging.set()

    def app(self) -> web.Application:
        app = web.Application()
        app.router.add_post("/v1/chat/completions", self._complete)
        app.router.add_get("/stats", self._report)
        app.router.add_post("/control", self._control)
        return app

    async def _report(self, request: web.Request) -> web.Response:
        return web.json_response(asdict(self.stats))

    async def _control(self, request: web.Request) -> web.Response:
        try:
            change = Script.model_validate_json(await request.read())
        except ValidationError as error:
            return _error(422, str(error))
        self.script = self.script.model_copy(update={n: getattr(change, n) for n in change.model_fields_set})
        if "slots" in change.model_fields_set:
            self._slots = asyncio.Semaphore(change.slots) if change.slots else None
        if self.script.mode == "hang":
            self._not_hanging.clear()
        else:
            self._not_hanging.set()
        return web.json_response(self.script.model_dump())

    async def _complete(self, request: web.Request) -> web.Response:
        try:
            body = await request.json()
            notes = {note["id"]: str(note["content"]) for note in json.loads(body["messages"][-1]["content"])}
            prompt_tokens = sum(len(message["content"]) for message in body["messages"]) // 4
        except (ValueError, LookupError, TypeError):
            return _error(400, "The last message must be a JSON array of notes, each with an id and content.")
        self.stats.calls += 1
        if not self._is_within_limit():
            self.stats.limited += 1
            return _too_many(self.script)
        self.stats.notes += len(notes)
        self.stats.prompt_tokens += prompt_tokens

        await self._not_hanging.wait()
        script = self.script
        if script.mode == "429":
            return _too_many(script)
        if script.mode == "500":
            return _error(500, "The model is down.")
        async with self._slots or nullcontext():
            await asyncio.sleep(_seconds(script, notes))
        verdicts = {note_id: verdict_on(text) for note_id, text in notes.items()}
        answer = "These all look fine to me!" if script.mode == "rubbish" else json.dumps(verdicts)
        return web.json_response(completion(answer, prompt_tokens))

    def _is_within_limit(self) -> bool:
        if (limit := self.script.calls_a_second) is None:
            return True
        now = time.monotonic()
        self._spent, self._spent_at = max(self._spent - (now - self._spent_at) * limit, 0), now
        is_within = self._spent + 1 <= max(limit, 1)
        self._spent += is_within
        return is_within


def completion(answer: str | None, prompt_tokens: int, finish_reason: str = "stop") -> dict[str, Any]:
    answer_tokens = len(answer or "") // 4
    message = {"role": "assistant", "content": answer}
    return {
        "id": "chatcmpl-stub",
        "object": "chat.completion",
        "created": 0,
        "model": "stub",
        "choices": [{"index": 0, "message": message, "finish_reason": finish_reason}],
        "usage": {
            "prompt_tokens": prompt_tokens,
            "completion_tokens": answer_tokens,
            "total_tokens": prompt_tokens + answer_tokens,
        },
    }


def verdict_on(text: str) -> str:
    return "vague" if "REJECTME" in text else "unsupported" if "UNSHOWN" in text else "admit"


def _seconds(script: Script, notes: dict[str, str]) -> float:
    slow = script.slow
    extra = slow.seconds if slow and any(slow.marker in text for text in notes.values()) else 0
    return script.latency + script.seconds_a_note * len(notes) + extra


def _too_many(script: Script) -> web.Response:
    wait = {} if script.retry_after is None else {"Retry-After": f"{script.retry_after:g}"}
    return _error(429, "Too many requests.", wait)


def _error(status: int, message: str, headers: dict[str, str] | None = None) -> web.Response:
    return web.json_response({"error": {"message": message}}, status=status, headers=headers)


@click.command(help=__doc__)
@click.option("--port", type=click.IntRange(1, 65535), required=True, help="Port to listen on, on loopback.")
@click.option("--latency", type=click.FloatRange(min=0), default=0.0, help="Seconds that every call takes.")
def main(port: int, latency: float) -> None:
    web.run_app(
        ModelStub(latency).app(),
        host="127.0.0.1",
        port=port,
        backlog=1024,
        access_log=None,
        print=None,
        handler_cancellation=True,
        shutdown_timeout=0.1,
    )


if __name__ == "__main__":
    main()
