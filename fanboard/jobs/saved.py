"""A job's commands, which `run` saves in Fanboard's home. They are out of every agent's reach."""

from hashlib import sha256
from pathlib import Path
from uuid import UUID

from pydantic import Field

from fanboard.home import home
from fanboard.runner.options import RunnerOptions
from fanboard.runner.process.scratch import write_private
from fanboard_domain.models import BaseModel


class SavedJob(BaseModel):
    folder: Path
    options: RunnerOptions
    command: list[str]

    def save(self, group_id: UUID) -> None:
        _write(_file(group_id), self.model_dump_json())


def saved_job(group_id: UUID) -> SavedJob | None:
    """None if it was not run on this machine, or its folder has gone."""
    saved = SavedJob.model_validate_json(file.read_bytes()) if (file := _file(group_id)).exists() else None
    return saved if saved and saved.folder.is_dir() else None


class SavedSplit(BaseModel):
    """What `split` has made of a job. It replaces nothing else."""

    # Every commit that it has put each branch at.
    tips: dict[str, list[str]] = Field(default_factory=dict)
    # The tasks that it last put in each pull request, by its address.
    pulls: dict[str, list[UUID]] = Field(default_factory=dict)

    def save(self, group_id: UUID) -> None:
        _write(_split_file(group_id), self.model_dump_json())


def saved_split(group_id: UUID) -> SavedSplit:
    file = _split_file(group_id)
    return SavedSplit.model_validate_json(file.read_bytes()) if file.exists() else SavedSplit()


def job_of_file(job_file: Path) -> UUID | None:
    """The job that this machine last loaded from it."""
    return UUID(file.read_text()) if (file := _pointer(job_file)).exists() else None


def save_job_of_file(job_file: Path, group_id: UUID) -> None:
    _write(_pointer(job_file), str(group_id))


def forget_file_of(group_id: UUID) -> bool:
    """So that it starts a new job. Says whether a job file had led to this one."""
    pointers = [file for file in (home() / "jobs").glob("?" * 64) if file.read_text() == str(group_id)]
    for file in pointers:
        file.unlink()
    return bool(pointers)


def save_description(group_id: UUID, branch: str, text: str) -> Path:
    return _write(home() / "jobs" / str(group_id) / f"{branch}.md", text)


def _write(file: Path, text: str) -> Path:
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    return write_private(file.with_suffix(".new"), text).replace(file)


def _pointer(job_file: Path) -> Path:
    """The same file, run from another folder, is another job."""
    return home() / "jobs" / sha256(bytes(job_file.resolve()) + b"\0" + bytes(Path.cwd())).hexdigest()


def _split_file(group_id: UUID) -> Path:
    return home() / "jobs" / str(group_id) / "split.json"


def _file(group_id: UUID) -> Path:
    return home() / "jobs" / f"{group_id}.json"
