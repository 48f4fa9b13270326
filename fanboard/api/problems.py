"""Refusals as RFC 9457 problem documents."""

from fastapi import Request, Response
from starlette.exceptions import HTTPException

from fanboard_domain.errors import FanboardError, NotFound, Unauthorized, Unavailable
from fanboard_domain.problems import Problem

MEDIA_TYPE = "application/problem+json"


def refusal(error: FanboardError) -> Response:
    headers = {"WWW-Authenticate": "Bearer"} if isinstance(error, Unauthorized) else {}
    if isinstance(error, Unavailable):  # A load balancer can then give the next try to another API.
        headers["Connection"] = "close"
    return _respond(Problem.of(error), headers)


async def no_route(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    if error.status_code == NotFound.status:
        return refusal(NotFound("There is no such route. /openapi.json lists them."))
    problem = Problem(title=error.detail, status=error.status_code, code="invalid", detail=f"{error.detail}.")
    return _respond(problem, dict(error.headers or {}))


def _respond(problem: Problem, headers: dict[str, str]) -> Response:
    if problem.retry_after is not None:
        headers["Retry-After"] = str(problem.retry_after)
    return Response(problem.model_dump_json(exclude_none=True), problem.status, headers, MEDIA_TYPE)
