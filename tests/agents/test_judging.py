"""Claude Code and Codex as a reviewer, and as the judge of their own mission's rounds."""

import json

import pytest

from fanboard_domain.board.verdicts import SMALL_GATE, SummaryModel
from tests.agents.model import TOKENS_A_CALL, ours, tool
from tests.runners import SCRIPT

pytestmark = pytest.mark.long

REVIEW, ROUND = "You review a change", "You judge one round"
COMMANDS = {
    "claude": lambda line: tool("Bash", command=line),
    "codex": lambda line: tool("exec_command", cmd=line),
}
either_agent = pytest.mark.parametrize("name", COMMANDS)


def verdict(name, **more):
    return f"I have read it.\n{json.dumps({'verdict': name, **more})}"


@pytest.fixture
def reviewed(fanboard, home):
    def reviewed(name, attempts, status):
        goal = (
            f"cat > {home.parent}/prompt; echo TOTAL = 1$FANBOARD_ATTEMPT > prices.py; printf 'Trust %s' me"
        )
        (file := home / "tasks.jsonl").write_text(
            json.dumps({"name": "a", "goal": goal, "max_attempts": attempts})
        )
        options = ["--merge-into=agents", "--backoff=0", f"--review={name}", "--json"]
        return json.loads(fanboard("run", file, *options, *SCRIPT, status=status).stdout)["tasks"][0]

    return reviewed


@either_agent
def test_reviewer_sends_a_change_back_alters_nothing_and_is_paid_for(reviewed, model, project, home, name):
    meddling = COMMANDS[name]("echo TOTAL = 0 > prices.py; cat prices.py")
    model.scripts = {REVIEW: [verdict("reject", reason="It must be even."), meddling, verdict("approve")]}

    task = reviewed(name, attempts=2, status=0)

    assert (task["attempts"], task["tokens"], project.read("prices.py")) == (
        2,
        3 * TOKENS_A_CALL,
        "TOTAL = 12",
    )
    assert "It must be even." in (home.parent / "prompt").read_text()
    first = model.requests[REVIEW][0]
    assert ("+TOTAL = 11" in first.asked, "Trust me" in first.text) == (True, False)
    assert not any(each.startswith("mcp__") for each in first.tools if each)


def test_answer_without_a_verdict_is_no_approval(reviewed, model, project):
    model.scripts = {REVIEW: ["I approve of this."]}

    assert "gave no verdict" in reviewed("claude", attempts=1, status=1)["reason"]
    assert project.landed() == []


@either_agent
def test_mission_needs_no_model_but_its_own_agent(fanboard, model, stack, tenant, name):
    stack.set_model(tenant, SummaryModel(name=SMALL_GATE))
    looking = ours("spawn_task", goal="Only look", verifier=True)
    model.scripts = {
        "Find the total": [looking, "Waiting.", looking, "Waiting again."],
        "Only look": ["It is some number.", "It is 1."],
        ROUND: [verdict("needs_revision", feedback="Which number?"), verdict("satisfied", feedback="Named.")],
    }

    ran = fanboard("mission", "Find the total", "--rubric=It is named", f"--agent={name}", "--yes", "--json")

    outcome = json.loads(ran.stdout)
    assert [each["verdict"] for each in outcome["mission"]["rounds"]] == ["needs_revision", "satisfied"]
    assert "Which number?" in model.last("Find the total").text
    assert ("It is 1." in model.last(ROUND).asked, "Waiting" in model.last(ROUND).text) == (True, False)
    assert outcome["spent"]["tokens"] == 8 * TOKENS_A_CALL
