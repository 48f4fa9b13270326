import json
import re

import pytest

from fanboard_domain.errors import Invalid
from fanboard_domain.work.usage import Budget
from tests.scripted_model import call

START = ("mission", "Count sheep", "--rubric", "Ten are counted", "--yes")


@pytest.fixture(autouse=True)
def _scripts(request):
    if "fanboard" in request.fixturenames:
        request.getfixturevalue("model").scripts = {
            "Count sheep": [call("spawn_task", goal="Tally", verifier=True), call("wait_tasks")],
            "Tally": [call("todo")] * 3 + [call("worker_complete", summary="Ten.")],
        }


@pytest.mark.parametrize(
    ("text", "read"),
    [
        ("2.50", "$2.5"),
        (" $3 ", "$3"),
        ("1 USD", "$1"),
        ("500k-tokens", "500,000 tokens"),
        ("9 Tokens", "9 tokens"),
    ],
)
def test_budget_is_dollars_or_tokens(text, read):
    assert str(Budget.read(text)) == read


@pytest.mark.parametrize("text", ["", "0", "-1", "nan", "1,5", "500k", "€3"])
def test_unclear_budget_is_refused(text):
    with pytest.raises(Invalid, match="is no budget"):
        Budget.read(text)


def test_mission_pauses_at_its_budget_and_goes_on_with_a_larger_one(fanboard, model, client):
    stopped = fanboard(*START, "--budget", "4k-tokens")
    assert stopped.exit_code == 3
    assert "The budget of 4,000 tokens is spent." in stopped.stderr
    assert len(model.chats) in (4, 5)  # The coordinator and the worker may each have had a call under way.
    mission_id = re.search(r"--resume (\S+)`", stopped.stderr)[1]
    listing = client.session(mission_id).list_tasks()
    assert listing.mission.status == "paused"
    assert [(task.status, task.attempts) for task in listing.tasks] == [("ready", 0)]

    calls = len(model.chats)
    assert fanboard("mission", "--resume", mission_id, "--yes").exit_code == 3
    assert len(model.chats) == calls

    finished = fanboard("mission", "--resume", mission_id, "--yes", "--budget", "1m-tokens", "--json")
    assert finished.exit_code == 0
    assert json.loads(finished.stdout)["spent"]["tokens"] == 1000 * len(model.chats)


def test_budget_in_dollars_needs_a_price(fanboard, model):
    stopped = fanboard(*START, "--budget", "5")
    assert (stopped.exit_code, len(model.chats)) == (3, 1)
    assert "has no known price" in stopped.stderr

    mission_id = re.search(r"--resume (\S+)`", stopped.stderr)[1]
    priced = ("--model", "openai/gpt-4o", "--api-base", model.url, "--json")
    stopped = fanboard("mission", "--resume", mission_id, "--yes", *priced, "--budget", "0.004")
    assert "The budget of $0.004 is spent." in stopped.stderr
    assert 0.004 <= json.loads(stopped.stdout)["spent"]["dollars"] < 0.01


def test_resumed_mission_keeps_its_model_and_never_guesses_its_endpoint(fanboard, model, monkeypatch):
    stopped = fanboard(*START, "--budget", "1k-tokens", "--model", "openai/chosen", "--api-base", model.url)
    resume = ("mission", "--resume", re.search(r"--resume (\S+)`", stopped.stderr)[1], "--yes")

    with monkeypatch.context() as patch:
        patch.setenv("FANBOARD_SUMMARY_API_BASE", f"{model.url}/other")
        assert "Give that again" in fanboard(*resume).stderr

    assert fanboard(*resume, "--budget", "1m-tokens").exit_code == 0
    assert {chat.model for chat in model.chats} == {"chosen"}
