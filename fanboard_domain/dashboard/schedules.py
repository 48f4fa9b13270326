"""Schedules with their latest runs."""

from datetime import datetime

from pydantic import Field

from fanboard_domain.dashboard.fanouts import Fanout
from fanboard_domain.models import BaseModel
from fanboard_domain.schedules.schedules import Schedule

RUNS_SHOWN = 5


class ShownSchedule(Schedule):
    runs: list[Fanout] = Field(description="Newest first.")


class DashboardSchedules(BaseModel):
    now: datetime
    schedules: list[ShownSchedule]
