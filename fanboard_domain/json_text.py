"""Reading and writing JSON, with errors that a caller can act on."""

import json
from typing import Any

from fanboard_domain.errors import Invalid

MAX_JSON_DEPTH = 64


def read_json(source: str | bytes, *, strict: bool = True) -> Any:
    """Python's parser, because pydantic's would refuse a whole request for one note's lone surrogate.

    Unless it is `strict`, a string may hold line ends and tabs that are not escaped.
    """
    try:
        return json.loads(source, parse_constant=_refuse_constant, strict=strict)
    except RecursionError:
        raise Invalid(f"The JSON is nested more than {MAX_JSON_DEPTH} levels deep.") from None
    except ValueError as error:
        raise Invalid(f"This is not valid JSON: {error}") from None


def write_json(value: Any, *, sort_keys: bool = False) -> str:
    """As ASCII, so that whatever `read_json` gave can travel."""
    try:
        return json.dumps(value, allow_nan=False, sort_keys=sort_keys)
    except RecursionError:
        raise Invalid(f"The JSON is nested more than {MAX_JSON_DEPTH} levels deep.") from None
    except ValueError:
        raise Invalid("The JSON holds a number that is not finite.") from None


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not a JSON number")
