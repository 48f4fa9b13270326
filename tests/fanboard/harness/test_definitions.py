import json
import re

import pytest
from click.testing import CliRunner

from fanboard.cli import main
from fanboard.harness.definitions import parse_definition, read_definitions
from fanboard_domain.work.agents import Agent

REVIEWER = """\
---
name: reviewer
description: Use when: a diff is ready, as in #12
tools: Read, Grep
model: sonnet
color: blue
---

You review diffs.

---
Be brief.
"""
AGENT = Agent(
    name="reviewer",
    description="Use when: a diff is ready, as in #12",
    prompt="You review diffs.\n\n---\nBe brief.",
    tools=["Read", "Grep"],
    model="sonnet",
)


def parsed(front_matter):
    return parse_definition(f"---\nname: a\n{front_matter}\n---\n").agent


@pytest.mark.parametrize(
    "text",
    [REVIEWER, "\ufeff" + REVIEWER, REVIEWER.replace("\n", "\r\n"), f"\n{REVIEWER}\n\n", REVIEWER.strip()],
)
def test_file_reads_the_same_however_it_was_saved(tmp_path, text):
    (tmp_path / "reviewer.md").write_bytes(text.encode())
    assert read_definitions([tmp_path]).agents == [AGENT]


@pytest.mark.parametrize(
    ("written", "tools"),
    [
        ("tools: Read,Grep,", ["Read", "Grep"]),
        ("tools: [Read, 'Grep']", ["Read", "Grep"]),
        ("tools:\n  - Read\n  - Grep  # searching", ["Read", "Grep"]),
        ("tools:\n- Read\n- Grep\nmodel: opus", ["Read", "Grep"]),
        ("Tools:\tAgent(a, b), Bash(git add:*)", ["Agent(a, b)", "Bash(git add:*)"]),
        ("tools: Read, Bash\ndisallowedTools: Bash", ["Read"]),
        ("tools: Read Bash(rm:*) BashOutput\ndisallowedTools: Bash", ["Read", "BashOutput"]),
        (
            "tools: Bash(git push:*), Bash(gitk:*)\ndisallowedTools: Bash(git:*)",
            ["Bash(gitk:*)", "!Bash(git:*)"],
        ),
        ("tools: mcp__a__x, mcp__ab__x, mcp__c__x\ndisallowedTools: mcp__a, mcp__c__*", ["mcp__ab__x"]),
        ("tools: Read\ndisallowedTools: *", []),
        ("disallowedTools: Write, Edit", ["*", "!Write", "!Edit"]),
        ("tools: *\ndisallowed-tools:\n  - Bash(rm:*)", ["*", "!Bash(rm:*)"]),
        ("tools: Bash\ndisallowedTools: Bash(rm:*), Write, Edit(a.py)", ["Bash", "!Bash(rm:*)"]),
        (
            "tools: Bash(git * main)\ndisallowedTools: Bash(git push:*)",
            ["Bash(git * main)", "!Bash(git push:*)"],
        ),
        (
            "tools: Write, mcp__a\ndisallowedTools: Edit(.env), mcp__a__x",
            ["Write", "mcp__a", "!Edit(.env)", "!mcp__a__x"],
        ),
        ("disallowedTools: *", []),
        ("tools: []", []),
        ('"tools": ["Read"]', ["Read"]),
        ("tools: null\ndisallowedTools: ~", None),
        ("tools:", None),
        ("tools: *", None),
        ("# tools: Read", None),
    ],
)
def test_tools_are_a_list_or_names_with_commas(written, tools):
    assert parsed(written).tools == tools


@pytest.mark.parametrize(
    ("written", "description"),
    [
        ('"Quoted: yes"', "Quoted: yes"),
        ('"Fast" reviews: use often', '"Fast" reviews: use often'),
        ("|\n  One: a\n  Two: b", "One: a\nTwo: b"),
        (">-\n  Folded\n  text", "Folded text"),
        ("[beta] no", "[beta] no"),
        (
            'Examples:\nContext: a diff\nuser: "Look"\nassistant: Yes',
            'Examples: Context: a diff user: "Look" assistant: Yes',
        ),
    ],
)
def test_description_is_taken_as_people_write_it(written, description):
    agent = parsed(f"description: {written}\nmodel: inherit")
    assert (agent.description, agent.model) == (description, None)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"You review.", "must open with front matter"),
        (b"---\nname: a\nYou review.", "no closing line"),
        (b"---\nmodel: opus\n---", "no name"),
        (b"---\nname: a\nname: b\n---", "name twice"),
        (b"---\nname: a\ntools: [Read\n---", "tools: .* not valid YAML"),
        (b"---\nname: a\ntools:\n  Read: true\n---", "tools: must be a list"),
        (b"---\nname: a\n---\n\0", "prompt: holds a NUL"),
        (REVIEWER.encode("utf-16"), "not UTF-8"),
    ],
)
def test_bad_file_is_named_with_the_cause(tmp_path, content, cause):
    (file := tmp_path / "bad.md").write_bytes(content)
    (error,) = read_definitions([file]).errors
    assert re.search(rf"bad\.md: .*{cause}", error)


def test_folder_is_read_through_links_and_past_its_bad_files(tmp_path):
    files = {"agents/a.md": "a", "agents/x/copy.md": "a", "team/B.MD": "b", "agents/bad.md": ""}
    files |= {"agents/x/c.md": "c", "agents/y.md/c.md": "c\nmodel: opus"}
    for path, name in files.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(f"---\nname: {name}\n---\n")
    for link, target in {"agents/team": "../team", "team/back": "../agents", "agents/gone.md": "no"}.items():
        (tmp_path / link).symlink_to(target)

    found = read_definitions([tmp_path / "agents"])

    assert [agent.name for agent in found.agents] == ["a", "b"]
    named = [re.findall(r"agents/(\S+\.md)", error) for error in found.errors]
    assert named == [["bad.md"], ["gone.md"], ["x/c.md", "y.md/c.md"]]


def test_denial_of_one_of_fanboards_own_tools_is_reported():
    definition = parse_definition("---\nname: a\ndisallowedTools: Bash, mcp__fanboard__share_note\n---\n")
    assert definition.ignored_fields == ["disallowedTools: mcp__fanboard__share_note"]


def test_commands_load_list_and_remove(stack, tenant, client, tmp_path):
    def agents(*arguments):
        env = {"FANBOARD_URL": stack.url, "FANBOARD_API_KEY": tenant.api_key, "FANBOARD_TOKEN": None}
        return CliRunner().invoke(main, ["agents", *map(str, arguments)], env=env)

    (tmp_path / "README.md").write_text("Our agents.")
    (tmp_path / "reviewer.md").write_text(REVIEWER.replace("color", "maxTurns"))
    (tmp_path / "twin.md").write_text(REVIEWER.replace("sonnet", "opus"))
    (tmp_path / "linter.md").write_text("---\nname: linter\n---\n")
    partly = agents("load", tmp_path)
    assert (partly.exit_code, partly.stdout) == (1, "Loaded linter.\n")
    assert "twin.md define 'reviewer' differently" in partly.stderr
    client.remove_agent("linter")

    (tmp_path / "linter.md").unlink()
    (tmp_path / "twin.md").unlink()
    loaded = agents("load", tmp_path, tmp_path / "reviewer.md")
    assert loaded.stdout == "Loaded reviewer.\n"
    assert "README.md: skipped" in loaded.stderr
    assert "ignored maxturns" in loaded.stderr
    assert json.loads(agents("list", "--json").stdout) == [AGENT.model_dump()]
    assert "tools: Read, Grep" in agents("list").stdout
    assert agents("remove", "reviewer").exit_code == 0
    assert "no sub-agent definition" in agents("remove", "reviewer").stderr
