"""Building blocks of operations' arguments, which admit only what Postgres can store."""

import math
import re
import unicodedata
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, model_validator

from fanboard_domain.json_text import MAX_JSON_DEPTH
from fanboard_domain.models import BaseModel

MAX_BODY_BYTES = 1024 * 1024

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


class Arguments(BaseModel):
    """Unknown members are refused, so a misspelt name or a smuggled `actor` never passes in silence."""

    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, given: Any) -> Any:
        """Models often send null for what they leave unset."""
        if not isinstance(given, dict):
            return given
        return {
            name: value for name, value in given.items() if value is not None or name not in cls.model_fields
        }


def storable_text(text: str) -> str:
    if found := _UNSTORABLE.search(text):
        what = "a NUL character" if found[0] == "\x00" else "a lone surrogate"
        raise ValueError(f"holds {what} at position {found.start()}")
    return text


def made_storable(text: str) -> str:
    """For a program's output, whose writer cannot be asked to mend it."""
    return _UNSTORABLE.sub("\ufffd", text)


def storable_json(value: Any, depth: int = 0) -> Any:
    if depth > MAX_JSON_DEPTH:
        raise ValueError(f"is nested more than {MAX_JSON_DEPTH} levels deep")
    if isinstance(value, str):
        storable_text(value)
    elif isinstance(value, float) and not math.isfinite(value):
        raise ValueError("holds a number that is not finite")
    elif isinstance(value, dict):
        for key, member in value.items():
            storable_text(key)
            storable_json(member, depth + 1)
    elif isinstance(value, list):
        for item in value:
            storable_json(item, depth + 1)
    return value


def _without_nul(value: Any, depth: int = 0) -> Any:
    """What is nested too deeply is left for `storable_json` to refuse."""
    if isinstance(value, dict) and depth <= MAX_JSON_DEPTH:
        return {key: _without_nul(member, depth + 1) for key, member in value.items()}
    if isinstance(value, list) and depth <= MAX_JSON_DEPTH:
        return [_without_nul(item, depth + 1) for item in value]
    return value.replace("\x00", "\ufffd") if isinstance(value, str) else value


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("must not be blank")
    return text


def _on_one_line(name: str) -> str:
    """Joiners stay, since Persian and emoji are written with them."""
    name = " ".join(name.split())
    if any(unicodedata.category(character) == "Cc" for character in name):
        raise ValueError("holds a character that cannot be printed")
    return name


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("must be a number, not a boolean")
    return value


def _storable_if_text(value: Any) -> Any:
    return storable_text(value) if isinstance(value, str) else value


Text = Annotated[str, BeforeValidator(_storable_if_text)]
Prose = Annotated[Text, Field(max_length=100_000), AfterValidator(_not_blank)]
Name = Annotated[Text, Field(max_length=200), AfterValidator(_not_blank)]
# What a person types as an argument: the name of a task, a schedule or a topic.
OneLineName = Annotated[Name, AfterValidator(_on_one_line)]
JsonObject = Annotated[dict[str, Any], AfterValidator(lambda value: storable_json(value))]
# Tools print NULs, as `find -print0` does.
RecordedJson = Annotated[JsonObject, BeforeValidator(lambda value: _without_nul(value))]

NotBoolean = BeforeValidator(_not_boolean)
RowId = Annotated[int, Field(ge=0, lt=2**63), NotBoolean]
# A model that asks for longer gets the longest wait, not an error: the answer shows what is unfinished.
LongWaitSeconds = Annotated[float, Field(ge=0), NotBoolean, AfterValidator(lambda seconds: min(seconds, 120))]
WaitSeconds = Annotated[float, Field(ge=0, le=25), NotBoolean]
