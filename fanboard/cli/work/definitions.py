"""`fanboard agents`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from fanboard.cli.acting import open_client
from fanboard.cli.output import json_option, plain, say, show
from fanboard_domain.errors import Invalid

if TYPE_CHECKING:
    from fanboard_domain.work.agents import Agent


@click.group()
def agents() -> None:
    """Sub-agent definitions, which `agent_type` names."""


@agents.command()
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
def load(paths: tuple[Path, ...]) -> None:
    """Add or replace definitions from Markdown files, or from folders such as .claude/agents.

    A bad file is named and the rest are loaded. The exit status is then 1.
    """
    from fanboard.harness.definitions import read_definitions

    found = read_definitions(paths)
    for remark in (*found.warnings, *found.errors):
        click.echo(plain(remark), err=True)
    if not (found.agents or found.errors):
        raise Invalid("No definition was found. Each is a .md file that opens with front matter.")
    if not found.agents:
        raise Invalid("No definition was loaded.")
    with open_client() as client:
        for agent in found.agents:
            say(f"Loaded {client.define_agent(agent).name}.")
    if found.errors:
        raise Invalid("Some files were not loaded. Each is named above.")


@agents.command("list")
@json_option
def list_(as_json: bool) -> None:
    """The tenant's definitions."""
    with open_client() as client:
        defined = client.agents()
    show(defined, "\n".join(map(_summary, defined)) or "No definitions.", as_json)


@agents.command()
@click.argument("name")
def remove(name: str) -> None:
    """Remove a definition."""
    with open_client() as client:
        say(f"Removed {client.remove_agent(name).name}.")


def _summary(agent: "Agent") -> str:
    tools = "all" if agent.tools is None else ", ".join(agent.tools) or "none"
    description = " ".join(agent.description.split())[:100]
    return f"{agent.name}  (model: {agent.model or 'any'}; tools: {tools})  {description}".rstrip()
