"""Taking the board's updates for a session that has other takers too, such as a hook and an MCP server."""

from typing import Protocol

from fanboard.client import AsyncClient, AsyncSession
from fanboard_domain.board.sharing import BoardUpdate
from fanboard_domain.operations import TAKE_UPDATE


class PendingRequest(Protocol):
    """`after` is the session's last update before a request whose reply never came, or None."""

    after: int | None


async def take_update(
    client: AsyncClient, session: AsyncSession, pending: PendingRequest
) -> BoardUpdate | None:
    """`client` must not repeat calls. One taker's calls must not overlap.

    A request with no `after` gets only what no one has been given, so takers never double an update. One
    with `after` is sent only to recover a lost reply.
    """
    if (after := pending.after) is None:
        if (state := await session.get()).label is None:
            return None
        pending.after = state.last_update_id
    taken = await client._invoke(TAKE_UPDATE, session.id, {"after": after})
    pending.after = None
    return BoardUpdate.model_validate(taken) if taken else None
