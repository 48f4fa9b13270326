import json

import pytest

from fanboard.jobs.task_file import read_tasks
from fanboard_domain.errors import Invalid

A = '{"name": "a", "goal": "Café\u2028au lait"}'


def line(name, *after):
    return json.dumps({"name": name, "goal": "Go", "after": after})


@pytest.fixture
def read(tmp_path):
    def read(text, name="tasks.jsonl", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding, errors="replace"))
        return read_tasks(tmp_path / name)

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_break", ["\n", "\r\n", "\r"])
def test_file_reads_the_same_however_it_was_saved(read, encoding, line_break):
    tasks = read(line_break.join(["", A, "  ", line("b", "a"), "", ""]), encoding=encoding)

    assert [(t.name, t.goal, t.after) for t in tasks] == [("a", "Café\u2028au lait", []), ("b", "Go", ["a"])]


def test_text_file_has_a_goal_a_line(read):
    tasks = read("\ufeffMend a.py\r\n\r\n {b} \r\nMend a.py", "GOALS.TXT")

    assert [(t.name, t.goal) for t in tasks] == [
        ("task-1", "Mend a.py"),
        ("task-2", "{b}"),
        ("task-3", "Mend a.py"),
    ]


def test_name_may_hold_joined_emoji(read):
    assert read(line("👩\u200d💻"))[0].name == "👩\u200d💻"


def test_numbers_keep_their_spelling_and_one_name_is_a_list(read):
    first, second = read(
        '{"name": 1, "goal": "Go", "vars": {"V": 3.10, "N": 7, "DRY": true, "RATE": 1e-5, "E": 0.0000001},'
        ' "timeout_seconds": 1.5, "priority": 2.0}\n'
        '{"name": "b", "goal": "Go", "after": 1, "context": null}'
    )

    assert (first.name, first.timeout_seconds, first.priority, second.after) == ("1", 1.5, 2, ["1"])
    assert first.vars == {"V": "3.10", "N": "7", "DRY": "true", "RATE": "1e-5", "E": "0.0000001"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (line("b", "nobody"), "after: no task is named 'nobody'"),
        (line("a"), "an earlier task is named 'a' too"),
        (line("b", "b"), "after: this is a cycle: 'b' after 'b'"),
        ("\n".join([line("b", "c"), line("c", "d"), line("d", "b")]), ".* 'b' after 'c' after 'd' after 'b'"),
        ('{"name": "b", "gaol": "Go"}', "a task has no member 'gaol'. Did you mean 'goal'"),
        ('{"name": "b", "goal": "Go", "goal": "Stop"}', "'goal' is given twice"),
        ('{"name": "b"}', "goal: Field required"),
        ('{"name": "b\\u001b[2J", "goal": "Go"}', "name: holds a character that cannot be printed"),
        ('{"name": "b", "goal": "Go", "vars": {"PATH": "."}}', "vars: PATH can steer"),
        ('{"name": "b", "goal": "Go", "vars": {"SUDO_ASKPASS": "x"}}', "vars: SUDO_ASKPASS can steer"),
        ('{"name": "b", "goal": "Go", "vars": {"GNUPGHOME": "x"}}', "vars: GNUPGHOME can steer"),
        ('{"name": "b", "goal": "Go", "priority": "high"}', "priority: "),
        ("Mend b.py", r"this is not JSON .*a .md checklist.$"),
        ("[]", "this is not a JSON object"),
    ],
)
def test_fault_is_refused_with_its_line(read, text, cause):
    with pytest.raises(Invalid, match=f"tasks.jsonl, line 3: {cause}"):
        read(f"{A}\n\n{text}")


def test_file_that_is_no_job_is_refused_with_the_cause(read, tmp_path):
    with pytest.raises(Invalid, match="line 2: this is not UTF-8"):
        read(f"\n{A}", encoding="cp1252")
    with pytest.raises(Invalid, match="line 100001: a job holds 100,000 tasks at most"):
        read("Go\n" * 100_001, "goals.txt")
    with pytest.raises(Invalid, match=r"line 2: this is a task in JSON.*\*\.jsonl"):
        read(f"\n{A}", "tasks.jsonl.txt")
    with pytest.raises(Invalid, match="holds no task"):
        read("\n")
    with pytest.raises(Invalid, match="cannot be read: No such file"):
        read_tasks(tmp_path / "absent.jsonl")


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.yaml", "- goal: Go", "is YAML"),
        ("a.xlsx", "PK", "must be saved as CSV"),
        ("a.json", '{\n  "userStories": []\n}', "an object over many lines"),
        ("a.json", '[\n{"name": "a",}]', "not JSON .*line 2, column"),
        ("a.json", '["Go"]', "item 1: this is not a JSON object"),
        ("a.json", '[{"number": 1, "title": "Go"}]', "item 1: a task has no member 'number'.*Give --goal"),
        ("a.json", "[]", "holds no task"),
        ("a.org", "* TODO Go", "its name does not say what it is"),
        ("a.txt", "# Plan\n- [x] Go\n- [ ] Stop", r"line 2: this is a checklist's item.*\*\.md"),
        ("a.txt", "# Plan\nGo", "line 1: this is a heading"),
        ("a.txt", "Issue key,Summary\nA-1,Go", r"a table.*\*\.csv"),
        ("a.txt", "name, goal\na, Go", "a table"),
        ("a.txt", "id\ttitle\n1\tGo", "a table"),
        ("a.txt", '[\n  {\n    "title": "Go"\n  }\n]', "but JSON"),
        ("a.txt", '{"id": 1, "title": "Go"}', "but JSON"),
        ("a.txt", "# Mine\ntasks:\n  - name: a", "but YAML"),
        ("a.txt", "version: 1\ntasks:\n- Go", "but YAML"),
        ("a.txt", "- name: a\n  goal: Go", "but YAML"),
        ("a.txt", '[[task]]\nname = "a"', "but TOML"),
    ],
)
def test_other_format_is_refused_by_name(read, name, text, cause):
    with pytest.raises(Invalid, match=cause) as refusal:
        read(text, name)

    assert "*.txt" not in refusal.value.detail


@pytest.mark.parametrize(
    "text",
    ["Mend a, b\nMend c, d", "fix: the cart\ndocs: the guide", "[api] Go\n[ui] Stop", "#12 is slow\n- Go"],
)
def test_goals_that_only_resemble_another_format_are_goals(read, text):
    assert [task.goal for task in read(text, "goals.txt")] == text.split("\n")


@pytest.mark.parametrize(("name", "text"), [("a.json", f"[{A}]"), ("a.json", A), ("63", A), ("63", f"[{A}]")])
def test_json_is_known_by_its_content(read, name, text):
    assert [task.name for task in read(text, name)] == ["a"]
