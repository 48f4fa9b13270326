import io

import pytest

from fanboard.jobs.task_each import read_each
from fanboard_domain.errors import Invalid
from tests.repository import Repository


def test_each_tracked_file_is_a_task(tmp_path, monkeypatch):
    Repository.create(tmp_path, {"a.py": "", "src/b é.py": "", "src/c.md": ""})
    (tmp_path / "untracked.py").touch()
    monkeypatch.chdir(tmp_path)

    assert [(t.name, t.goal, t.vars) for t in read_each("**/*.py", "Type {FILE}").values()] == [
        (path, f"Type {path}", {"FILE": path}) for path in ("a.py", "src/b é.py")
    ]
    with pytest.raises(Invalid, match="no tracked file matches"):
        read_each("*.md", "Read {FILE}")
    monkeypatch.chdir(tmp_path / "src")
    assert [task.goal for task in read_each("*.py", "{FILE}").values()] == ["b é.py"]


def test_each_different_line_is_a_task_that_knows_its_file(monkeypatch):
    lines = b"a.py:3:1: E1 {x}\r\n\r\nb.ts(4,2): error\nc.py\nc.py\n"
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(lines)))

    assert [(t.goal, t.vars["FILE"]) for t in read_each("-", "Fix {LINE}").values()] == [
        ("Fix a.py:3:1: E1 {x}", "a.py"),
        ("Fix b.ts(4,2): error", "b.ts"),
        ("Fix c.py", "c.py"),
    ]
