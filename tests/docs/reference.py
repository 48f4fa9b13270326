"""The parts of the manual that are made from the code. `make docs` writes them.

Each is the end of its page, from MARK on.
"""

import inspect
import re

import click

from fanboard.cli import main
from fanboard_domain.operations import COORDINATION, OPERATIONS, SESSION, TOOLS
from fanboard_domain.schemas import inline_schema
from fanboard_domain.settings import BoardSettings, Settings
from tests.docs.pages import REFERENCE

MARK = "<!-- The rest of this page is made from the code by `make docs`. -->"
# The top of docs/reference/cli.md explains these, once.
COMMON_OPTIONS = ("--json", "--session", "--tenant")


def table(heads, rows):
    lines = [heads, ["---"] * len(heads), *rows]
    cells = ([" ".join(cell.split()).replace("|", r"\|") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def code(names):
    return ", ".join(f"`{name}`" for name in names)


def settings():
    for title, model in [("The service", Settings), ("Boards", BoardSettings)]:
        rows = [
            [
                code(field.validation_alias.choices),
                "" if field.default is None else str(field.default),
                field.description,
            ]
            for field in model.model_fields.values()
            if field.annotation is not BoardSettings
        ]
        yield from (f"## {title}", model.__doc__, table(["Variable", "Default", "Meaning"], rows))


def api():
    yield "## Routes"
    yield f"`~` stands for `{SESSION}`. A route marked *key* refuses a session's token."
    yield "*Role* is the least [role](../operating/security.md#roles) that an API key must have."
    routes = [
        [
            f"`{each.method} {each.path.replace(SESSION, '~')}`" + " *key*" * each.needs_key,
            each.role,
            *operation(each),
        ]
        for each in OPERATIONS.values()
        if each.name not in TOOLS
    ]
    yield table(["Route", "Role", "Purpose", "Arguments", "Answer"], routes)
    yield "## Tools"
    yield "Each is `POST ~/tools/NAME`, an MCP tool, and a method of [the client](../guides/client.md)."
    tools = [[f"`{name}`", tool.role, *operation(tool)] for name, tool in TOOLS.items()]
    yield table(["Tool", "Role", "What a model is told", "Arguments", "Answer"], tools)


def operation(each):
    if each is COORDINATION:
        return [each.description, "[The envelope](../guides/ledger.md#operations)", "The operation's result"]
    schema = inline_schema(each.arguments)
    arguments = [
        f"`{name}` ({shape(member)})" + (f": {member['description']}" if "description" in member else "")
        for name, member in members(schema).items()
    ]
    answer = code(each.result.model_fields) + "; or 204" * each.may_be_empty
    return [each.description, "<br>".join(arguments), answer]


def members(schema):
    required = schema.get("required", ())
    return {name + "?" * (name not in required): each for name, each in schema.get("properties", {}).items()}


def shape(schema):
    if "enum" in schema:
        words = [" or ".join(schema["enum"])]
    elif "properties" in schema:
        words = [f"`{{{', '.join(members(schema))}}}`"]
    elif "items" in schema:
        count = f"up to {schema['maxItems']:,}" if "maxItems" in schema else "a list"
        words = [f"{count} of {shape(schema['items'])}"]
    else:
        words = [schema.get("format", schema["type"])]
    if "maximum" in schema:
        words.append(f"{schema['minimum']:,} to {schema['maximum']:,}")
    if "maxLength" in schema:
        words[-1] += f" ≤ {schema['maxLength']:,}"
    if schema.get("default") not in (None, ""):
        words.append(f"default {str(schema['default']).lower()}")
    return ", ".join(words)


def cli(command=main, name="fanboard", parent=None):
    context = click.Context(command, info_name=name, parent=parent)
    if parent:
        yield f"{'###' if parent.parent else '##'} {context.command_path}"
        options = [each for each in command.params if isinstance(each, click.Option) and not each.hidden]
        usage = [piece for piece in command.collect_usage_pieces(context) if piece != "[OPTIONS]"]
        usage += [f"[{each.opts[0]}]" for each in options if each.opts[0] in COMMON_OPTIONS]
        if usage and not isinstance(command, click.Group):
            yield f"`{context.command_path} {' '.join(usage)}`"
        yield from map(paragraph, inspect.cleandoc(command.help).split("\n\n"))
        own = [each.get_help_record(context) for each in options if each.opts[0] not in COMMON_OPTIONS]
        if own:
            yield table(["Option", "Meaning"], [[f"`{flags}`", plain(meaning)] for flags, meaning in own])
    if isinstance(command, click.Group):
        for each in command.list_commands(context):
            if not (child := command.get_command(context, each)).hidden:
                yield from cli(child, each, context)


def paragraph(text):
    """Click leaves a paragraph that starts with a backspace as it is."""
    return f"```text{text[1:]}\n```" if text.startswith("\b") else plain(text)


def plain(text):
    """Outside code, `<name>` would be taken for a tag."""
    return re.sub(r"(`[^`]*`)|<(?=[A-Za-z])", lambda found: found[1] or r"\<", text)


PARTS = {"settings.md": settings, "api.md": api, "cli.md": cli}


def regenerated(name):
    written, _ = (REFERENCE / name).read_text().split(MARK)
    return written + "\n\n".join([MARK, *PARTS[name]()]) + "\n"


if __name__ == "__main__":
    for name in PARTS:
        (REFERENCE / name).write_text(regenerated(name))
