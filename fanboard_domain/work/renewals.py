"""All that a runner says while its attempts work, in one request: that they live, and what they print."""

from uuid import UUID

from pydantic import Field

from fanboard_domain.models import BaseModel
from fanboard_domain.problems import Problem
from fanboard_domain.work.attempts import AppendLog
from fanboard_domain.work.subtasks import RenewLease

MAX_LEASES = 2000
MAX_PIECES = 64
MAX_RENEWAL_BYTES = 4 * 2**20


class LogPiece(AppendLog):
    session_id: UUID


class RenewLeases(RenewLease):
    session_ids: list[UUID] = Field(default_factory=list, max_length=MAX_LEASES)
    logs: list[LogPiece] = Field(
        default_factory=list, max_length=MAX_PIECES, description="Each is added as by `append_log`."
    )


class Renewals(BaseModel):
    """What was refused, by session. All the rest is done."""

    lost: dict[UUID, Problem] = Field(default_factory=dict, description="These attempts must be stopped.")
    refused_logs: dict[UUID, Problem] = Field(default_factory=dict)
