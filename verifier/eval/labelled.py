"""Files of notes whose right verdict is known: JSON Lines, one note a line."""

from pathlib import Path

from pydantic import BaseModel, StrictBool, ValidationError

from fanboard_domain.board.notes import NoteType
from fanboard_domain.errors import Invalid

SAMPLES = [Path(__file__).with_name("samples") / f"{name}.jsonl" for name in ("open", "grounded", "held_out")]


class LabelledNote(BaseModel, frozen=True):
    type: NoteType
    content: str
    admit: StrictBool
    source: str | None = None
    """What the note's ref would point to."""


def read_labelled(path: Path) -> dict[int, LabelledNote]:
    """The notes by line number."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise Invalid(f"Cannot read {path}: {error.strerror}.") from None
    notes = {}
    for number, line in enumerate(data.splitlines(), start=1):
        try:
            if text := line.decode("utf-8-sig").strip():
                notes[number] = LabelledNote.model_validate_json(text)
        except UnicodeDecodeError:
            raise Invalid(f"{path}, line {number}: this is not UTF-8. Save the file as UTF-8.") from None
        except ValidationError as error:
            fault = Invalid.from_validation(error).detail.replace("at line 1 column", "at column")
            raise Invalid(
                f"{path}, line {number}: {fault}. Each line must be one JSON object, with type, content, "
                "admit (true or false) and optionally source."
            ) from None
    if not notes:
        raise Invalid(f"{path} has no notes in it.")
    return notes
