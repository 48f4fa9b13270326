"""What each named agent refuses. tests/agents runs Claude Code and Codex on what they accept."""

from pathlib import Path

import pytest
from click.testing import CliRunner

from fanboard.cli import main
from fanboard.runner.agents import claude
from fanboard.runner.agents.builtin import Builtin
from fanboard.runner.agents.named import Named
from fanboard.runner.agents.role import role_for
from fanboard_domain.errors import Invalid
from fanboard_domain.work.agents import Agent


@pytest.mark.parametrize(
    ("name", "definition", "cause"),
    [
        ("claude", {"model": "openai/gpt-5"}, "not a model of Claude's"),
        ("claude", {"tools": ["Read,Bash"]}, "not the name of one tool"),
        ("claude", {"tools": ["Bash(ls),Edit(x)"]}, "not the name of one tool"),
        ("claude", {"tools": ["--dangerously-skip-permissions"]}, "not the name of one tool"),
        ("codex", {"model": "sonnet"}, "a model of Claude's"),
        ("codex", {"tools": ["read_file"]}, "Read without Bash"),
        ("codex", {"tools": ["Bash(git diff:*)"]}, "cannot narrow a tool"),
        ("codex", {"tools": ["*", "!Bash"]}, "without Bash"),
        ("codex", {"tools": ["*", "!Bash(rm:*)"]}, "cannot narrow a tool"),
        ("builtin", {"tools": ["Bash", "!Bash(rm:*)"]}, "cannot narrow a tool"),
        ("builtin", {"model": "sonnet"}, "provider/model"),
        ("builtin", {"tools": ["Bash(git diff:*)"]}, "cannot narrow a tool"),
    ],
)
def test_definition_that_cannot_be_applied_is_refused(name, definition, cause):
    agent = (
        Builtin(None, None, None, None, True) if name == "builtin" else Named(name, None, True, "", Path())
    )
    with pytest.raises(Invalid, match=f"--agent {name} cannot apply the definition 'mine': .*{cause}"):
        agent.require_able(Agent(name="mine", **definition))


def test_removed_definition_leaves_claude_none_of_its_own_tools():
    arguments = claude.arguments(role_for(None, [], None, may_change=True), Path())
    assert {"--tools=", "--strict-mcp-config", "--allowedTools=mcp__fanboard"} <= set(arguments)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("runner", "Give --agent claude"),
        ("runner --agent claude -- codex", "not both"),
        ("run tasks.txt --yes -- claude -p", "are for --agent"),
        ("run tasks.txt -j 2 --agent claude --yes", "or --in-place"),
        ("run tasks.txt --in-place --merge-into agents --agent claude", "not both"),
        ("run tasks.txt --commit-message x --agent claude", "--commit-message needs --merge-into"),
    ],
)
def test_command_line_names_one_agent(line, cause):
    done = CliRunner().invoke(main, line.split())
    assert (done.exit_code, cause in done.output) == (2, True)
