"""The `fanboard` command. A subcommand's module is imported only when it is used, so start-up stays quick."""

import pkgutil
from typing import Any

import click

from fanboard.cli.output import plain
from fanboard.shadowing import prefer_own
from fanboard_domain.errors import FanboardError

COMMANDS = {
    "demo": "demo:demo",
    "up": "stack:up",
    "status": "stack:status",
    "doctor": "doctor:doctor",
    "backup": "backup:backup",
    "restore": "backup:restore",
    "mission": "missions:mission",
    "research": "missions:research",
    "agent": "agent:agent",
    "session": "sessions:session",
    "spawn": "sessions:spawn",
    "tool": "sessions:tool",
    "share": "board:share",
    "read": "board:read",
    "expand": "board:expand",
    "retract": "board:retract",
    "follow": "board:follow",
    "mcp": "mcp:mcp",
    "runner": "runner:runner",
    "agents": "agents:agents",
    "setup": "setup:setup",
    "api": "parts:api",
    "worker": "parts:worker",
    "beat": "parts:beat",
    "migrate": "parts:migrate",
    "tenant": "tenants:tenant",
    "key": "tenants:key",
    "verifier": "verifier:verifier",
    "capture": "capture:capture",
    "coordination": "ledger:coordination",
    "units": "ledger:units",
    "unit": "ledger:unit",
    "import": "importing:import_",
}


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        prefer_own()
        target = COMMANDS.get(cmd_name)
        return pkgutil.resolve_name(f"fanboard.cli.{target}") if target else None

    def invoke(self, ctx: click.Context) -> Any:
        """An error may quote what an agent wrote, so none reaches the terminal as it is."""
        try:
            return super().invoke(ctx)
        except FanboardError as error:
            raise click.ClickException(plain(f"{error.detail} ({error.code})")) from None
        except click.ClickException as error:
            error.message = plain(error.message)  # type: ignore[misc]  # A copy would lose its usage line.
            raise


@click.group(cls=LazyGroup)
@click.version_option(package_name="fanboard")
def main() -> None:
    """Coordinate fan-outs of AI agents on a verified board."""
