"""Reading a job's tasks from a file: JSON Lines, or one goal a line if its name ends in `.txt`."""

import difflib
import json
import re
from collections import Counter
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from fanboard_domain.errors import Invalid
from fanboard_domain.work.jobs import MAX_JOB_BYTES, MAX_TASKS, GraphFault, JobTask, parents_first

# Not `str.splitlines`, which also breaks at characters that a JSON string may hold, such as U+2028.
_LINE_BREAK = re.compile(r"\r\n|\r|\n")
_A_TASK = re.compile(r'\{(?=.*"name"\s*:)(?=.*"goal"\s*:)')
_FORM = 'Each line is one whole task, such as {"name": "a", "goal": "..."}. Name a file of plain goals *.txt.'


def read_tasks(path: Path) -> list[JobTask]:
    """The tasks of a whole, valid job, in the file's order. `Invalid` names the line at fault."""
    return list(read_numbered_tasks(path).values())


def read_numbered_tasks(path: Path) -> dict[int, JobTask]:
    """As `read_tasks`, by the number of each task's line."""
    tasks: dict[int, JobTask] = {}
    is_plain = path.suffix.lower() == ".txt"
    for number, line in enumerate(_LINE_BREAK.split(_text(path)), 1):
        # Files joined with `cat` have a byte order mark at the start of each part.
        if not (line := line.lstrip("\ufeff").strip()):
            continue
        if len(tasks) == MAX_TASKS:
            raise refusal(path, number, f"a job holds {MAX_TASKS:,} tasks at most")
        try:
            members = _plain(line, f"task-{len(tasks) + 1}") if is_plain else _members(line)
            tasks[number] = JobTask.model_validate(members)
        except ValidationError as error:
            raise refusal(path, number, Invalid.from_validation(error).detail) from None
        except ValueError as error:
            raise refusal(path, number, str(error)) from None
    if not tasks:
        raise Invalid(f"{path} holds no task.")
    try:
        parents_first(list(tasks.values()))
    except GraphFault as fault:
        raise refusal(path, list(tasks)[fault.index], str(fault)) from None
    return tasks


def refusal(path: Path, number: int, cause: str) -> Invalid:
    return Invalid(f"{path}, line {number}: {cause}")


def _text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_JOB_BYTES + 1)
    except OSError as error:
        raise Invalid(f"{path} cannot be read: {error.strerror}.") from None
    if len(data) > MAX_JOB_BYTES:
        raise Invalid(f"{path} is larger than {MAX_JOB_BYTES // 2**20} MiB, which is the limit for a job.")
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        number = len(_LINE_BREAK.split(error.object[: error.start].decode(error.encoding)))
        raise refusal(
            path, number, f"this is not {error.encoding.upper()}. Save the file as UTF-8."
        ) from None


def _plain(line: str, name: str) -> dict[str, Any]:
    """Notepad adds .txt to any name, and a task that was read as a goal would lose its order and its vars."""
    if _A_TASK.match(line):
        raise ValueError("this is a task in JSON, but *.txt has a plain goal a line. Name the file *.jsonl.")
    return {"name": name, "goal": line}


def _members(line: str) -> dict[str, Any]:
    """Numbers keep their spelling where they stand for text, so that version 3.10 does not become 3.1."""
    try:
        members = json.loads(line, parse_float=str, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        raise ValueError(f"this is not JSON ({error.msg}: column {error.colno}). {_FORM}") from None
    except RecursionError:
        raise ValueError("this is nested too deeply") from None
    if not isinstance(members, dict):
        raise ValueError(f"this is not a JSON object. {_FORM}")
    if (member := next((name for name in members if name not in JobTask.model_fields), None)) is not None:
        close = difflib.get_close_matches(member.strip().lower(), JobTask.model_fields, n=1)
        advice = f"Did you mean {close[0]!r}?" if close else f"It may have {', '.join(JobTask.model_fields)}."
        raise ValueError(f"a task has no member {member[:60]!r}. {advice}")

    after, variables = members.get("after"), members.get("vars")
    if after not in (None, ""):
        members["after"] = [_spelt(name) for name in (after if isinstance(after, list) else [after])]
    else:
        members.pop("after", None)
    if isinstance(variables, dict):
        members["vars"] = {name: _spelt(value) for name, value in variables.items()}
    if "name" in members:
        members["name"] = _spelt(members["name"])
    return members


def _spelt(value: Any) -> Any:
    return json.dumps(value) if isinstance(value, int) else value


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if repeated := [name for name, count in Counter(name for name, _ in pairs).items() if count > 1]:
        raise ValueError(f"{repeated[0][:60]!r} is given twice")
    return dict(pairs)
