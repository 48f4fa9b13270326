import json

import pytest
from click.testing import CliRunner

from fanboard.cli import main
from fanboard.harness.definitions import parse_definition, read_definitions
from fanboard_domain.errors import Invalid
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
        ("tools: []", []),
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
    with pytest.raises(Invalid, match=rf"bad\.md: .*{cause}"):
        read_definitions([file])


def test_commands_load_list_and_remove(stack, tenant, client, tmp_path):
    def agents(*arguments):
        env = {"FANBOARD_URL": stack.url, "FANBOARD_API_KEY": tenant.api_key, "FANBOARD_TOKEN": None}
        return CliRunner().invoke(main, ["agents", *map(str, arguments)], env=env)

    (tmp_path / "README.md").write_text("Our agents.")
    (tmp_path / "reviewer.md").write_text(REVIEWER.replace("color", "maxTurns"))
    (tmp_path / "twin.md").write_text(REVIEWER)
    assert "both define 'reviewer'" in agents("load", tmp_path).stderr
    assert client.agents() == []

    (tmp_path / "twin.md").unlink()
    loaded = agents("load", tmp_path, tmp_path / "reviewer.md")
    assert loaded.stdout == "Loaded reviewer.\n"
    assert "README.md: skipped" in loaded.stderr
    assert "ignored maxturns" in loaded.stderr
    assert json.loads(agents("list", "--json").stdout) == [AGENT.model_dump()]
    assert "tools: Read, Grep" in agents("list").stdout
    assert agents("remove", "reviewer").exit_code == 0
    assert "no sub-agent definition" in agents("remove", "reviewer").stderr
