"""Reading a note as a model typed it into its one clean form."""

import hashlib
import re
import unicodedata
from typing import Annotated, Any

from pydantic import Field, TypeAdapter, ValidationError

from fanboard_domain.board.keys import clean_key
from fanboard_domain.board.markers import with_inert_markers
from fanboard_domain.board.notes import NoteId, NoteType, Ref
from fanboard_domain.board.reasons import Reason
from fanboard_domain.board.results import clean_result
from fanboard_domain.board.verdicts import Candidate
from fanboard_domain.models import BaseModel
from fanboard_secrets.disguises import without_colours

MAX_KEY_CHARS = 200

_MAX_TYPED_KEY_CHARS = 1000
_MEMBERS = {"type", "content", "ref", "key", "corrects"}
_FORBIDDEN = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_CLOSING_PUNCTUATION = " .!?;,…。！？；，、।؟"
_REF: TypeAdapter[Ref] = TypeAdapter(Annotated[Ref, Field(union_mode="left_to_right")])
_NOTE_ID: TypeAdapter[int] = TypeAdapter(NoteId)


class Refusal(BaseModel, frozen=True):
    """Why one note is turned away. `fact` is the service's own words, never the note's."""

    reason: Reason
    fact: str = ""

    @property
    def message(self) -> str:
        return f"{self.fact} {self.reason.advice}".lstrip()


class Draft(BaseModel, frozen=True):
    """A well-formed note that is not on the board yet."""

    type: NoteType
    content: str
    key: str | None = None
    ref: Ref | None = None
    corrects: int | None = None
    passages: list[tuple[int, int]] | None = None

    def candidate(self, evidence: str | None) -> Candidate:
        return Candidate(
            self.type, with_inert_markers(self.content), evidence and with_inert_markers(evidence)
        )

    @property
    def digest(self) -> str:
        """Equal for duplicates: the same text, whatever its case and spacing."""
        return _digest(self.content)

    @property
    def loose_digest(self) -> str:
        """As `digest`, whatever its closing punctuation too."""
        return _digest(self.content.rstrip(_CLOSING_PUNCTUATION))


def _digest(text: str) -> str:
    folded = unicodedata.normalize("NFC", text.casefold())
    return hashlib.blake2b(folded.encode(), digest_size=16).hexdigest()


def read_draft(note: Any) -> Draft | Refusal:
    if not isinstance(note, dict) or not note.keys() <= _MEMBERS:
        return Refusal(reason=Reason.MALFORMED)
    kind, content, key = note.get("type"), note.get("content"), note.get("key")
    if not isinstance(kind, str) or kind.strip().upper() not in NoteType.__members__:
        return Refusal(reason=Reason.INVALID_TYPE)
    if not isinstance(content, str) or isinstance(key, bool) or not isinstance(key, str | int | None):
        return Refusal(reason=Reason.MALFORMED)

    note_type = NoteType(kind)
    clean = clean_content(note_type, content)
    if isinstance(clean, Refusal):
        return clean
    typed_key = str(key) if key is not None and note_type is NoteType.CLAIM else ""
    key = clean_key(typed_key[:_MAX_TYPED_KEY_CHARS])
    if _FORBIDDEN.search(key):
        return Refusal(reason=Reason.INVALID_TEXT)
    if len(key) > MAX_KEY_CHARS or len(typed_key) > _MAX_TYPED_KEY_CHARS:
        return Refusal(reason=Reason.TOO_LONG, fact=f"A key holds {MAX_KEY_CHARS} characters at most.")
    try:
        ref = None if note.get("ref") is None else _REF.validate_python(note["ref"])
    except ValidationError:
        return Refusal(reason=Reason.BAD_REF)
    try:
        corrects = None if note.get("corrects") in (None, "") else _NOTE_ID.validate_python(note["corrects"])
    except ValidationError:
        return Refusal(reason=Reason.BAD_CORRECTION, fact="`corrects` is a note's id, such as 42 for n42.")
    return Draft(type=note_type, content=clean, key=key or None, ref=ref, corrects=corrects)


def clean_content(note_type: NoteType, typed: str) -> str | Refusal:
    typed = without_colours(typed)
    content = " ".join(typed.split())
    if not content:
        return Refusal(reason=Reason.EMPTY)
    is_worth_reading = note_type is NoteType.RESULT and len(content) <= 2 * note_type.max_chars
    formed = clean_result(typed) if is_worth_reading else content
    if _FORBIDDEN.search(formed or content):
        return Refusal(reason=Reason.INVALID_TEXT)
    if (size := len(formed or content)) > note_type.max_chars:
        fact = f"Tidied, it has {size} characters, and a {note_type} holds {note_type.max_chars}."
        return Refusal(reason=Reason.TOO_LONG, fact=fact)
    return formed or Refusal(reason=Reason.RESULT_FORM)
