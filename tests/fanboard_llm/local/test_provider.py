"""The local provider on the smallest real model, which is too small to judge well: this tests the wiring."""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import suppress

import psutil
import pytest
from huggingface_hub import constants

from fanboard_domain.board.notes import NoteType
from fanboard_domain.board.reasons import Reason
from fanboard_domain.board.verdicts import Candidate, SummaryModel
from fanboard_domain.errors import Invalid, Unavailable
from fanboard_llm import completions
from fanboard_llm.local import client, prepare
from fanboard_llm.local.cache import LocalModel
from fanboard_llm.local.weights import Needs
from tests.fanboard_llm.local.thin_model import write_thin_model
from tests.stack import eventually
from verifier.judge import judge

MODEL = SummaryModel(name="local/HuggingFaceTB/SmolLM2-135M-Instruct")

pytestmark = [pytest.mark.long, pytest.mark.timeout(900)]


@pytest.fixture(scope="module", autouse=True)
def said():
    """Prepare the model in an empty cache. The hub's own cache is kept, so it is downloaded only once."""
    with tempfile.TemporaryDirectory() as cache, pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_HUB_CACHE", constants.HF_HUB_CACHE)
        patch.setenv("XDG_CACHE_HOME", cache)
        patch.setenv("RAYON_NUM_THREADS", "1")  # Beside other tests, its threads would spin on each other.
        lines = []
        prepare(MODEL.name, lines.append)
        completions.prepare(MODEL)
        yield lines
        client.release()
        eventually(lambda: not servers(), 60)


@pytest.fixture(scope="module")
def thin(tmp_path_factory):
    """For stories of the server itself, in which it does not matter what the model says."""
    folder = tmp_path_factory.mktemp("thin")
    write_thin_model(LocalModel.named(MODEL.name).weights, folder)
    return SummaryModel(name=f"local/{folder}")


def servers(model=None):
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if {"fanboard_llm.local.server", *([model.name] if model else [])} <= set(process.cmdline()):
                ours = process.environ().get("XDG_CACHE_HOME") == os.environ["XDG_CACHE_HOME"]
                found += [process] * ours
    return found


def chat(text, *, model=MODEL, timeout=300, max_tokens=12, **options):
    messages = [{"role": "user", "content": text}]
    return completions.complete(model, messages, timeout=timeout, max_tokens=max_tokens, **options)


def test_preparing_states_the_cost_and_the_alternative_once(said):
    again = []
    prepare(MODEL.name, again.append)

    assert "MB of memory" in said[0]
    assert "FANBOARD_SUMMARY_MODEL=" in said[1]
    assert again == []


def test_it_chats():
    reply = chat("What is the capital of France?", max_tokens=30)

    assert "Paris" in reply.text
    assert reply.finished
    assert reply.usage.completion_tokens > 1


def test_a_reply_that_is_cut_off_says_so():
    assert not chat("Tell me a long story.", max_tokens=2).finished


def test_an_outsize_prompt_is_refused():
    with pytest.raises(completions.Outage, match="a local model takes 12000"):
        chat("word " * 13_000)


def test_it_keeps_to_a_json_schema():
    schema = {
        "type": "object",
        "properties": {"sure": {"type": "boolean"}},
        "required": ["sure"],
        "additionalProperties": False,
    }
    form = {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}}

    assert json.loads(chat("Are you sure?", max_tokens=30, response_format=form).text).keys() == {"sure"}


def test_it_gives_a_verdict_and_logs_no_note():
    judgement = judge(MODEL, [Candidate(NoteType.CLAIM, "Porting okapi.py to asyncio")], timeout=300)

    assert judgement.verdicts[0] in ("admit", Reason.VAGUE, Reason.INSTRUCTION)
    assert judgement.usage.calls == 1
    assert "okapi" not in LocalModel.named(MODEL.name).log.read_text()


def test_questions_leave_no_memory_behind(thin):
    def ask(numbers):
        for number in numbers:
            assert chat(
                f"Is {number} even?", model=thin, max_tokens=1, logprobs=True, top_logprobs=2
            ).logprobs
        memory = servers(thin)[0].memory_info()
        return memory.rss - getattr(memory, "shared", 0)

    before = ask(range(3))

    assert ask(range(3, 18)) - before < 70e6  # Each would keep 12 MB.


def test_work_past_its_deadline_gives_way():
    endless = {"type": "array", "items": {"type": "integer"}, "minItems": 4000}
    form = {"type": "json_schema", "json_schema": {"name": "numbers", "schema": endless}}
    with pytest.raises(completions.Outage, match="did not answer within"):
        chat("Count.", timeout=1, max_tokens=8000, response_format=form)

    assert chat("Hello", timeout=60, max_tokens=1).text


def test_a_server_that_dies_is_replaced(thin):
    chat("Hello", model=thin, max_tokens=1)
    (first,) = servers(thin)
    first.kill()

    assert chat("Hello", model=thin, max_tokens=1).text
    assert [server.pid == first.pid for server in servers(thin)] == [False]


def test_processes_share_one_server_which_ends_with_the_last_of_them(thin, tmp_path):
    (tmp_path / "mistralrs.py").write_text("raise SystemExit('the current folder is on the path')")
    program = f"""
import asyncio
from fanboard_llm.local import cache, client, wire
request = wire.ChatRequest(messages=[dict(role="user", content="Hello")], max_tokens=1)
print(asyncio.run(client.ask(cache.LocalModel.named({thin.name!r}), request)).error, flush=True)
input()
"""
    client.release()
    eventually(lambda: not servers(), 60)
    command = [sys.executable, "-P", "-c", program]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=tmp_path) as starter:
        assert starter.stdout.readline() == b"None\n"
        chat("Hello", model=thin, max_tokens=1)
        (shared,) = servers()
        starter.kill()

    assert chat("Hello", model=thin, max_tokens=1).text
    assert servers() == [shared]
    client.release()
    eventually(lambda: not servers(), 60)


def test_a_folder_that_is_no_model_is_named_and_leaves_nothing_in_the_cache(thin, tmp_path):
    prepare(thin.name, print)
    name = f"local/{tmp_path}"
    with pytest.raises(Invalid, match="not a folder with safetensors"):
        prepare(name, print)
    with pytest.raises(completions.Outage, match="not a folder with safetensors"):
        chat("Hello", model=SummaryModel(name=name))
    (tmp_path / "model.safetensors").write_text("rubbish")
    with pytest.raises(Unavailable, match="Could not quantise"):
        prepare(name, print)

    whole = [LocalModel.named(model.name).weights for model in (MODEL, thin)]
    assert {path for path in whole[0].parent.iterdir() if path.is_dir()} == set(whole)


def test_a_model_too_large_for_the_machine_is_refused_before_any_work(tmp_path):
    with (tmp_path / "model.safetensors").open("wb") as sparse:
        sparse.truncate(psutil.virtual_memory().total)

    with pytest.raises(Unavailable, match=r"GB of memory.*FANBOARD_SUMMARY_MODEL="):
        prepare(f"local/{tmp_path}", pytest.fail)


def test_the_disk_must_hold_the_download_and_the_quantised_model():
    needs = Needs(weights=6 * 10**9, download=6 * 10**9)

    assert needs.shortfall(memory=10**11, disk=7 * 10**9) == "needs 7.8 GB of disk, and 7.0 GB is free"
    assert needs.shortfall(memory=10**11, disk=8 * 10**9) is None
