"""Tasks from rows: those of a spreadsheet, the objects of a JSON array, or what `--each` lists."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from pydantic import TypeAdapter, ValidationError

from fanboard.jobs.task_lines import counted
from fanboard_domain.arguments import OneLineName
from fanboard_domain.errors import Invalid
from fanboard_domain.work.jobs import JobTask
from fanboard_domain.work.variables import Variables

# Each is keyed by its place, such as "tasks.csv, line 3". A draft has the members of a task, not yet checked.
Rows = dict[str, dict[str, str]]
Drafts = dict[str, dict[str, Any]]

_PLACEHOLDER = re.compile(r"\{(\{\w[^{}\n]*\})\}|\{(\w[^{}\n]*)\}")
_NAMING_COLUMNS = ("name", "key", "issue key", "id", "number", "line", "file")
_NAMES, _VARIABLES = TypeAdapter(list[OneLineName]), TypeAdapter[dict[str, str]](Variables)
_CLOSED = {"closed", "done", "resolved", "fixed", "complete", "completed", "finished", "merged", "duplicate"}
_CLOSED |= {"cancelled", "canceled", "rejected", "won't do", "won't fix", "wontfix"}
# The columns in which trackers say that a row needs no more work, and what they say there.
_ENDINGS = {
    **dict.fromkeys(["status", "state", "status category"], _CLOSED),
    **dict.fromkeys(["status.name", "state.name", "fields.status.name"], _CLOSED),
    **dict.fromkeys(["closed", "done", "completed"], frozenset({"true", "yes", "x"})),
}
_MOST_VARIABLES = 50
_MOST_TITLE_ROWS = 20
GIVE_GOAL = "Give --goal with the columns to use, such as --goal 'Fix {title}'."


def table(source: str, text: str, goal: str | None) -> Rows:
    """The heading row, and so the delimiter, is the first to have the columns that the goal needs."""
    wanted = _named_in(goal) if goal else {"goal"}
    seen = list[list[str]]()
    for delimiter in ",;\t":
        records = _records(source, text, delimiter)
        with suppress(Invalid):  # Quotes are out of place if the delimiter is another.
            for _, headings in islice(records, _MOST_TITLE_ROWS):
                seen.append(headings)
                if wanted <= {*map(_key, headings)}:
                    break
        if seen and wanted <= {*map(_key, seen[-1])}:
            return {
                place: _row(place, seen[-1], cells, wanted) for place, cells in records if cells != seen[-1]
            }
    raise _no_column(source, goal, max(seen, key=len, default=[]))


def _records(source: str, text: str, delimiter: str) -> Iterator[tuple[str, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    number = 1
    try:
        for cells in reader:
            if any(cells := [cell.strip() for cell in cells]):
                yield f"{source}, line {number}", cells
            number = reader.line_num + 1
    except csv.Error as error:
        raise Invalid(f"{source}, line {number}: this is not CSV ({error}). Check its quotes.") from None


def _row(place: str, headings: list[str], cells: list[str], wanted: set[str]) -> dict[str, str]:
    keys = [*map(_key, headings)]
    if twice := [key for key in keys if key in wanted and keys.count(key) > 1]:
        raise Invalid(f"{place}: two columns are named {twice[0]!r}. Rename one.")
    if any(cells[len(headings) :]) or wanted - {*keys[: len(cells)]}:
        raise Invalid(
            f"{place}: the heading has {len(headings)} cells, and this row {len(cells)}. "
            "Put a cell in quotes if it holds the delimiter, and remove a row that is no task."
        )
    return {heading: cell for heading, cell in zip(headings, cells, strict=False) if heading}


def flattened(members: dict[str, Any], prefix: str = "") -> dict[str, str]:
    """An object as a row. What is nested is also a column, such as `author.login` or `labels.name`."""
    row = {}
    for name, value in members.items():
        items = value if isinstance(value, list) else [value]
        texts = [item if isinstance(item, str) else json.dumps(item, ensure_ascii=False) for item in items]
        row[prefix + name] = "" if value is None else ", ".join(texts)
        nested = [flattened(item, f"{prefix}{name}.") for item in items if isinstance(item, dict)]
        for column in dict.fromkeys(column for each in nested for column in each):
            row[column] = ", ".join(each[column] for each in nested if column in each)
    return row


def as_written(rows: Rows) -> Drafts:
    """With no template, the columns are a task's members, and any others are its variables."""
    drafts = Drafts()
    for number, (place, row) in enumerate(rows.items(), 1):
        given = {_key(column): cell for column, cell in row.items() if cell}
        members: dict[str, Any] = {name: given[name] for name in JobTask.model_fields if name in given}
        members |= {name: _listed(given[name]) for name in ("after", "paths") if name in given}
        others = {column: cell for column, cell in row.items() if _key(column) not in JobTask.model_fields}
        drafts[place] = {"name": f"task-{number}", "vars": _variables(others), **members}
    return drafts


def filled(source: str, rows: Rows, goal: str) -> Drafts:
    """A cell is filled in once, as it is spelt: braces in it are no placeholder."""
    wanted = _named_in(goal)
    columns = list(dict.fromkeys(column for row in rows.values() for column in row))
    # Every list may be empty, and then no row has `labels.name`.
    empty = {*map(_key, columns)} - {_key(name) for row in rows.values() for name in row if row[name]}
    if rows and {key for key in wanted if key.partition(".")[0] not in empty} - {*map(_key, columns)}:
        raise _no_column(source, goal, columns)
    keyed = [{_key(column): cell for column, cell in row.items()} for row in rows.values()]
    drafts = Drafts()
    for (place, row), cells, name in zip(rows.items(), keyed, _names(keyed), strict=True):
        if not any(cells.get(key) for key in wanted):
            raise Invalid(f"{place}: every column that --goal names is empty.")
        used_first = dict(sorted(row.items(), key=lambda column: _key(column[0]) not in wanted))
        after = [] if "after" in wanted else _listed(cells.get("after", ""))
        drafts[place] = {
            "name": name,
            "goal": _fill(goal, cells),
            "after": after,
            "vars": _variables(used_first),
        }
    return drafts


def open_only(source: str, rows: Rows, goal: str | None, say: Callable[[str], None]) -> Drafts:
    """The tasks of the rows that are not closed, unless the goal uses the column that says so.

    Closed rows count in the naming, so that closing one renames none.
    """
    drafts = filled(source, rows, goal) if goal else as_written(rows)
    endings = {key: said for key, said in _ENDINGS.items() if not (goal and key in _named_in(goal))}
    closed = {
        place: column
        for place, row in rows.items()
        for column, cell in row.items()
        if _key(cell) in endings.get(_key(column), ())
    }
    if not closed:
        return drafts
    column = next(iter(closed.values()))
    why = f"closed, by the column {column!r}. To run those too, use {{{column}}} in --goal."
    if len(closed) == len(rows):
        raise Invalid(f"{source} holds no task: every row is {why}")
    say(f"{source}: left out {counted(len(closed), 'row')} as {why}")
    gone = {drafts.pop(place)["name"] for place in closed}
    for draft in drafts.values():
        draft["after"] = [name for name in draft.get("after", ()) if name not in gone]
    return drafts


def _fill(goal: str, cells: dict[str, str]) -> str:
    return _PLACEHOLDER.sub(lambda found: found[1] or cells.get(_key(found[2]), ""), goal)


def _named_in(goal: str) -> set[str]:
    if wanted := {_key(column) for _, column in _PLACEHOLDER.findall(goal) if column}:
        return wanted
    raise Invalid(
        "--goal would be the same for every task. Put a column in braces, such as {FILE} or {title}."
    )


def _names(rows: list[dict[str, str]]) -> list[str]:
    """From the first column that tells every row from the others, so that a name outlasts a new order."""
    for column in _NAMING_COLUMNS:
        with suppress(ValidationError):
            if len({*(names := _NAMES.validate_python([row.get(column) for row in rows]))}) == len(rows):
                return names
    return [f"task-{number}" for number in range(1, len(rows) + 1)]


def _variables(row: dict[str, str]) -> dict[str, str]:
    """A column that cannot be a variable, by its name or its length, can still be part of a goal."""
    variables = dict[str, str]()
    for column, cell in row.items():
        with suppress(ValidationError):
            variables |= _VARIABLES.validate_python({column: cell})
    return dict(islice(variables.items(), _MOST_VARIABLES))


def _no_column(source: str, goal: str | None, columns: list[str]) -> Invalid:
    has = f"It has {', '.join(repr(column[:40]) for column in columns[:30] if column) or 'none'}."
    if not goal:
        return Invalid(f"{source} has no column 'goal'. {has} {GIVE_GOAL}")
    missing = min(_named_in(goal) - {*map(_key, columns)})
    return Invalid(f"{source} has no column {missing!r} for --goal. {has} To keep braces, double them.")


def _listed(cell: str) -> list[str]:
    return [part.strip() for part in re.split("[,;\n]", cell) if part.strip()]


def _key(column: str) -> str:
    return " ".join(column.casefold().split())
