import json
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import httpx
import pytest

from fanboard.local.ports import free_port


@pytest.fixture(scope="module")
def server():
    port = free_port()
    command = [sys.executable, "-m", "bench.model_stub", "--port", str(port), "--latency", "0"]
    with (
        subprocess.Popen(command, cwd=Path(__file__).parents[2]) as process,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=30, trust_env=False) as http,
    ):
        try:
            while process.poll() is None:
                with suppress(httpx.ConnectError):
                    http.get("/stats")
                    break
                time.sleep(0.05)
            yield http
        finally:
            process.terminate()


@pytest.fixture
def http(server):
    server.post("/control", json={"mode": "ok", "latency": 0}).raise_for_status()
    return server


def ask(http, *contents, **options):
    notes = [{"id": str(index), "content": content} for index, content in enumerate(contents)]
    body = {"model": "stub", "messages": [{"role": "user", "content": json.dumps(notes)}]}
    return http.post("/v1/chat/completions", json=body, **options)


def test_it_admits_all_but_marked_notes_and_counts_them(http):
    before = http.get("/stats").json()

    answer = ask(http, "one", "two REJECTME").json()["choices"][0]["message"]["content"]

    after = http.get("/stats").json()
    assert json.loads(answer) == {"0": "admit", "1": "vague"}
    assert (after["calls"] - before["calls"], after["notes"] - before["notes"]) == (1, 2)


def test_a_call_takes_at_least_the_latency_and_five_milliseconds_a_note(http):
    http.post("/control", json={"latency": 0.1})

    assert ask(http, *["note"] * 20).elapsed.total_seconds() >= 0.2


def test_it_can_be_told_to_fail(http):
    http.post("/control", json={"mode": "429", "retry_after": 7})
    busy = ask(http, "note")
    http.post("/control", json={"mode": "500"})

    assert (busy.status_code, busy.headers["Retry-After"]) == (429, "7")
    assert ask(http, "note").status_code == 500


def test_it_can_be_told_to_hang_and_to_recover(http):
    http.post("/control", json={"mode": "hang"})
    with pytest.raises(httpx.ReadTimeout):
        ask(http, "note", timeout=0.2)
    http.post("/control", json={"mode": "ok"})

    assert ask(http, "note").status_code == 200


def test_what_it_cannot_read_is_refused(http):
    assert http.post("/control", json={"mood": "ok"}).status_code == 422
    assert http.post("/v1/chat/completions", json={"messages": []}).status_code == 400
