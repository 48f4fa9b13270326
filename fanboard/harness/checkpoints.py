"""Where each session's last capture stopped. Losing a checkpoint costs time, and nothing else."""

import tempfile
from pathlib import Path

from pydantic import BaseModel, ValidationError

from fanboard_domain.ledger.canonical import content_hash
from fanboard_domain.ledger.records import SessionRef


class Receipt(BaseModel):
    """The last artifact before a cursor. Only the ledger that was given it has it with this time."""

    artifact_id: str
    captured_at: str


class Checkpoint(BaseModel):
    cursor: str | None = None
    receipt: Receipt | None = None


class Checkpoints:
    """One small file a session. Captures with text and without need folders of their own."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def load(self, ref: SessionRef) -> Checkpoint:
        try:
            return Checkpoint.model_validate_json(self._path(ref).read_bytes())
        except (OSError, ValidationError):
            return Checkpoint()

    def save(self, ref: SessionRef, checkpoint: Checkpoint) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=self._folder, delete=False) as file:
            file.write(checkpoint.model_dump_json())
        Path(file.name).replace(self._path(ref))

    def _path(self, ref: SessionRef) -> Path:
        return self._folder / f"{content_hash(ref.to_wire())}.json"
