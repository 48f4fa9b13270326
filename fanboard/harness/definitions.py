"""Sub-agent definitions, read from Markdown with front matter as in Claude Code's `agents/` folder.

People write `description: Use when: a test fails, as in #12`, which YAML would refuse or cut short. So the
front matter is split into fields first, and a plain description is taken as it stands.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import yaml
from pydantic import ValidationError

from fanboard.harness.setup.edits import SERVER_NAME
from fanboard_domain.arguments import MAX_BODY_BYTES
from fanboard_domain.errors import Invalid
from fanboard_domain.work.agents import Agent
from fanboard_domain.work.tool_rules import ToolRules, covers

_USED = ("name", "description", "tools", "disallowedtools", "model")
# A denial must not be lost to its spelling. Skills and Claude Code's command line have the hyphen.
_SPELLINGS = dict.fromkeys(("disallowed-tools", "disallowed_tools"), "disallowedtools")
_FENCE = re.compile(r"^---[ \t]*$", re.MULTILINE)
# `Context:`, `user:` and `assistant:` open lines of the examples that descriptions often hold.
_FIELD = re.compile(
    rf"^((?i:{'|'.join([*_USED, *_SPELLINGS])})(?=[ \t]*:)|(?!user:|assistant:)[a-z][\w-]*(?=:\s))[ \t]*:",
    re.MULTILINE,
)
_QUOTED_NAME = re.compile(r"""^(["'])([\w-]+)\1[ \t]*:""", re.MULTILINE)
_NULL = re.compile(r"\s*(null|Null|NULL|~)\s*")
_COMMENT = re.compile(r"^#.*\n", re.MULTILINE)
# A comma or a space within brackets belongs to its tool, as in `Agent(reader, writer)`.
_TOOL = re.compile(r"(?: *\((?:[^()]|\([^()]*\))*\)|[^,\s])+")


class NotADefinition(Invalid):
    """The file has no front matter."""


@dataclass(frozen=True, slots=True)
class Definition:
    agent: Agent
    ignored_fields: list[str]


@dataclass(frozen=True, slots=True)
class Found:
    agents: list[Agent]
    warnings: list[str]
    errors: list[str]


def read_definitions(paths: Iterable[Path]) -> Found:
    """Files, and the `.md` files under folders. A bad file is among the `errors`, and the rest are read."""
    found, sources = Found([], [], []), dict[str, dict[Path, Agent]]()
    for path in paths:
        for file in _files_under(path, set(), found.errors) if path.is_dir() else [path]:
            try:
                definition = parse_definition(_read(file))
            except Invalid as error:
                if file != path and isinstance(error, NotADefinition):
                    found.warnings.append(f"{file}: skipped, as it has no front matter.")
                else:
                    found.errors.append(f"{file}: {error.detail}")
                continue
            sources.setdefault(definition.agent.name, {})[file] = definition.agent
            if definition.ignored_fields:
                found.warnings.append(f"{file}: ignored {', '.join(definition.ignored_fields)}.")
    for name, files in sources.items():
        first, *others = files.values()
        if all(other == first for other in others):
            found.agents.append(first)
        else:
            named = " and ".join(map(str, files))
            found.errors.append(f"{named} define {name!r} differently. Rename one, or load it by its path.")
    return found


def _files_under(folder: Path, seen: set[Path], errors: list[str]) -> Iterator[Path]:
    """Links are followed, and may lead back to a folder that has been `seen`."""
    if (real := folder.resolve()) in seen:
        return
    seen.add(real)
    try:
        entries = [(entry, entry.is_dir()) for entry in sorted(folder.iterdir())]
    except OSError as error:
        errors.append(f"{folder}: {error.strerror}.")
        return
    for entry, is_folder in entries:
        if is_folder:
            yield from _files_under(entry, seen, errors)
        elif entry.suffix.lower() == ".md" and not entry.name.startswith("."):
            yield entry


def parse_definition(text: str) -> Definition:
    before, *parts = _FENCE.split(text.lstrip(), maxsplit=2)
    if before or not parts:
        raise NotADefinition("It must open with front matter, between two lines of ---.")
    if len(parts) == 1:
        raise Invalid("Its front matter has no closing line of ---.")
    fields = _fields(parts[0])
    name, model = _word("name", fields.pop("name", "")), _word("model", fields.pop("model", ""))
    if not name:
        raise Invalid("Its front matter gives no name.")
    listed = _tools("tools", fields.pop("tools", ""))
    denied = _tools("disallowedTools", fields.pop("disallowedtools", "")) or ()
    tools = ToolRules.read(
        [*(["*"] if listed is None else listed), *(f"!{rule}" for rule in denied)]
    ).as_list()
    # Fanboard's own tools are always there.
    fields |= {f"disallowedTools: {rule}": "" for rule in denied if covers(f"mcp__{SERVER_NAME}", rule)}
    try:
        agent = Agent(
            name=name,
            description=_description(fields.pop("description", "")),
            prompt=parts[1].strip(),
            tools=tools,
            model=None if (model or "").lower() == "inherit" else model,
        )
    except ValidationError as error:
        raise Invalid.from_validation(error) from None
    return Definition(agent, [field for field in fields if field != "color"])


def _read(file: Path) -> str:
    try:
        if file.stat().st_size > MAX_BODY_BYTES:
            raise Invalid("It is larger than 1 MiB.")
        return file.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise Invalid("It is not UTF-8. Save it as UTF-8.") from None
    except OSError as error:
        raise Invalid(f"{error.strerror}.") from None


def _fields(front_matter: str) -> dict[str, str]:
    _, *pieces = _FIELD.split(_QUOTED_NAME.sub(r"\2:", _COMMENT.sub("", front_matter)))
    fields: dict[str, str] = {}
    for written, value in zip(map(str.lower, pieces[::2]), pieces[1::2], strict=True):
        name = _SPELLINGS.get(written, written)
        if name in fields and name in _USED:
            raise Invalid(f"Its front matter gives {name} twice.")
        fields[name] = "" if _NULL.fullmatch(value) else value
    return fields


def _yaml(field: str, source: str) -> object:
    """BaseLoader leaves `no` and `1.10` as the text that they are."""
    try:
        return yaml.load("value: " + source.lstrip(" \t"), yaml.BaseLoader)["value"]
    except (yaml.YAMLError, RecursionError):
        raise Invalid(f"{field}: {source.strip()[:80]!r} is not valid YAML. Put it in quotes.") from None


def _word(field: str, source: str) -> str | None:
    if not isinstance(value := _yaml(field, source), str):
        raise Invalid(f"{field}: must be text, not a list or a mapping.")
    return value.strip() or None


def _description(source: str) -> str:
    if source.lstrip().startswith(("'", '"', "|", ">")):
        try:
            return _word("description", source) or ""
        except Invalid:
            pass  # Plain text that happens to open with a quotation.
    return " ".join(source.split())


def _tools(field: str, source: str) -> list[str] | None:
    """None if the field is blank."""
    value = "*" if source.strip() == "*" else _yaml(field, source)
    listed = _TOOL.findall(value) if isinstance(value, str) else value
    if not (isinstance(listed, list) and all(isinstance(tool, str) for tool in listed)):
        raise Invalid(f"{field}: must be a list of names, or names with commas between them.")
    tools = [tool.strip() for tool in listed if tool.strip()]
    return None if value == "" else tools
