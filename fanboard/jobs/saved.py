"""A job's commands, which `run` saves in Fanboard's home. They are out of every agent's reach."""

from pathlib import Path
from uuid import UUID

from fanboard.home import home
from fanboard.runner.options import RunnerOptions
from fanboard.runner.process.scratch import write_private
from fanboard_domain.models import BaseModel


class SavedJob(BaseModel):
    folder: Path
    options: RunnerOptions
    command: list[str]

    def save(self, group_id: UUID) -> None:
        (file := _file(group_id)).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_private(file.with_suffix(".new"), self.model_dump_json()).replace(file)


def saved_job(group_id: UUID) -> SavedJob | None:
    """None if it was not run on this machine, or its folder has gone."""
    saved = SavedJob.model_validate_json(file.read_bytes()) if (file := _file(group_id)).exists() else None
    return saved if saved and saved.folder.is_dir() else None


def _file(group_id: UUID) -> Path:
    return home() / "jobs" / f"{group_id}.json"
