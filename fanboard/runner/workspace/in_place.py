"""Without `--merge-into`, the runner's own folder is the workspace."""

import hashlib
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from uuid import UUID

from fanboard.home import home
from fanboard.runner.process.scratch import write_private
from fanboard.runner.process.view import View
from fanboard.runner.workspace.change import Change
from fanboard.runner.workspace.repository import Repository
from fanboard.runner.workspace.workspace import KEPT_DAYS, Kept


@dataclass(frozen=True, slots=True)
class InPlace:
    """The change is in the folder itself, so all that is kept is that its agent has finished."""

    as_it_is: View

    @classmethod
    async def open(cls, folder: Path, repository: Repository | None) -> Self:
        for file in (home() / "changes").glob("*.json"):
            if file.stat().st_mtime < time.time() - KEPT_DAYS * 86_400:
                file.unlink(missing_ok=True)
        if repository is None:
            return cls(View(folder, folder))
        places = [repository.top, repository.top / ".git", repository.common_folder]
        places += await repository.other_places()
        hidden, settings = repository.secret_files, (repository.common_folder / "config",)
        return cls(View(folder, folder, read_only=tuple(places), hidden=hidden, settings=settings))

    async def view(self) -> View:
        return self.as_it_is

    async def change(self) -> Change:
        return Change()

    async def keep(self, task_id: UUID, change: Change, doubted_in: UUID | None = None) -> None:
        (file := self._file(task_id)).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_private(file.with_suffix(".new"), Kept.of(change, doubted_in).model_dump_json()).replace(file)

    async def kept(self, task_id: UUID) -> tuple[Change, Kept] | None:
        file = self._file(task_id)
        return (Change(), Kept.model_validate_json(file.read_bytes())) if file.exists() else None

    async def forget(self, task_id: UUID) -> None:
        self._file(task_id).unlink(missing_ok=True)

    def _file(self, task_id: UUID) -> Path:
        folder = hashlib.sha256(bytes(self.as_it_is.folder)).hexdigest()[:16]
        return home() / "changes" / f"{task_id}.{folder}.json"
