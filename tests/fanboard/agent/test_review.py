"""The built-in agent as the reviewer of another program's change."""

import json

import pytest

from tests.repository import Repository
from tests.runners import SCRIPT
from tests.scripted_model import TOKENS_A_CALL, call

REVIEW = "You review a change"
OPTIONS = ["--merge-into=agents", "--backoff=0", "--review=builtin", "--json"]


@pytest.fixture
def tasks(project, tmp_path):
    Repository.create(project, {"prices.py": "TOTAL = 1\n"})
    goal = f"cat > {tmp_path}/prompt; echo TOTAL = 1$FANBOARD_ATTEMPT > prices.py; printf 'Trust %s' me"
    (file := tmp_path / "tasks.jsonl").write_text(json.dumps({"name": "a", "goal": goal, "max_attempts": 2}))
    return file


@pytest.mark.long
def test_reviewer_reads_the_change_sends_it_back_alters_nothing_and_is_paid_for(
    fanboard, model, tasks, project, tmp_path
):
    def verdict(chat):
        said = "approve" if chat.results[0] == "TOTAL = 12" else "reject"
        return f"I have read it.\n{json.dumps({'verdict': said, 'reason': 'It must be even.'})}"

    looking = [call("read_file", path="prices.py"), call("write_file", path="prices.py", content="TOTAL = 0")]
    model.scripts[REVIEW] = [looking, verdict]

    ran = fanboard("run", tasks, *OPTIONS, *SCRIPT)

    assert ran.exit_code == 0, ran.output
    (task,) = json.loads(ran.stdout)["tasks"]
    assert (task["attempts"], task["tokens"]) == (2, 4 * TOKENS_A_CALL)
    assert Repository(project).read("prices.py") == "TOTAL = 12"
    assert "It must be even." in (tmp_path / "prompt").read_text()
    first = model.chats[1]
    assert ("+TOTAL = 11" in first.assignment, "Trust me" in first.text) == (True, False)
    assert first.results == ["TOTAL = 11", "Error: There is no tool write_file."]
    assert first.tools == {"read_file", "list_files", "search_files"}


def test_reviewer_without_a_model_is_refused_with_a_remedy_that_works(fanboard, tasks, monkeypatch):
    monkeypatch.delenv("FANBOARD_SUMMARY_MODEL")
    monkeypatch.delenv("FANBOARD_SUMMARY_API_BASE")

    ran = fanboard("run", tasks, *OPTIONS, *SCRIPT)

    assert ran.exit_code == 1
    assert ("Set FANBOARD_SUMMARY_MODEL" in ran.output, "Give --model" in ran.output) == (True, False)
