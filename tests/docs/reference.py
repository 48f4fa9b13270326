"""The parts of the manual that are made from the code. `make docs` writes them.

Each is the end of its page, from MARK on.
"""

import re

import click

from fanboard.cli import COMMANDS, main
from fanboard_domain.credentials import Role
from fanboard_domain.operations import OPERATIONS, SESSION, TOOLS
from fanboard_domain.settings import BoardSettings, Settings
from tests.docs.pages import REFERENCE

MARK = "<!-- The rest of this page is made from the code by `make docs`. -->"
# By the package of `fanboard.cli` that a command is in.
COMMAND_GROUPS = {
    "work": "Jobs, missions and agents",
    "board": "The board",
    "mcp": "MCP",
    "ledger": "The ledger",
    "operator": "The operator",
}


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
    routes = [each for each in OPERATIONS.values() if each.name not in TOOLS and "/page/" not in each.path]
    yield "## Routes"
    yield f"`~` stands for `{SESSION}`. A key needs the [role](../operating/security.md#roles) shown."
    rows = [
        [
            role,
            code(route(each) for each in routes if each.role is role and not each.needs_key),
            code(route(each) for each in routes if each.role is role and each.needs_key),
        ]
        for role in Role
    ]
    yield table(["Role", "With a token or a key", "Only with a key"], rows)
    yield "Routes with `/page/` in their path serve the dashboard, and may change with it."
    yield "## Tools"
    yield "Each is `POST ~/tools/NAME`, an MCP tool, and a method of [the client](../guides/client.md)."
    yield "A key needs the role in brackets."
    yield "\n".join(f"- `{name}` ({tool.role}): {summary(tool)}" for name, tool in TOOLS.items())


def route(operation):
    return f"{operation.method} {operation.path.replace(SESSION, '~')}"


def summary(operation):
    """The first sentence. OpenAPI has the rest."""
    return re.split(r"(?<=\.) ", operation.description)[0]


def cli():
    top = click.Context(main, info_name="fanboard")
    found = {title: [] for title in COMMAND_GROUPS.values()}
    for name, target in COMMANDS.items():
        found[COMMAND_GROUPS[target.split(".")[0]]] += commands(top, name)
    yield table(["For", "Commands"], [[title, code(names)] for title, names in found.items()])
    flags = (max(each.opts, key=len) for each in options(main.get_command(top, "run")))
    yield f"The options of `run` are {code(flags)}. `runner` and `mission` share many of them."


def options(command):
    return [each for each in command.params if isinstance(each, click.Option) and not each.hidden]


def commands(parent, name):
    """A group gives each of its subcommands."""
    command = parent.command.get_command(parent, name)
    context = click.Context(command, info_name=name, parent=parent)
    if isinstance(command, click.Group):
        for child in command.list_commands(context):
            yield from commands(context, child)
    elif not command.hidden:
        yield context.command_path.removeprefix("fanboard ")


PARTS = {"settings.md": settings, "api.md": api, "cli.md": cli}


def regenerated(name):
    written, _ = (REFERENCE / name).read_text().split(MARK)
    return written + "\n\n".join([MARK, *PARTS[name]()]) + "\n"


if __name__ == "__main__":
    for name in PARTS:
        (REFERENCE / name).write_text(regenerated(name))
