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
# As click appends it to an option's help: "[0<x<=9]", or "; 0<x<=9" after a default.
RANGE = re.compile(r"\[[\d<=]*x[<>=\d]+\]|; [\d<=]*x[<>=\d]+")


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
    yield f"`~` stands for `{SESSION}`, and `?` marks an optional argument."
    yield "A key needs the [role](../operating/security.md#roles) shown. *key* means that a token is refused."
    routes = [
        [
            f"`{each.method} {each.path.replace(SESSION, '~')}`",
            each.role + " *key*" * each.needs_key,
            each.description,
            arguments(each),
            answer(each),
        ]
        for each in OPERATIONS.values()
        if each.name not in TOOLS and "/page/" not in each.path
    ]
    yield table(["Route", "Role", "Purpose", "Arguments", "Answer"], routes)
    yield "Routes with `/page/` in their path serve the dashboard, and may change with it."
    yield "## Tools"
    yield "Each is `POST ~/tools/NAME`, an MCP tool, and a method of [the client](../guides/client.md)."
    tools = [
        [f"`{name}`", tool.role, tool.description, arguments(tool), answer(tool)]
        for name, tool in TOOLS.items()
    ]
    yield table(["Tool", "Role", "What a model is told", "Arguments", "Answer"], tools)


def arguments(operation):
    if operation is COORDINATION:
        return "[The envelope](../guides/ledger.md#operations)"
    return ", ".join(members(inline_schema(operation.arguments)))


def answer(operation):
    if operation is COORDINATION:
        return "The operation's result"
    return code(operation.result.model_fields) + "; or 204" * operation.may_be_empty


def members(schema):
    for name, member in schema.get("properties", {}).items():
        shown = f"`{name}{'' if name in schema.get('required', ()) else '?'}`"
        inner = ", ".join(members(member.get("items", member)))
        yield f"{shown} ({inner})" if inner else shown


def cli():
    top = click.Context(main, info_name="fanboard")
    yield table(["Command", "Purpose", "Options"], commands(top))
    for name in ("run", "mission"):
        context = click.Context(command := main.get_command(top, name), info_name=name, parent=top)
        helps = (each.get_help_record(context) for each in options(command))
        yield f"## Options of `{name}`"
        yield "\n".join(
            f"- `{flags}`: {' '.join(RANGE.sub('', meaning).split())}" for flags, meaning in helps
        )


def options(command):
    return [each for each in command.params if isinstance(each, click.Option) and not each.hidden]


def commands(parent):
    for name in parent.command.list_commands(parent):
        command = parent.command.get_command(parent, name)
        context = click.Context(command, info_name=name, parent=parent)
        if command.hidden:
            continue
        if isinstance(command, click.Group):
            yield from commands(context)
            continue
        usage = [piece for piece in command.collect_usage_pieces(context) if piece != "[OPTIONS]"]
        yield [
            code([" ".join([*context.command_path.split()[1:], *usage])]),
            inspect.cleandoc(command.help).split("\n\n")[0],
            code(max(each.opts, key=len) for each in options(command)),
        ]


PARTS = {"settings.md": settings, "api.md": api, "cli.md": cli}


def regenerated(name):
    written, _ = (REFERENCE / name).read_text().split(MARK)
    return written + "\n\n".join([MARK, *PARTS[name]()]) + "\n"


if __name__ == "__main__":
    for name in PARTS:
        (REFERENCE / name).write_text(regenerated(name))
