"""`renew_leases`. Each board's part is a mutation of its own, so a board that is held delays only that."""

from collections import defaultdict
from typing import Any
from uuid import UUID

from fanboard.api.requests import Answer, Request
from fanboard.api.service import Service
from fanboard_domain.problems import Problem
from fanboard_domain.work.renewals import Renewals, RenewLeases
from store.sessions import sessions


async def renew_leases(service: Service, request: Request, _: None, asked: RenewLeases) -> Answer:
    named = {*asked.session_ids, *(piece.session_id for piece in asked.logs)}
    boards, result = await service.callers.boards_of(request.caller, named), Renewals()
    parts: dict[UUID, dict[str, Any]] = defaultdict(
        lambda: {"lease_seconds": asked.lease_seconds, "session_ids": [], "logs": []}
    )
    for session_id in asked.session_ids:
        if session_id in boards:
            parts[boards[session_id]]["session_ids"].append(str(session_id))
        else:
            result.lost[session_id] = Problem.of(sessions.not_found(session_id))
    for piece in asked.logs:
        if piece.session_id in boards:
            parts[boards[piece.session_id]]["logs"].append(piece.model_dump(mode="json", exclude_none=True))
        else:
            result.refused_logs[piece.session_id] = Problem.of(sessions.not_found(piece.session_id))

    for reply in await service.mutations.submit_by_board(request, parts) if parts else ():
        part = Renewals.model_validate_json(reply.result or "")
        result.lost |= part.lost
        result.refused_logs |= part.refused_logs
    return Answer(result.model_dump_json())
