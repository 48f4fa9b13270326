"""A schedule holds a job's tasks and when to start them. It never holds a command."""

from datetime import datetime
from typing import Annotated
from uuid import UUID

from pydantic import Field

from fanboard_domain.arguments import Arguments, Name, OneLineName, Text
from fanboard_domain.models import BaseModel
from fanboard_domain.work.jobs import NewJob
from fanboard_domain.work.subtasks import SubtaskStatus

MAX_SCHEDULES = 100


class ScheduleName(Arguments):
    name: OneLineName


class NewSchedule(ScheduleName):
    cron: Annotated[Text, Field(max_length=500)] = Field(
        description="Minute, hour, day of month, month and day of week."
    )
    zone: Name = Field(default="UTC", description="An IANA time zone, such as Europe/Berlin.")
    job: NewJob


class ScheduledRun(BaseModel):
    group_id: UUID
    started_at: datetime
    is_going: bool = Field(description="While it is, no other run of the schedule starts.")
    counts: dict[SubtaskStatus, int]


class Schedule(BaseModel):
    name: str
    cron: str
    zone: str
    tasks: int
    needs_check: bool
    merge_into: str | None
    next_times: list[str] = Field(
        description="The next three, in ISO 8601 with the zone's offset. A run that is owed has a past time."
    )
    last_run: ScheduledRun | None
    error: str | None = Field(description="Why the run that is owed could not start.")


class Schedules(BaseModel):
    schedules: list[Schedule]
