"""The values that the ledger's records and arguments are made of, with Trestle's rules for each."""

import json
import re
from typing import Annotated, Any, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    ValidationInfo,
)
from pydantic.alias_generators import to_camel
from pydantic.json_schema import SkipJsonSchema

from fanboard_domain.ledger.canonical import MAX_SAFE_INTEGER, canonical_json, well_formed
from fanboard_domain.ledger.times import in_utc

_T = TypeVar("_T")

_FROM_WIRE = object()
# ECMAScript's white space and line ends, which are not the ones that str.strip knows.
_BLANK = re.compile("[\t-\r \xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff]*")


class Record(BaseModel):
    """snake_case in Python and camelCase on the wire, where unknown members are dropped.

    Users construct these, so they are built at once: until it is built, a model shows no signature.
    """

    model_config = ConfigDict(
        alias_generator=to_camel, validate_by_name=True, serialize_by_alias=True, frozen=True
    )

    @classmethod
    def from_wire(cls, value: object) -> Self:
        """Read decoded JSON: only camelCase names count, and null does not stand for an absent member."""
        return cls.model_validate(value, by_name=False, by_alias=True, context=_FROM_WIRE)

    def to_wire(self) -> dict[str, Any]:
        return self.model_dump()


def quoted(name: object) -> str:
    """A caller's id as a message shows it: short, and with control characters spelt out."""
    text = str(name)
    return repr(text if len(text) <= 100 else f"{text[:100]}...")


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise ValueError("must be a string")
    return well_formed(value)


def is_blank(text: str) -> bool:
    return _BLANK.fullmatch(text) is not None


def not_blank(text: str) -> str:
    if is_blank(text):
        raise ValueError("must not be blank")
    return text


def _time(text: str) -> str:
    in_utc(text)
    return text


def _whole(value: object) -> object:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _as_canonical(value: object) -> Any:
    return json.loads(canonical_json(value))


def _object_or_nothing(value: object) -> Any:
    if value is not None and not isinstance(value, dict):
        raise ValueError("must be an object")
    return _as_canonical(value or {})


def _not_null(value: object, info: ValidationInfo) -> object:
    if value is None and info.context is _FROM_WIRE:
        raise ValueError("must not be null; leave it out instead")
    return value


Text = Annotated[str, BeforeValidator(_text)]
"""Any Unicode text, of any length, NUL included."""
Filled = Annotated[Text, AfterValidator(not_blank)]
ZonedTime = Annotated[Text, AfterValidator(_time)]
"""A time with a zone, kept as it was spelt."""
Count = Annotated[int, Field(strict=True, ge=0, le=MAX_SAFE_INTEGER), BeforeValidator(_whole)]
Offset = Annotated[Count, BeforeValidator(lambda value: 0 if value is None else value)]
Payload = Annotated[Any, AfterValidator(_as_canonical)]
"""Any JSON value that has a canonical form."""
Metadata = Annotated[
    dict[str, Any], PlainValidator(_object_or_nothing, json_schema_input_type=dict[str, Any])
]
Omissible = Annotated[
    _T | SkipJsonSchema[None], BeforeValidator(_not_null), Field(exclude_if=lambda value: value is None)
]
"""None in Python, and absent on the wire."""
