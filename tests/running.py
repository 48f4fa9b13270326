"""Running Fanboard's commands as a user would, and checking that a stack works from outside."""

import os
import sys
from contextlib import contextmanager

import httpx

from bench import fork_server, stack
from fanboard.local.child import Child
from fanboard.local.commands import FANBOARD
from fanboard.local.ports import free_port


def eventually(condition, seconds=120):
    return stack.eventually(condition, seconds)


def is_a_setting(name):
    """Whether a sandbox can start is a fact about the machine."""
    return name.startswith("FANBOARD_") and name != "FANBOARD_NO_SANDBOX"


def environment(**settings):
    """This process's, without the settings of whoever runs the tests."""
    kept = {name: value for name, value in os.environ.items() if not is_a_setting(name)}
    return kept | {f"FANBOARD_{name.upper()}": str(value) for name, value in settings.items()}


def fanboard(*arguments, **settings):
    return fork_server.run([*FANBOARD, *arguments], environment(**settings))


def answers(url):
    try:
        return httpx.get(url, timeout=15, verify=False, trust_env=False).is_success
    except httpx.TransportError:
        return False


@contextmanager
def stub_model(folder):
    """Gives the settings that select it."""
    port = free_port()
    stub = Child("stub", [sys.executable, "-m", "bench.model_stub", "--port", str(port)], folder / "stub.log")
    stub.spawn()
    try:
        eventually(lambda: answers(f"http://127.0.0.1:{port}/stats"))
        yield {"summary_model": "openai/stub", "summary_api_base": f"http://127.0.0.1:{port}/v1"}
    finally:
        stub.kill()


class Fanout:
    """A coordinator and one worker on the stack at `url`."""

    def __init__(self, url, api_key):
        self.url, self.api_key = url, api_key
        root = self._ask("POST", "/v1/sessions", json={})["id"]
        spawned = self._ask("POST", f"/v1/sessions/{root}/tools/spawn_worker", json={"goal": "Look around."})
        self._worker = f"/v1/sessions/{spawned['worker_id']}"

    def share(self, content):
        notes = [{"type": "FACT", "content": content}]
        return self._ask("POST", f"{self._worker}/tools/share_note", json={"notes": notes})

    def notes(self, url=None):
        return [note["content"] for note in self._ask("GET", f"{self._worker}/board", url)["notes"]]

    def _ask(self, method, path, url=None, **body):
        headers = {"Authorization": f"Bearer {self.api_key}"}
        response = httpx.request(
            method,
            (url or self.url) + path,
            headers=headers,
            timeout=60,
            verify=False,
            trust_env=False,
            **body,
        )
        assert response.is_success, response.text
        return response.json()
