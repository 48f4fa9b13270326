"""A tenant's sub-agent definitions."""

from uuid import UUID

from sqlalchemy import Connection, delete, select
from sqlalchemy.dialects.postgresql import insert

from fanboard_domain import operations
from fanboard_domain.errors import Invalid, NotFound
from fanboard_domain.work.agents import Agent, AgentName, Agents
from store.db.transaction import Call
from store.work import tables as tables

_DEFINITION = [tables.Agent.__table__.c[name] for name in Agent.model_fields]


def find(connection: Connection, tenant_id: UUID, name: str | None) -> Agent | None:
    if name is None:
        return None
    named = select(*_DEFINITION).where(tables.Agent.tenant_id == tenant_id, tables.Agent.name == name)
    row = connection.execute(named).mappings().first()
    return Agent.model_validate(row) if row else None


def require(connection: Connection, tenant_id: UUID, name: str, argument: str) -> None:
    if not find(connection, tenant_id, name):
        known = ", ".join(agent.name for agent in all_of(connection, tenant_id)) or "none"
        raise Invalid(f"{argument}: there is no definition {name!r}. Defined: {known}.")


def all_of(connection: Connection, tenant_id: UUID) -> list[Agent]:
    defined = select(*_DEFINITION).where(tables.Agent.tenant_id == tenant_id).order_by(tables.Agent.name)
    return [Agent.model_validate(row) for row in connection.execute(defined).mappings()]


def list_agents(call: Call, _: operations.Nothing) -> Agents:
    return Agents(agents=all_of(call.connection, call.caller.tenant_id))


def define_agent(call: Call, agent: Agent) -> Agent:
    new = insert(tables.Agent).values(tenant_id=call.caller.tenant_id, **agent.model_dump())
    call.connection.execute(
        new.on_conflict_do_update(index_elements=["tenant_id", "name"], set_=agent.model_dump())
    )
    return agent


def remove_agent(call: Call, request: AgentName) -> Agent:
    named = (tables.Agent.tenant_id == call.caller.tenant_id) & (tables.Agent.name == request.name)
    removed = (
        call.connection.execute(delete(tables.Agent).where(named).returning(*_DEFINITION)).mappings().first()
    )
    if removed is None:
        raise NotFound(f"There is no sub-agent definition {request.name!r}.")
    return Agent.model_validate(removed)
