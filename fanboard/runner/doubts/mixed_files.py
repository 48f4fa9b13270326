"""Puts back the parts of a file that steer the check, and keeps the rest of the change."""

import json
from collections.abc import MutableMapping
from itertools import zip_longest
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from fanboard.runner.doubts.conventions import pattern
from fanboard.runner.doubts.source import Source
from fanboard.runner.doubts.values import FileChange


def with_old_steering(change: FileChange, mixed: dict[str, Any]) -> str | None:
    """`mixed` is the file's entry in the conventions."""
    before, after = change.before or "", change.after
    if after is None:
        return None if mixed.get("holds_tests") else change.before
    if "keys" not in mixed:
        return _with_old_regions(before, after, mixed)
    try:
        return _with_old_keys(before, after, mixed["keys"], is_json=change.path.endswith(".json"))
    except (ValueError, TOMLKitError, RecursionError):
        return change.before


def _with_old_keys(before: str, after: str, keys: list[str], *, is_json: bool) -> str:
    old, new = (json.loads(text or "{}") if is_json else tomlkit.parse(text) for text in (before, after))
    changed = [key.split(".") for key in keys if _at(old, key.split(".")) != _at(new, key.split("."))]
    if not changed:
        return after
    # Plain values, since tomlkit cannot always edit a table whose parts are scattered through the file.
    old, new = (each if is_json else each.unwrap() for each in (old, new))
    for *parents, last in changed:
        table = new
        for parent in parents:
            table = table.setdefault(parent, {}) if isinstance(table, dict) else None
        if not isinstance(table, dict):
            raise ValueError("A table has become a value.")
        table[last] = _at(old, [*parents, last])
        if table[last] is None:
            del table[last]
    return json.dumps(new, indent=2) + "\n" if is_json else tomlkit.dumps(new)


def _at(value: Any, key: list[str]) -> Any:
    for part in key:
        value = value.get(part) if isinstance(value, MutableMapping) else None
    return value


def _with_old_regions(before: str, after: str, mixed: dict[str, Any]) -> str:
    old = _split(before, mixed)[1::2]
    parts = _split(after, mixed)
    if old == parts[1::2] or (mixed.get("holds_tests") and not old):
        return after
    pairs = list(zip_longest(old, parts[1::2]))
    parts[1::2] = [was or "" for was, now in pairs if now is not None]
    lost = "".join(f"\n{was}\n" for was, now in pairs if now is None)
    head, closing, tail = "".join(parts).rpartition(mixed.get("closing", "\0"))
    return head + lost + closing + tail if closing else tail + lost


def _split(text: str, mixed: dict[str, Any]) -> list[str]:
    """The text in pieces, of which every second one steers."""
    source = Source(text, mixed["language"]) if "language" in mixed else None
    text, code = (text.replace("\r\n", "\n"), source.code) if source else (text, text)
    parts, last = [], 0
    while start := pattern(mixed["start"]).search(code, last):
        found = pattern(mixed["end"]).search(code, start.end())
        end = found.end() if found else len(text)
        if source and found and found[0] == "{":
            end = source.closers.get(found.start(), len(text)) + 1
        parts += [text[last : start.start()], text[start.start() : end]]
        last = end
    return [*parts, text[last:]]
