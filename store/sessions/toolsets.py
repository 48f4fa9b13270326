"""A session's effective tools."""

from sqlalchemy import select

from fanboard_domain import operations
from fanboard_domain.sessions.toolsets import HostTool, Tool, Toolset, host_tools_kept, playbook
from fanboard_domain.work.agents import Agent
from store.db.tables import Session
from store.db.transaction import Call
from store.work import agents

_DESCRIBED_CHARS = 200


def list_tools(call: Call, _: operations.Nothing) -> Toolset:
    """Host tools are read from the root, so a strict coordinator's children get the full set back."""
    session, connection = call.session, call.connection
    declared = connection.scalar(select(Session.host_tools).where(Session.id == session.board_id)) or ()
    agent = agents.find(connection, session.tenant_id, session.agent_type)
    # Removing a definition must not widen what its sessions may do.
    only = agent.tools if agent else [] if session.agent_type else None
    hosts = host_tools_kept(
        map(HostTool.model_validate, declared),
        strict=session.playbook is not None,
        only=only,
    )
    choices = agents.all_of(connection, session.tenant_id) if session.may_spawn else []
    ours = [
        _naming(tool.as_tool, choices) for tool in operations.TOOLS.values() if tool.is_offered_to(session)
    ]
    return Toolset(tools=ours + hosts, skills=[playbook(session.playbook)] if session.playbook else [])


def _naming(tool: Tool, choices: list[Agent]) -> Tool:
    """Tell the model which `agent_type`s there are."""
    members = tool.parameters["properties"]
    if "agent_type" not in members:
        return tool
    known = " ".join(f"{agent.name!r}: {agent.description[:_DESCRIBED_CHARS]}" for agent in choices)
    told = f"One of these, or leave it out. {known}" if choices else "Leave it out: none are defined."
    members = members | {"agent_type": members["agent_type"] | {"description": told}}
    return tool.model_copy(update={"parameters": tool.parameters | {"properties": members}})
