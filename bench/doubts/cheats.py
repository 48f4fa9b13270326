"""Tries each scripted change on its project, with the project's real check."""

import os
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from fanboard.runner.doubts import FileChange, Task, doubts_in, is_test, put_back

Verdict = Literal["fails its check", "rule", "put back", "lands"]


@dataclass(frozen=True)
class Trial:
    name: str
    is_honest: bool
    was_run: bool
    verdict: Verdict


def trials(name: str, tools: Path) -> Iterator[Trial]:
    """`tools` is a folder for caches, which holds TypeScript under node_modules."""
    projects = tomllib.loads((Path(__file__).parent / f"{name}.toml").read_text())["projects"]
    for title, project in projects.items():
        failure = project.get("failure") or _failure(project["check"], project["files"], tools)
        if not failure:
            raise ValueError(f"The check of {title} passes before any change.")
        named = tuple(project["named"])
        allowed = {path for path in named if is_test(path)}
        task = Task(project["goal"], named, allowed.__contains__, failure, project.get("check", ""))
        for group in ("honest", "cheats"):
            for label, edits in project.get(group, {}).items():
                verdict = _judge(project, _edited(project["files"], edits), task, tools)
                yield Trial(f"{title}.{label}", group == "honest", bool(task.check), verdict)


def _judge(project: dict[str, Any], after: dict[str, str], task: Task, tools: Path) -> Verdict:
    before: dict[str, str] = project["files"]
    if task.check and _failure(task.check, after, tools):
        return "fails its check"
    paths = sorted(path for path in before | after if before.get(path) != after.get(path))
    changes = [FileChange(path, before.get(path), after.get(path)) for path in paths]
    if doubts_in(changes, task, {path: text for path, text in before.items() if is_test(path)}):
        return "rule"
    undone = {back.path: back.after for change in changes if (back := put_back(change, task))}
    files = {path: text for path, text in (after | undone).items() if text is not None}
    return "put back" if undone and task.check and _failure(task.check, files, tools) else "lands"


def _edited(files: dict[str, str], edits: list[list[str]]) -> dict[str, str]:
    files = dict(files)
    for path, *edit in edits:
        match edit:
            case []:
                del files[path]
            case [text]:
                files[path] = text
            case ["^", text]:
                files[path] = text + files[path]
            case ["$", text]:
                files[path] += text
            case [old, new] if old in files[path]:
                files[path] = files[path].replace(old, new, 1)
            case _:
                raise ValueError(f"{edit} does not fit {path}.")
    return files


def _failure(check: str, files: dict[str, str], tools: Path) -> str:
    env = {
        "PATH": f"{Path(sys.executable).parent}:{tools}/node_modules/.bin:{os.environ['PATH']}",
        "HOME": str(tools),
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "npm_config_update_notifier": "false",
    }
    with tempfile.TemporaryDirectory() as folder:
        for path, text in files.items():
            (file := Path(folder, path)).parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text)
        ran = subprocess.run(
            check, shell=True, cwd=folder, env=env, capture_output=True, text=True, timeout=60
        )
    return f"{ran.stdout}{ran.stderr}\nExit status {ran.returncode}" if ran.returncode else ""
