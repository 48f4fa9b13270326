"""Trestle's canonical JSON, from which artifact ids and request fingerprints are made.

It is RFC 8785, except that keys which are array indices come first, in numeric order. Trestle
drops or rounds what it cannot write, so different values share an id there. Here they are refused.
"""

import hashlib
import math
import re
from decimal import Decimal
from json.encoder import encode_basestring

from fanboard_domain.json_text import MAX_JSON_DEPTH

MAX_SAFE_INTEGER = 2**53 - 1

_ARRAY_INDEX = re.compile("0|[1-9][0-9]{0,9}")
_MAX_ARRAY_INDEX = 2**32 - 2
_SURROGATE = re.compile("[\ud800-\udfff]")


def canonical_json(value: object, max_depth: int = MAX_JSON_DEPTH) -> str:
    """Raises ValueError for a value that has no spelling of its own."""
    if isinstance(value, str):
        return encode_basestring(well_formed(value))
    if value is None:
        return "null"
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int):
        return _integer(value)
    if isinstance(value, float):
        return _double(value)
    if max_depth == 0:
        raise ValueError(f"is nested more than {MAX_JSON_DEPTH} levels deep")
    if isinstance(value, list | tuple):
        return "[" + ",".join([canonical_json(item, max_depth - 1) for item in value]) + "]"
    if isinstance(value, dict):
        keys = sorted(value, key=_key_order)
        members = [f"{encode_basestring(key)}:{canonical_json(value[key], max_depth - 1)}" for key in keys]
        return "{" + ",".join(members) + "}"
    raise ValueError(f"holds a {type(value).__name__}, which is not JSON")


def content_hash(value: object) -> str:
    """The hex SHA-256 of the canonical form. The few levels that wrap a caller's JSON are not counted."""
    return hashlib.sha256(canonical_json(value, MAX_JSON_DEPTH + 3).encode()).hexdigest()


def well_formed(text: str) -> str:
    if not text.isascii() and (found := _SURROGATE.search(text)):
        raise ValueError(f"holds a lone surrogate at position {found.start()}; remove or replace it")
    return text


def _key_order(key: object) -> tuple[int, bytes]:
    if not isinstance(key, str):
        raise ValueError("holds a key that is not a string")
    if key == "__proto__":
        raise ValueError("holds a member named __proto__, which an artifact's id cannot cover; rename it")
    if _ARRAY_INDEX.fullmatch(key) and int(key) <= _MAX_ARRAY_INDEX:
        return int(key), b""
    return _MAX_ARRAY_INDEX + 1, well_formed(key).encode("utf-16-be")


def _integer(number: int) -> str:
    if abs(number) <= MAX_SAFE_INTEGER:
        return str(number)
    double = float(Decimal(number))
    spelling = _double(double)
    # JavaScript writes 2^64 as 18446744073709552000, so that names the double as well as its exact value.
    if number not in (int(double), Decimal(spelling)):
        raise ValueError("holds an integer that a double would round; send it as a string")
    return spelling


def _double(number: float) -> str:
    """ECMAScript's Number::toString. Python's repr has the same digits, and other rules for the exponent."""
    if not math.isfinite(number):
        raise ValueError("holds a number that is not a finite double; send it as a string")
    if number == 0:
        return "0"
    shortest = repr(number).removesuffix(".0")
    return format(Decimal(shortest), "f" if 1e-6 <= abs(number) < 1e21 else "e")
