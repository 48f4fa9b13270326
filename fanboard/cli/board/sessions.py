"""Commands for sessions, and for spawning."""

import json
from datetime import datetime
from typing import Any, Literal

import click

from fanboard.cli.acting import ask_plainly, plainly_as, session_option
from fanboard.cli.board.topics import topic_option
from fanboard.cli.output import json_option, say, say_json, show
from fanboard.working_folder import own_folders
from fanboard_domain import routes
from fanboard_domain.errors import Invalid
from fanboard_domain.json_text import read_json

_id_argument = click.argument("session_id", metavar="[ID]", envvar="FANBOARD_SESSION", required=False)


@click.group()
def session() -> None:
    """Make, inspect and end sessions."""


@session.command()
@click.argument("title", required=False)
@click.option(
    "--board", "mode", type=click.Choice(["rolling", "fixed"]), default="rolling", show_default=True
)
@topic_option
@json_option
def create(title: str | None, mode: str, topic: str | None, as_json: bool) -> None:
    """Make a root session, and print its id."""
    made = ask_plainly(routes.CREATE_SESSION, title=title, board={"mode": mode, "topic": topic})
    show(made, str(made["id"]), as_json)


@session.command("show")
@_id_argument
@json_option
def describe(session_id: str | None, as_json: bool) -> None:
    """A session's status, label and group."""
    with plainly_as(session_id) as acting:
        found = acting.ask(routes.GET_SESSION)
    facts = {
        "title": found["title"],
        "status": found["status"],
        "label": found["label"],
        "parent": found["parent_id"],
        "group": found["config"]["context_group_id"],
        "strict": "yes" if found["config"]["strict_coordinator"] else None,
    }
    show(found, "\n".join(f"{name:7}{value}" for name, value in facts.items() if value), as_json)


@session.command()
@_id_argument
@click.option("--status", type=click.Choice(["completed", "failed", "cancelled"]), default="completed")
@click.option("--reason", help="Why, or for a completed worker its result.")
@json_option
def end(
    session_id: str | None,
    status: Literal["completed", "failed", "cancelled"],
    reason: str | None,
    as_json: bool,
) -> None:
    """End a session, which releases its claims."""
    with plainly_as(session_id) as acting:
        ended = acting.ask(routes.END_SESSION, status=status, reason=reason)
    show(ended, f"{ended['id']} is {ended['status']}.", as_json)


@session.command()
@_id_argument
@click.option("--revoke", is_flag=True, help="Revoke all its tokens instead.")
@json_option
def token(session_id: str | None, revoke: bool, as_json: bool) -> None:
    """Print a new token, which acts as this session alone."""
    with plainly_as(session_id) as acting:
        if revoke:
            count = acting.ask(routes.REVOKE_TOKENS)["revoked"]
            show({"revoked": count}, f"Revoked {count}.", as_json)
        else:
            made = acting.ask(routes.CREATE_TOKEN)["token"]
            show({"token": made}, made, as_json)


@session.command()
@_id_argument
@click.option("--after", type=click.IntRange(0), default=0, help="Only events after this id.")
@json_option
def events(session_id: str | None, after: int, as_json: bool) -> None:
    """A session's events, oldest first."""
    with plainly_as(session_id) as acting:
        page = acting.ask(routes.LIST_EVENTS, after=after)
        found = page["items"]
        while page["next"] is not None:
            page = acting.ask(routes.LIST_EVENTS, after=found[-1]["id"])
            found += page["items"]
    show(found, "\n".join(map(_event_line, found)) or "No events.", as_json)


def _event_line(event: dict[str, Any]) -> str:
    at, data = datetime.fromisoformat(event["created_at"]), json.dumps(event["data"], ensure_ascii=False)
    return f"{event['id']}  {at:%H:%M:%S}  {event['type']}  {data}"


@click.command()
@click.argument("goal")
@session_option
@click.option("--context", help="What else the worker needs to know.")
@click.option("--agent-type", help="The name of a sub-agent definition.")
@json_option
def spawn(
    goal: str, session_id: str | None, context: str | None, agent_type: str | None, as_json: bool
) -> None:
    """Spawn a worker, and print its id. The first spawn forms the group and its board."""
    with plainly_as(session_id) as acting:
        worker_id = acting.ask(routes.SPAWN_WORKER, goal=goal, context=context, agent_type=agent_type)[
            "worker_id"
        ]
    show({"worker_id": worker_id}, str(worker_id), as_json)


@click.command()
@click.argument("name", required=False)
@click.argument("arguments", default="{}")
@session_option
@click.option("--for-model", is_flag=True, help="Answer as over MCP: briefly, with unverified text defused.")
def tool(name: str | None, arguments: str, session_id: str | None, for_model: bool) -> None:
    """Call any of a session's tools with JSON ARGUMENTS. Without NAME, list them."""
    if not isinstance(given := read_json(arguments), dict):
        raise Invalid("The arguments must be a JSON object.")
    with plainly_as(session_id) as acting:
        if name and for_model:
            from fanboard.for_model import answer_for_model, arguments_for_model

            asked = arguments_for_model(name, given, *own_folders())
            say_json(answer_for_model(acting.call_tool(name, asked)))
        elif name:
            say_json(acting.call_tool(name, given))
        else:
            tools = acting.ask(routes.LIST_TOOLS)["tools"]
            say("\n".join(f"{tool['name']}: {tool['description']}" for tool in tools))
