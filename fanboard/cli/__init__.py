"""The `fanboard` command. A subcommand's module is imported only when it is used, so start-up stays quick."""

import ast
import gc
import pkgutil
from pathlib import Path
from typing import Any

import click

from fanboard import __version__
from fanboard.cli.output import plain
from fanboard.distribution import IS_WHOLE, NotInstalled, require_whole
from fanboard.shadowing import prefer_own
from fanboard.startup import trim_startup
from fanboard_domain.errors import FanboardError

COMMANDS = {
    "demo": "operator.demo:demo",
    "up": "operator.stack:up",
    "status": "operator.stack:status",
    "doctor": "operator.doctor:doctor",
    "backup": "operator.backup:backup",
    "restore": "operator.backup:restore",
    "run": "work.run:run",
    "tasks": "work.watching:tasks",
    "logs": "work.logs:logs",
    "tell": "work.steering:tell",
    "retry": "work.steering:retry",
    "accept": "work.steering:accept",
    "pause": "work.pausing:pause",
    "resume": "work.pausing:resume",
    "cancel": "work.pausing:cancel",
    "drop": "work.reviewing:drop",
    "split": "work.reviewing:split",
    "report": "work.watching:report",
    "mission": "work.missions:mission",
    "research": "work.missions:research",
    "agent": "work.agent:agent",
    "session": "board.sessions:session",
    "spawn": "board.sessions:spawn",
    "tool": "board.sessions:tool",
    "share": "board.notes:share",
    "read": "board.notes:read",
    "expand": "board.notes:expand",
    "retract": "board.notes:retract",
    "follow": "board.notes:follow",
    "topic": "board.topics:topic",
    "mcp": "mcp.command:mcp",
    "runner": "work.runner:runner",
    "schedule": "work.schedules:schedule",
    "agents": "work.definitions:agents",
    "setup": "work.setup:setup",
    "api": "operator.processes:api",
    "worker": "operator.processes:worker",
    "beat": "operator.processes:beat",
    "migrate": "operator.processes:migrate",
    "tenant": "operator.tenants:tenant",
    "key": "operator.tenants:key",
    "webhook": "operator.webhooks:webhook",
    "erase": "operator.erasing:erase",
    "erasures": "operator.erasing:erasures",
    "verifier": "operator.verifier:verifier",
    "capture": "ledger.capture:capture",
    "coordination": "ledger.units:coordination",
    "units": "ledger.units:units",
    "unit": "ledger.units:unit",
    "import": "operator.importing:import_",
}


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        prefer_own()
        if (target := COMMANDS.get(cmd_name)) is None:
            return None
        if not target.startswith("operator."):
            trim_startup()
        elif not IS_WHOLE:
            return _not_installed(cmd_name)
        command: click.Command = pkgutil.resolve_name(f"fanboard.cli.{target}")
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Lists the commands without importing them, which would load nearly everything."""
        width = formatter.width - 6 - max(map(len, COMMANDS))
        with formatter.section("Commands"):
            formatter.write_dl([(name, _outline(name).get_short_help_str(width)) for name in COMMANDS])

    def invoke(self, ctx: click.Context) -> Any:
        """An error may quote what an agent wrote, so none reaches the terminal as it is."""
        try:
            return super().invoke(ctx)
        except FanboardError as error:
            raise click.ClickException(plain(f"{error.detail} ({error.code})")) from None
        except NotInstalled as error:
            raise click.ClickException(str(error)) from None
        except click.ClickException as error:
            error.message = plain(error.message)  # type: ignore[misc]  # A copy would lose its usage line.
            raise


def _outline(name: str) -> click.Command:
    """A command that has only its help, which is its docstring, or the last argument of its factory."""
    if COMMANDS[name].startswith("operator.") and not IS_WHOLE:
        return _not_installed(name)
    module, target = COMMANDS[name].split(":")
    source = Path(__file__).parent.joinpath(*module.split(".")).with_suffix(".py").read_bytes()
    for node in ast.parse(source).body:
        match node:
            case ast.FunctionDef() if node.name == target:
                return click.Command(name, help=ast.get_docstring(node))
            case ast.Assign([ast.Name(made)], ast.Call(args=[*_, ast.Constant(str(text))])) if made == target:
                return click.Command(name, help=text)
    return click.Command(name)


def _not_installed(name: str) -> click.Command:
    """Stands for an operator's command in the light distribution. Any arguments get the same advice."""
    return click.Command(
        name,
        callback=lambda: require_whole(f"`fanboard {name}`"),
        help="Needs the whole of Fanboard.",
        add_help_option=False,
        context_settings={"ignore_unknown_options": True, "allow_extra_args": True},
    )


@click.group(cls=LazyGroup)
@click.version_option(__version__)
def main() -> None:
    """Coordinate fan-outs of AI agents on a verified board."""
    gc.set_threshold(20_000)  # Imports make many objects and little garbage, so collecting less saves time.
