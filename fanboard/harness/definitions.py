"""Sub-agent definitions, read from Markdown with front matter as in Claude Code's `agents/` folder.

People write `description: Use when: a test fails, as in #12`, which YAML would refuse or cut short. So the
front matter is split into fields first, and a plain description is taken as it stands.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import yaml
from pydantic import ValidationError

from fanboard_domain.arguments import MAX_BODY_BYTES
from fanboard_domain.errors import Invalid
from fanboard_domain.work.agents import Agent

_USED = ("name", "description", "tools", "disallowedtools", "model")
_FENCE = re.compile(r"^---[ \t]*$", re.MULTILINE)
# `Context:`, `user:` and `assistant:` open lines of the examples that descriptions often hold.
_FIELD = re.compile(
    rf"^((?i:{'|'.join(_USED)})(?=[ \t]*:)|(?!user:|assistant:)[a-z][\w-]*(?=:\s))[ \t]*:", re.MULTILINE
)
_COMMENT = re.compile(r"^#.*\n", re.MULTILINE)
# A comma within brackets belongs to its tool, as in `Agent(reader, writer)`.
_TOOL = re.compile(r"(?:\([^()]*\)|[^,\n])+")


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


def read_definitions(paths: Iterable[Path]) -> Found:
    """Files, and the `.md` files under folders. One bad file refuses them all."""
    found, sources = Found([], []), dict[str, Path]()
    for path in paths:
        for file in sorted(path.rglob("[!.]*.md")) if path.is_dir() else [path]:
            try:
                definition = parse_definition(_read(file))
            except Invalid as error:
                if file == path or not isinstance(error, NotADefinition):
                    raise Invalid(f"{file}: {error.detail}") from None
                found.warnings.append(f"{file}: skipped, as it has no front matter.")
                continue
            name = definition.agent.name
            if name not in sources:
                sources[name] = file
                found.agents.append(definition.agent)
            elif not file.samefile(sources[name]):
                raise Invalid(f"{sources[name]} and {file} both define {name!r}.")
            if definition.ignored_fields:
                found.warnings.append(f"{file}: ignored {', '.join(definition.ignored_fields)}.")
    return found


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
    if (tools := _tools("tools", fields.pop("tools", ""))) is not None:
        denied = _tools("disallowedTools", fields.pop("disallowedtools", "")) or ()
        tools = [tool for tool in tools if tool not in denied]
    try:
        agent = Agent(
            name=name,
            description=_description(fields.pop("description", "")),
            prompt=parts[1].strip(),
            tools=tools,
            model=None if model == "inherit" else model,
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
    _, *pieces = _FIELD.split(_COMMENT.sub("", front_matter))
    fields: dict[str, str] = {}
    for name, value in zip(map(str.lower, pieces[::2]), pieces[1::2], strict=True):
        if name in fields and name in _USED:
            raise Invalid(f"Its front matter gives {name} twice.")
        fields[name] = value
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
    """None stands for every tool."""
    value = "*" if source.strip() == "*" else _yaml(field, source)
    listed = _TOOL.findall(value) if isinstance(value, str) else value
    if not (isinstance(listed, list) and all(isinstance(tool, str) for tool in listed)):
        raise Invalid(f"{field}: must be a list of names, or names with commas between them.")
    tools = [tool.strip() for tool in listed if tool.strip()]
    return None if value == "" or "*" in tools else tools
