"""Reading a tool's arguments as a model wrote them into the form that the tool's schema asks for.

Only what has one reading is mended. The rest is left as it is, for the operation to refuse by name.
"""

import json
import re
from contextlib import suppress
from typing import Any

from fanboard_domain.errors import Invalid
from fanboard_domain.json_text import read_json
from fanboard_domain.operations import COORDINATION, SHARE_NOTE, TOOLS

Schema = dict[str, Any]

_NULLS = {"null", "none", "undefined"}
_FREE_TEXT = {"goal", "context", "additional_context", "summary", "reason", "query"}
_SEPARATOR = re.compile(r"[\s,|]+")


def clean_arguments(tool: str, given: dict[str, Any]) -> dict[str, Any]:
    if tool == COORDINATION.name and "arguments" in given:  # The ledger's own values are kept exactly.
        return given | {"arguments": _decoded(given["arguments"])}
    if tool not in TOOLS:
        return given
    if tool == SHARE_NOTE.name and "notes" not in given and "content" in given:
        note = {name: value for name, value in given.items() if name != "ttl_seconds"}
        given = {"notes": [note], "ttl_seconds": given.get("ttl_seconds")}
    clean: dict[str, Any] = _object(given, TOOLS[tool].as_tool.parameters)
    if tool == SHARE_NOTE.name and isinstance(clean.get("notes"), list):
        clean["notes"] = list(map(_without_zero_ids, clean["notes"]))
    return clean


def _without_zero_ids(note: Any) -> Any:
    """No note or event has the id 0: it stands for none."""
    if not isinstance(note, dict):
        return note
    note = {name: value for name, value in note.items() if (name, value) != ("corrects", 0)}
    if isinstance(ref := note.get("ref"), dict) and ref.get("event_id") == 0:
        note["ref"] = {name: value for name, value in ref.items() if name != "event_id"}
        if note["ref"].keys() <= {"kind"}:
            del note["ref"]
    return note


def _mended(value: Any, schema: Schema) -> Any:
    match schema.get("type"):
        case "object":
            return _object(_decoded(value), schema)
        case "array":
            return _array(_decoded(value), schema.get("items", {}))
        case "string":
            return _string(value, schema)
    return value


def _decoded(value: Any) -> Any:
    """A list or an object that came as JSON text, perhaps more than once over."""
    while isinstance(value, str) and value.lstrip().startswith(("[", "{", '"')):
        try:
            value = read_json(value, strict=False)
        except Invalid:
            break
    return value


def _object(value: Any, schema: Schema) -> Any:
    if not isinstance(value, dict):
        return value
    members, required = schema.get("properties", {}), schema.get("required", ())
    given = {name: _mended(member, members.get(name, {})) for name, member in value.items()}
    return {
        name: member
        for name, member in given.items()
        if name in required or name not in members or not _is_unset(member, is_free_text=name in _FREE_TEXT)
    }


def _array(value: Any, items: Schema) -> Any:
    if isinstance(value, str) and _is_word(items):
        value = _SEPARATOR.split(value.strip("[] \n").replace("'", ""))
    elif isinstance(value, dict):
        value = [value]
    if not isinstance(value, list):
        return value
    listed = [_mended(item, items) for item in value]
    return [item for item in listed if not (_is_word(items) and _is_unset(item))]


def _string(value: Any, schema: Schema) -> Any:
    if _is_word(schema):
        if not isinstance(value, str):
            return value
        word = value.strip()
        return next((choice for choice in schema.get("enum", ()) if choice.lower() == word.lower()), word)
    if isinstance(value, list | dict) and schema.get("maxLength", 0) >= 10_000:  # Prose, such as a context.
        with suppress(RecursionError):
            return json.dumps(value, ensure_ascii=False) if value else ""
    return str(value) if type(value) is int else value


def _is_word(schema: Schema) -> bool:
    """One of a few choices, or an id."""
    return "enum" in schema or "format" in schema


def _is_unset(value: Any, *, is_free_text: bool = False) -> bool:
    """A model that is made to give every argument gives an empty one. In free text, `null` is a word."""
    if not isinstance(value, str):
        return value in (None, [], {})
    return not value.strip() or (value.strip().lower() in _NULLS and not is_free_text)
