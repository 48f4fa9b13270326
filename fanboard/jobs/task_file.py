"""Reading a job's tasks from a file: JSON Lines, a JSON array, CSV, a Markdown checklist or plain goals."""

import difflib
import json
import re
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

from pydantic import ValidationError

from fanboard.jobs.task_checklist import HEADING, ITEM, checklist
from fanboard.jobs.task_rows import GIVE_GOAL, Drafts, flattened, open_only, table
from fanboard_domain.errors import Invalid
from fanboard_domain.work.jobs import MAX_JOB_BYTES, MAX_TASKS, GraphFault, JobTask, parents_first

_FORMS = "Tasks come from JSON Lines, a JSON array, a .csv or a .md checklist."
_NOT_READ = {
    **dict.fromkeys([".yaml", ".yml"], "YAML"),
    **dict.fromkeys([".xlsx", ".xls", ".ods", ".numbers"], "a workbook, which must be saved as CSV"),
    **dict.fromkeys([".docx", ".doc", ".odt", ".rtf", ".pdf"], "a document"),
    **{f".{name.lower()}": name for name in ("TOML", "XML", "HTML")},
}
_JSON = re.compile(r'\s*(\{\s*"|\[\s*[{"]|\[\s*\]\s*$)')
# What a .txt may really be, by its first line that is no comment, with the remedy.
_NOT_GOALS = {
    r"---\s*\n|[\w-]+: *\n\s*(- |[\w-]+:\s)|- [\w-]+:.*\n +[\w-]+:\s|([\w-]+: .*\n)+[\w-]+: *\n(- | )": (
        f"YAML. {_FORMS}"
    ),
    r"\[\[?[\w.-]+\]\]?\s*\n[\w-]+ *=": f"TOML. {_FORMS}",
    r"<[?!]\w": f"XML or HTML. {_FORMS}",
    r"\s*[\[{]\s*\n|\s*\[\s*[{\"]|\s*\{\s*\"": "JSON. Name the file *.jsonl, or *.json if it is an array.",
    # Headings, and a row below. In a sentence, a space follows a comma.
    r'sep=.\n|"?\w[\w /#()-]{0,30}"?(?=([,;\t]))(\1"?(\w[\w /#()-]{0,30})?"?)+\n+.*\1'
    r"|(?i:name|id|title|goal|task)([,;])( \w+\4)* \w+\n": "a table. Name the file *.csv.",
}
_A_TASK = re.compile(r'\{(?=.*"name"\s*:)(?=.*"goal"\s*:)')


def read_tasks(
    path: Path, goal: str | None = None, say: Callable[[str], None] = lambda _: None
) -> list[JobTask]:
    """The tasks of a whole, valid job, in the file's order. `Invalid` names the place at fault."""
    return list(read_placed_tasks(path, goal, say).values())


def read_placed_tasks(path: Path, goal: str | None, say: Callable[[str], None]) -> dict[str, JobTask]:
    """As `read_tasks`, by each task's place, such as "tasks.csv, line 3". `goal` is a template."""
    source, suffix = str(path), path.suffix.lower()
    if suffix in _NOT_READ:
        raise Invalid(f"{source} is {_NOT_READ[suffix]}. {_FORMS}")
    try:
        with path.open("rb") as file:
            text = text_of(source, file)
    except OSError as error:
        raise Invalid(f"{source} cannot be read: {error.strerror}.") from None
    return checked(source, _drafts(source, suffix, text, goal, say) if text.strip() else {})


def checked(source: str, drafts: Drafts) -> dict[str, JobTask]:
    if not drafts:
        raise Invalid(f"{source} holds no task.")
    if len(drafts) > MAX_TASKS:
        raise Invalid(f"{list(drafts)[MAX_TASKS]}: a job holds {MAX_TASKS:,} tasks at most")
    tasks = {}
    for place, members in drafts.items():
        try:
            tasks[place] = JobTask.model_validate(members)
        except ValidationError as error:
            raise Invalid(f"{place}: {Invalid.from_validation(error).detail}") from None
    try:
        parents_first(list(tasks.values()))
    except GraphFault as fault:
        raise Invalid(f"{list(tasks)[fault.index]}: {fault}") from None
    return tasks


def text_of(source: str, file: BinaryIO) -> str:
    """Every line break in it is a line feed."""
    data = file.read(MAX_JOB_BYTES + 1)
    if len(data) > MAX_JOB_BYTES:
        raise Invalid(f"{source} is larger than {MAX_JOB_BYTES // 2**20} MiB, which is the limit for a job.")
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        number = len(re.split(r"\r\n?|\n", error.object[: error.start].decode(error.encoding)))
        cause = f"this is not {error.encoding.upper()}. Save the file as UTF-8."
        raise Invalid(f"{source}, line {number}: {cause}") from None
    # Files joined with `cat` have a byte order mark at the start of each part.
    return re.sub("(\r\n?|\n)\ufeff*", "\n", text.lstrip("\ufeff"))


def _drafts(source: str, suffix: str, text: str, goal: str | None, say: Callable[[str], None]) -> Drafts:
    if suffix in (".md", ".markdown"):
        if goal:
            raise Invalid(f"{source} is a checklist, whose items are the goals. Leave --goal out.")
        return checklist(source, text)
    if suffix == ".txt" and not goal:
        return _plain(source, text)
    if suffix in (".json", ".jsonl", ".ndjson") or _JSON.match(text):
        objects = _objects(source, text)
        if goal:
            return open_only(source, {place: flattened(each) for place, each in objects.items()}, goal, say)
        return {place: _members(place, each) for place, each in objects.items()}
    if goal or suffix in (".csv", ".tsv"):
        return open_only(source, table(source, text, goal), goal, say)
    raise Invalid(f"{source} is not JSON, and its name does not say what it is. {_FORMS}")


def _lines(source: str, text: str) -> dict[str, str]:
    """Not `str.splitlines`, which also breaks at characters that a JSON string may hold, such as U+2028."""
    lines = enumerate(text.split("\n"), 1)
    return {f"{source}, line {number}": line.strip() for number, line in lines if line.strip()}


def _plain(source: str, text: str) -> Drafts:
    """Notepad adds .txt to any name, and each line of another format would become a task."""
    lines = _lines(source, text)
    for place, line in lines.items():
        if _A_TASK.match(line):
            raise Invalid(f"{place}: this is a task in JSON, and not a plain goal. Name the file *.jsonl.")
        if ITEM.match(line):
            raise Invalid(f"{place}: this is a checklist's item, and not a plain goal. Name the file *.md.")
    start = "\n".join([line for line in text.split("\n") if line.strip() and line[0] != "#"][:20]) + "\n"
    for pattern, what in _NOT_GOALS.items():
        if re.match(pattern, start):
            raise Invalid(f"{source} is not one plain goal a line, but {what}")
    if place := next((place for place, line in lines.items() if HEADING.match(line)), ""):
        raise Invalid(f"{place}: this is a heading or a comment, and each line would be a task. Remove it.")
    return {place: {"name": f"task-{n}", "goal": lines[place]} for n, place in enumerate(lines, 1)}


def _objects(source: str, text: str) -> Drafts:
    lines = _lines(source, text)
    if text.lstrip().startswith("["):
        values = {f"{source}, item {number}": item for number, item in enumerate(_parsed(source, text), 1)}
    elif next(iter(lines.values())) == "{":
        raise Invalid(
            f"{source} is JSON with an object over many lines. Give one object a line, or an array of them, "
            "which `jq` can take out of another tool's file."
        )
    else:
        values = {place: _parsed(place, line) for place, line in lines.items()}
    if place := next((place for place, value in values.items() if not isinstance(value, dict)), ""):
        raise Invalid(f'{place}: this is not a JSON object, such as {{"name": "a", "goal": "..."}}.')
    return values


def _parsed(place: str, text: str) -> Any:
    """Numbers keep their spelling where they stand for text, so that version 3.10 does not become 3.1."""
    try:
        return json.loads(text, parse_float=str, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        at = f"line {error.lineno}, " * ("\n" in text) + f"column {error.colno}"
        raise Invalid(f"{place}: this is not JSON ({error.msg}: {at}). {_FORMS}") from None
    except RecursionError:
        raise Invalid(f"{place}: this is nested too deeply") from None
    except ValueError as error:
        raise Invalid(f"{place}: {error}") from None


def _members(place: str, members: dict[str, Any]) -> dict[str, Any]:
    if (member := next((name for name in members if name not in JobTask.model_fields), None)) is not None:
        close = difflib.get_close_matches(member.strip().lower(), JobTask.model_fields, n=1)
        advice = f"Did you mean {close[0]!r}?" if close else f"It may have {', '.join(JobTask.model_fields)}."
        advice = advice if "goal" in members or close == ["goal"] else GIVE_GOAL
        raise Invalid(f"{place}: a task has no member {member[:60]!r}. {advice}")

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
